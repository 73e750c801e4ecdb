"""Compares an imported run's answers with those of transformers, on sample texts."""

import logging
from importlib.util import find_spec
from typing import Any

import torch

from seqfw import SeqfwError
from seqfw.exporting import difference
from seqfw.interfaces import Run
from seqfw_plugins.heads.pretrained.generating import Generating
from seqfw_plugins.hub.checkpoint import Checkpoint
from seqfw_plugins.importing.reference import ANSWERS, Reference
from seqfw_plugins.importing.reference_generator import ReferenceGenerator
from seqfw_plugins.representations.pretrained import Pretrained

log = logging.getLogger("seqfw.import")

TOLERANCE = 1e-3
_WRITTEN = 4
"""The tokens that a generator writes for each text."""

_TEXTS = (
    "Who saw Paris?",
    "The film was great.",
    "Ann Lee moved to Berlin in 2019, and didn't like it.",
    "Où est le café? Die Straße führt nach München.",
    "乔布斯在加州创办了苹果公司。",
    "Москва — столица России. مرحبا بالعالم 😀",
    " ".join(f"On day {day}, the river rose by {day * 7 % 10} metres near the old mill." for day in range(1, 13)),
)
"""The last is long, as positions and local attention only show there."""


def compare(checkpoint: Checkpoint, run: Run) -> str:
    """Says whether the two were compared, or raises if they differ."""
    if not find_spec("transformers"):
        return "no, as it is not installed"
    if isinstance(run.head, Generating):
        return _compare_generator(checkpoint, run, run.head)
    head, parts = run.description.head, [part for part in run.head.modules() if isinstance(part, Pretrained)]
    own_model = run.description.package == "seqfw" and len(parts) == 1 and head in ANSWERS
    if not own_model or (head == "embed" and parts[0].per_token):
        return "no, as it has no model like this one"
    log.info("Comparing with transformers")
    try:
        reference = Reference(checkpoint, run, parts[0])
    except Exception as error:  # a family from a plugin may be unknown there
        return _not_loaded(error)
    *others, last = (item.name for item in run.description.inputs)
    rows = [dict.fromkeys(others, _TEXTS[0]) | {last: text} for text in _TEXTS]  # a pair opens with the question
    rows = [row for row in rows if reference.reads_at_once(row)]
    if not rows:
        return "no, as no sample text fits the window"
    for row, answer in zip(rows, run.predict(rows), strict=True):
        expected: dict[str, Any] = ANSWERS[head](reference, row, answer)
        if found := difference(expected, {key: answer[key] for key in expected}, TOLERANCE):
            raise _different(checkpoint, row[last], found)
    return f"yes: {len(rows)} answers agree within {TOLERANCE}"


@torch.no_grad()
def _compare_generator(checkpoint: Checkpoint, run: Run, head: Generating) -> str:
    """The prompt's ids must be the same, and so must the odds of each token while both write the same text."""
    log.info("Comparing with transformers")
    try:
        reference = ReferenceGenerator(checkpoint, head)
    except Exception as error:
        return _not_loaded(error)
    compared = 0
    for text in _TEXTS:
        [points], _ = run.tensors([{"text": text}], {})
        ids, lengths, was_cut = head.prompt(points, torch.tensor([_WRITTEN]))
        if was_cut:
            continue
        expected = reference.answer(text, _WRITTEN)
        token, state, constants = head.started(ids, lengths)
        logs = []
        for written in expected["ids"]:
            logits, state = head.generator.decoder(token, state, constants)
            logs.append(logits.log_softmax(1)[0, written].item())
            token = torch.tensor([written])
        made = torch.tensor([expected.pop("ids")])
        spelt = "".join(head.spelling.strings[i] for i in head.spelling(made, made >= 0, head.answers)[0])
        if found := difference(expected, {"prompt": ids[0].tolist(), "logs": logs, "text": spelt}, TOLERANCE):
            raise _different(checkpoint, text, found)
        compared += 1
    return f"yes: {compared} answers agree within {TOLERANCE}" if compared else "no, as no sample text fits the window"


def _not_loaded(error: Exception) -> str:
    return f"no, as it cannot load the checkpoint: {str(error).strip().partition(chr(10))[0]}"


def _different(checkpoint: Checkpoint, text: str, found: str) -> SeqfwError:
    return SeqfwError(
        f"{checkpoint.name} answers differently here than in transformers: for {text!r:.40}, {found}. "
        "Nothing was written. It uses something that seqfw does not implement, so choose another checkpoint."
    )
