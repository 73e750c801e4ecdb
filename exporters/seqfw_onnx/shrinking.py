"""Judges an int8 file beside the verified file that it was made from."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seqfw.agreement import brief, difference, probes
from seqfw.data import Example
from seqfw.data.reading import read_examples
from seqfw.errors import SeqfwError
from seqfw.runtime.file import OnnxModel
from seqfw.training.dataset import dataset_of
from seqfw.training.run import Run

log = logging.getLogger(__name__)

MAX_EXAMPLES = 2000
MAX_LOSS = 0.05
"""The share of its dev metric that a file may lose."""


def judge(run: Run, before: OnnxModel, after: OnnxModel, paths: Sequence[Path]) -> dict[str, Any]:
    """Facts for the user. With no `paths`, it takes the run's own dev data."""
    rows = probes(run)
    answers = after.answer(rows, brief(run))
    if difference(answers, answers):  # NaN alone differs from itself
        raise SeqfwError("In 8 bits, the model's answers are not finite. Export it without --int8.")
    try:
        examples = _examples(run, paths)
        old, new = (run.head.evaluate(model, examples) for model in (before, after))
    except SeqfwError as error:
        if paths:
            raise
        log.warning(f"The int8 file has no dev metric, so its answers are compared with the full file's. {error}")
        kept = sum(not difference(a, b, 0.1) for a, b in zip(before.answer(rows, brief(run)), answers, strict=True))
        return {"answers that int8 kept": f"{kept} of {len(rows)}"}
    if run.manifest.learnt_dev and not paths:
        log.warning("The model has learnt its held-out examples, so these dev figures flatter it. Give --dev FILE.")
    name = next(iter(old.metrics))
    if new.merit < old.merit - MAX_LOSS * abs(old.merit):
        raise SeqfwError(
            f"In 8 bits, the dev {name} goes from {old.metrics[name]:.4g} to {new.metrics[name]:.4g}. "
            "No file was written. Export it without --int8."
        )
    return {f"dev {name} before int8": old.metrics[name], f"dev {name} after int8": new.metrics[name]}


def _examples(run: Run, paths: Sequence[Path]) -> Sequence[Example]:
    dev = list(read_examples(paths, run.head.fields, run.spec.data, run.registry)) if paths else dataset_of(run).dev
    if not dev:
        raise SeqfwError("The run has no dev data. Give some with --dev.")
    return dev[:: math.ceil(len(dev) / MAX_EXAMPLES)]
