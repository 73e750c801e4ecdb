"""Compares an imported run's answers with those of the library that made the checkpoint, on sample texts."""

from bisect import bisect_left
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import torch

from seqfw import SeqfwError, plugin
from seqfw.exporting import difference
from seqfw.interfaces import Run
from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint
from seqfw_plugins.pretrained.encoder.representation import Pretrained
from seqfw_plugins.pretrained.generator.beam import PooledBeam
from seqfw_plugins.pretrained.generator.head import GeneratorHead
from seqfw_plugins.pretrained.importing.reference import ANSWERS, Reference, quiet_transformers
from seqfw_plugins.pretrained.importing.reference_generator import ReferenceGenerator

TOLERANCE = 1e-3
_WRITTEN = 12
"""The tokens that a generator writes for each text."""

_TEXTS = (
    "Who saw Paris?",
    "The film was great.",
    "Ann Lee moved to Berlin in 2019, and didn't like it.",
    "Où est le café? Die Straße führt nach München.",
    "乔布斯在加州创办了苹果公司。",
    "Москва — столица России. مرحبا بالعالم 😀",
)
_LONGEST = 2048
"""In pieces. Attention's memory grows with the square of the length."""
_LONG = " ".join(f"On day {day}, the river rose by {day * 7 % 10} metres near the old mill." for day in range(200))


def compare(checkpoint: Checkpoint, run: Run) -> str:
    """Says whether the two were compared, or raises if they differ."""
    if not find_spec("transformers"):
        return "no, as it is not installed"
    with plugin.progress("Comparing with transformers") as show:
        if isinstance(run.head, GeneratorHead):
            return _compare_generator(checkpoint, run, run.head, show)
        return _compare_encoder(checkpoint, run, show)


def _compare_encoder(checkpoint: Checkpoint, run: Run, show: Callable[[float], None]) -> str:
    head, parts = run.description.head, [part for part in run.head.modules() if isinstance(part, Pretrained)]
    own_model = run.description.package == "seqfw" and len(parts) == 1 and head in ANSWERS
    if not own_model or (head == "embed" and parts[0].per_token):
        return "no, as it has no model like this one"
    try:
        reference = Reference(checkpoint, run, parts[0])
    except Exception as error:  # a family from a plugin may be unknown there
        return _not_loaded(error)
    *others, last = (item.name for item in run.description.inputs)

    def row_of(text: str) -> dict[str, str]:
        return dict.fromkeys(others, _TEXTS[0]) | {last: text}  # a pair opens with the question

    def fits(text: str) -> bool:
        return reference.reads_at_once(row_of(text)) and len(reference.encode(row_of(text)).tokens()) <= _LONGEST

    rows = [row_of(text) for text in _texts(run, fits)]
    if not rows:
        return "no, as no sample text fits the window"
    for done, row in enumerate(rows):
        show(done / len(rows))
        [answer] = run.answer([row], {})
        expected: dict[str, Any] = ANSWERS[head](reference, row, answer)
        if found := difference(expected, {key: answer[key] for key in expected}, TOLERANCE):
            raise _different(checkpoint, row[last], found)
    agreed = f"yes: {len(rows)} answers agree within {TOLERANCE}"
    if parts[0].sentence and not reference.sentence_model:
        return f"{agreed}, before the pooling. To compare that too, install sentence-transformers"
    return f"{agreed}, through sentence-transformers" if reference.sentence_model else agreed


def _texts(run: Run, fits: Callable[[str], bool]) -> list[str]:
    """The last is as long as fits, since positions, local attention and truncation only show there."""
    words = _LONG[: run.description.max_characters].split()
    count = bisect_left(range(len(words)), True, key=lambda last: not fits(" ".join(words[: last + 1])))
    return [text for text in (*_TEXTS, " ".join(words[:count])) if text and fits(text)]


@torch.no_grad()
def _compare_generator(checkpoint: Checkpoint, run: Run, head: GeneratorHead, show: Callable[[float], None]) -> str:
    """The prompt's ids must be the same, and so must the text that each writes, and the odds of its tokens."""
    try:
        reference = ReferenceGenerator(checkpoint, head)
    except Exception as error:
        return _not_loaded(error)

    longest = min(head.generator.window - _WRITTEN, _LONGEST)
    with quiet_transformers():
        texts = _texts(run, lambda text: len(reference.prompt(text)) <= longest)
    for done, text in enumerate(texts):
        show(done / len(texts))
        [points], _ = run.tensors([{"text": text}], {})
        ids, lengths, _ = head.prompt(points, torch.tensor([_WRITTEN]))
        expected = reference.answer(text, _WRITTEN)
        token, state, constants = head.started(ids, lengths)
        made = torch.tensor([expected.pop("ids")])
        logits, _ = head.generator.decoder.unroll(torch.cat([token[:, None], made[:, :-1]], 1), state, constants)
        logs = logits.log_softmax(2).gather(2, made[:, :, None]).flatten().tolist()
        if "temperature" in head.settings or isinstance(head.search, PooledBeam):
            likeliest = {"temperature": 0.0} if "temperature" in head.settings else {}
            spelt = run.answer([{"text": text}], run.check_settings({"max_length": _WRITTEN, **likeliest}))[0]["text"]
        else:  # the user's own search writes another text
            before_the_end = ~torch.isin(made, torch.tensor(head.generator.ends))
            spelt = "".join(head.spelling.strings[i] for i in head.spelling(made, before_the_end, head.answers)[0])
        if found := difference(expected, {"prompt": ids[0].tolist(), "logs": logs, "text": spelt}, TOLERANCE):
            raise _different(checkpoint, text, found)
    return f"yes: {len(texts)} answers agree within {TOLERANCE}" if texts else "no, as no sample text fits the window"


def _not_loaded(error: Exception) -> str:
    return f"no, as it cannot load the checkpoint: {str(error).strip().partition(chr(10))[0]}"


def _different(checkpoint: Checkpoint, text: str, found: str) -> SeqfwError:
    return SeqfwError(
        f"{checkpoint.name} answers differently here than in transformers: for {text!r:.40}, {found}. "
        "Nothing was written. It uses something that seqfw does not implement, so choose another checkpoint."
    )
