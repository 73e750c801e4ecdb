"""Judges a run whose vocabulary is trimmed beside the whole one, by the bounds that hold for int8."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any

from seqfw.data.source import Example
from seqfw.errors import SeqfwError
from seqfw.interfaces.run import Run
from seqfw.prediction.answers import Answer, Row
from seqfw.prediction.predictor import Arrays
from seqfw.verification.compression import MIN_AGREEMENT, agreement, check_metric

_RARER = 20
"""Texts are taken to lack a piece that they use this many times less often than others do."""
_SAME_LANGUAGE = 0.4
"""Of the overlap that held-out texts have. Two domains of one language have 0.5 to 0.9; English and German 0.2."""
_MIN_WORD_AGREEMENT = 0.95
"""A translator that is trimmed on its sources alone, and so lacks many of its targets' words, still has 0.9."""
_WORD = re.compile(r"[^\W\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]+|\S")
_REFUSAL = (
    "No file was written. Give more texts, of every kind and language that the model will read or write, "
    "or export it without --trim-vocabulary."
)


def check_language(
    run: Run,
    pieces: Callable[[Sequence[str]], Counter[Hashable]],
    texts: Sequence[str],
    held_out: Sequence[str],
    examples: Sequence[Example],
    path: Path,
) -> None:
    """Refuses `texts` that lack most of the pieces of the run's samples and of the dev `examples`."""
    task, inputs = type(run.head).task, run.description.inputs
    rows = run.samples() + [task.inputs_of(example, inputs) for example in examples]
    if data := pieces([text for row in rows for text in row.values()]):
        given = pieces(texts)
        if (shared := _overlap(data, given)) < _SAME_LANGUAGE * _overlap(pieces(held_out), given):
            raise SeqfwError(
                f"{path} seems to be in another language than the model's data: its texts use only {shared:.0%} of "
                "the data's pieces. Give texts like those that the model will meet, such as its training file."
            )


def _overlap(some: Counter[Hashable], others: Counter[Hashable]) -> float:
    total, ratio = max(some.total(), 1), others.total() / max(some.total(), 1) / _RARER
    return sum(count for piece, count in some.items() if others[piece] > count * ratio) / total


def check_trimming(
    full: Run, small: Run, rows: list[Row], settings: Arrays, examples: Sequence[Example]
) -> dict[str, Any]:
    """Returns facts for the user, or refuses. `small` was trimmed without the texts of `rows`."""
    expected, actual = (run.answer(rows, settings) for run in (full, small))
    generates = any(setting.is_length for setting in full.description.ranges.values()) and "text" in expected[0]
    kept = _agreement_by_word(expected, actual) if generates else agreement(expected, actual)
    if not kept >= (_MIN_WORD_AGREEMENT if generates else MIN_AGREEMENT):
        raise SeqfwError(
            f"Trimmed, the model agrees with the whole one by only {kept:.1%} on {len(rows):,} texts that were held "
            f"out. {_REFUSAL}"
        )
    facts = {"texts held out": len(rows), "agreement with the whole vocabulary": kept}
    return facts | check_metric(full, full, small, examples, "trimming", f"Trimmed, {{}}. {_REFUSAL}")


def _agreement_by_word(expected: Sequence[Answer], actual: Sequence[Answer]) -> float:
    """How often the next word is the same, while all before it were. After the first change, two texts part ways."""
    same = changed = 0
    for pair in zip(expected, actual, strict=True):
        ours, theirs = ([*_WORD.findall(answer["text"]), ""] for answer in pair)
        same += next((place for place, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), len(ours))
        changed += ours != theirs
    return same / (same + changed)
