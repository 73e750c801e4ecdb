"""Compares an imported run's answers with those of transformers, on sample texts."""

import logging
from importlib.util import find_spec
from typing import Any

from seqfw import SeqfwError
from seqfw.exporting import difference
from seqfw.interfaces import Run
from seqfw_plugins.hub.checkpoint import Checkpoint
from seqfw_plugins.importing.reference import ANSWERS, Reference
from seqfw_plugins.representations.pretrained import Pretrained

log = logging.getLogger("seqfw.import")

TOLERANCE = 1e-3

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
    head, parts = run.description.head, [part for part in run.head.modules() if isinstance(part, Pretrained)]
    own_model = run.description.package == "seqfw" and len(parts) == 1 and head in ANSWERS
    if not own_model or (head == "embed" and parts[0].per_token):
        return "no, as it has no model like this one"
    log.info("Comparing with transformers")
    try:
        reference = Reference(checkpoint, run, parts[0])
    except Exception as error:  # a family from a plugin may be unknown there
        return f"no, as it cannot load the checkpoint: {str(error).strip().partition(chr(10))[0]}"
    *others, last = (item.name for item in run.description.inputs)
    rows = [dict.fromkeys(others, _TEXTS[0]) | {last: text} for text in _TEXTS]  # a pair opens with the question
    rows = [row for row in rows if reference.reads_at_once(row)]
    if not rows:
        return "no, as no sample text fits the window"
    for row, answer in zip(rows, run.predict(rows), strict=True):
        expected: dict[str, Any] = ANSWERS[head](reference, row, answer)
        if found := difference(expected, {key: answer[key] for key in expected}, TOLERANCE):
            raise SeqfwError(
                f"{checkpoint.name} answers differently here than in transformers: for {row[last]!r:.40}, {found}. "
                "Nothing was written. It uses something that seqfw does not implement, so choose another checkpoint."
            )
    return f"yes: {len(rows)} answers agree within {TOLERANCE}"
