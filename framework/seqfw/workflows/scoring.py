"""Scores a run or a file on labelled data. For a file, that needs no torch."""

import tempfile
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from seqfw.data.consulted import expecting
from seqfw.data.given import as_files
from seqfw.data.reading import read_examples
from seqfw.data.source import Example
from seqfw.prediction.predictor import Predictor
from seqfw.registry import Registry
from seqfw.spec import load_data_options
from seqfw.spec.effects import check_reading_only, reading_keys
from seqfw.tasks.examples import task_of
from seqfw.tasks.scores import Scores
from seqfw.tasks.task import Task, fields_for


def score(model: Predictor, data: Any, overrides: Mapping[str, Any], plugins: Iterable[str | PathLike[str]]) -> Scores:
    task, examples = task_and_examples(model, data, overrides, plugins)
    scores = task.evaluate(model, examples)
    scores.warn()
    return scores


def task_and_examples(
    model: Predictor, data: Any, overrides: Mapping[str, Any], plugins: Iterable[str | PathLike[str]]
) -> tuple[Task, list[Example]]:
    registry = Registry(plugins)
    task = task_of(model.description, registry)
    options = load_data_options(model.description.spec, overrides, task, registry)
    check_reading_only(overrides)
    fields = fields_for(task, model.description.inputs)
    with tempfile.TemporaryDirectory() as scratch, expecting(reading_keys(overrides)):
        files = as_files(data, fields, Path(scratch), options.encoding)
        return task, list(read_examples(files, fields, options, registry, labels={*model.description.labels}))
