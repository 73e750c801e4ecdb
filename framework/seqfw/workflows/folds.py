"""Cross-validation: runs that are trained on a part of the examples, and then thrown away."""

import dataclasses
import json
import random
import tempfile
from collections.abc import Sequence
from pathlib import Path

import torch

from seqfw.data.source import Example
from seqfw.data.stored import SUFFIX, write_examples
from seqfw.errors import SeqfwError
from seqfw.spec import Spec
from seqfw.system.logs import only_errors
from seqfw.tasks.answers import Row
from seqfw.tasks.task import Task
from seqfw.training.building import build_run
from seqfw.training.run import StoredRun
from seqfw.training.trainer import train_run


def text_key(inputs: Row) -> str:
    """The same for inputs that differ only in case and spacing."""
    return json.dumps([" ".join(str(value).casefold().split()) for value in inputs.values()])


def example_key(task: Task, example: Example) -> str:
    """The `text_key` of what a model is given of the example."""
    fields = task.inputs.values() or [task.fields[0].name]
    return text_key({field: example[field] for field in fields if field in example})


def assign_folds(task: Task, examples: Sequence[Example], count: int, seed: int) -> list[list[int]]:
    """The rows of each fold. Copies of an input stay together, and each label is spread over the folds."""
    if any(field.kind == "series" for field in task.fields):
        raise SeqfwError("A series cannot be cut into folds, as its rows depend on each other.")
    groups: dict[str, list[int]] = {}
    for row, example in enumerate(examples):
        groups.setdefault(example_key(task, example), []).append(row)
    if len(groups) < 2 * count:
        raise SeqfwError(f"Cross-validation needs {2 * count} different examples or more, and there are {len(groups)}.")
    labels = [field.name for field in task.fields if field.kind == "label"]
    shuffled = random.Random(seed).sample(list(groups.values()), len(groups))
    shuffled.sort(key=lambda rows: [examples[rows[0]][name] for name in labels])
    return [[row for rows in shuffled[fold::count] for row in rows] for fold in range(count)]


def train_without(spec: Spec, examples: Sequence[Example], fold: Sequence[int], device: torch.device) -> StoredRun:
    """A model that has learnt all the examples but those of `fold`. Its folder is gone, so it can only answer."""
    if spec.head.cls.is_solved(spec.head.options):  # it has no epochs to choose among
        spec = dataclasses.replace(spec, data=spec.data.model_copy(update={"dev_share": 0}))
    held, registry = set(fold), spec.head.registry
    with tempfile.TemporaryDirectory() as scratch, only_errors():
        kept = (example for row, example in enumerate(examples) if row not in held)
        data = write_examples(Path(scratch, f"fold{SUFFIX}"), kept)
        build_run(spec, [data], [], Path(scratch, "run"), registry, overwrite=False)
        return train_run(Path(scratch, "run"), {}, registry, device)
