"""Cross-validation: runs that are trained on a part of the examples, and then thrown away."""

import dataclasses
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from seqfw.data.source import Example
from seqfw.data.splits import FEWEST_SCORED, grouped_folds, text_key
from seqfw.data.stored import SUFFIX, write_examples
from seqfw.errors import SeqfwError
from seqfw.spec import Spec
from seqfw.system.logs import only_errors
from seqfw.tasks.task import Task, group_key
from seqfw.training.building import build_run
from seqfw.training.run import StoredRun
from seqfw.training.trainer import train_run


def assign_folds(task: Task, examples: Sequence[Example], count: int, seed: int) -> list[list[int]]:
    """The rows of each fold. Copies of an input stay together, and each label is spread over the folds."""
    if any(field.kind == "series" for field in task.fields):
        raise SeqfwError("A table of numbers cannot be cut into folds, as its rows depend on each other.")
    groups = [group_key(task, example) for example in examples]
    if (different := len(set(groups))) < FEWEST_SCORED:
        raise SeqfwError(f"Cross-validation needs {FEWEST_SCORED} different examples, and there are {different}.")
    strata = np.array([text_key(task.stratum(example)) for example in examples])
    return [fold.tolist() for fold in grouped_folds(np.array(groups), count, seed, strata)]


def train_without(spec: Spec, examples: Sequence[Example], fold: Sequence[int], device: torch.device) -> StoredRun:
    """A model that has learnt all the examples but the groups of `fold`. Its folder is gone, so it only answers."""
    if spec.head.cls.is_solved(spec.head.options):  # it has no epochs to choose among
        spec = dataclasses.replace(spec, data=spec.data.model_copy(update={"dev_share": 0}))
    task, registry = spec.task, spec.head.registry
    held = {group_key(task, examples[row]) for row in fold}
    with tempfile.TemporaryDirectory() as scratch, only_errors():
        kept = (example for example in examples if group_key(task, example) not in held)
        data = write_examples(Path(scratch, f"fold{SUFFIX}"), kept)
        build_run(spec, [data], [], Path(scratch, "run"), registry, overwrite=False)
        return train_run(Path(scratch, "run"), {}, registry, device)
