"""Gathers what a report shows: a run's own dev scores, or its scores on other data."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from seqfw.data.source import Example
from seqfw.inspection.report import page
from seqfw.inspection.summary import Findings
from seqfw.system import files
from seqfw.system.logs import keeping_warnings, only_errors
from seqfw.tasks.origins import are_tables
from seqfw.tasks.task import ShowsAnswers, example_key
from seqfw.training.folder import read_jsonl
from seqfw.training.run import StoredRun
from seqfw.workflows.scoring import task_and_examples


def report(
    run: StoredRun, test: Sequence[Path], overrides: Mapping[str, Any], plugins: Sequence[str | PathLike[str]]
) -> str:
    task, warnings = run.spec.task, list[str]()
    if test:
        with keeping_warnings(warnings):
            _, examples = task_and_examples(run, test, overrides, plugins)
            evaluated = task.evaluate(run, examples)
            evaluated.warn()
        scores, data = evaluated.json(), " and ".join(path.name for path in test)
    else:
        examples, scores = run.samples(), run.folder.read_evaluation()
        data = run.description.measured_against or "the dev data"
    tables = {name: rows for name, rows in scores.items() if isinstance(rows, list)}
    metrics = {name: value for name, value in scores.items() if name not in tables}
    if isinstance(task, ShowsAnswers):
        tables["answers"] = task.shown_answers(run, examples)
    overlap = _overlap_with_training(run, test, examples) if test else ""
    return page(run, Findings(data, metrics, tables, read_jsonl(run.folder.metrics), overlap, warnings))


def _overlap_with_training(run: StoredRun, test: Sequence[Path], examples: Sequence[Example]) -> str:
    """In words; or "", where there is none."""
    trained_on = {item["sha256"] for item in run.manifest.data["train"]}
    for path in test:
        if path.is_file() and files.digest(path) in trained_on:
            return f"{path.name} is the training file"
    if are_tables(examples):
        return ""
    with only_errors():
        learnt = {example_key(run.spec.task, example) for example in run.training_examples() or ()}
    seen = sum(example_key(run.spec.task, example) in learnt for example in examples)
    return f"{seen:,} of the {len(examples):,} test examples are in the training data too" if seen else ""
