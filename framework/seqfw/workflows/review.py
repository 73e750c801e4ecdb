"""Ranks a file's rows: the labels most likely wrong, or the texts most worth labelling."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import torch

from seqfw.data.consulted import check_consulted
from seqfw.data.fields import Field
from seqfw.data.queries import Query
from seqfw.data.reading import FileExamples, read_examples
from seqfw.data.source import Example, line_of
from seqfw.data.splits import text_key
from seqfw.errors import SeqfwError
from seqfw.prediction.answers import Answer, Row
from seqfw.prediction.predictor import Predictor
from seqfw.prediction.queries import read_queries
from seqfw.registry import Registry
from seqfw.registry.discovery import with_head
from seqfw.spec import Spec, load_data_options, load_spec
from seqfw.tasks.task import Task, example_key, fields_for
from seqfw.training.run import StoredRun
from seqfw.workflows import ranking
from seqfw.workflows.folds import assign_folds, train_without

log = logging.getLogger(__name__)

FOLDS = 4

Form = Literal["values", "marks", "examples"]
"""Of the rows. `marks` has spans typed into their texts, where the task can do that. `examples` can be trained on."""


def review(
    model: Predictor,
    task: Task,
    path: Path,
    overrides: Mapping[str, Any],
    registry: Registry,
    device: torch.device,
    form: Form,
) -> list[Row]:
    options = load_data_options(model.description.spec, overrides, task, registry)
    fields = fields_for(task, model.description.inputs)
    given = {key.removeprefix("data."): value for key, value in overrides.items()}
    queries = partial(read_queries, path, model.description, registry, given)
    unmarked: dict[Any, Example] = {}
    try:
        examples = read_examples([path], fields, options, registry, labels={*model.description.labels})
        # Training would take a line of plain text for a text and a label, if it holds a comma.
        is_plain = path.suffix.lower() == ".txt" and all(len(query.cells) == 1 for query in islice(queries(), 1))
        labelled, reason = not is_plain and bool(next(iter(examples))), ""
        if labelled and (stranger := _foreign_label(model, fields, examples)):
            labelled = False
            reason = f" No value of its other column, such as '{stranger:.40}', is a label of the model."
        elif isinstance(task, ranking.HasMarks):  # any text is an example, in which nothing is marked
            labelled = any(example[name] for example in examples for name in _spans(fields))
            if is_plain and labelled:  # lines of equally many words pass for columns, but those are not marks
                labelled = bool(task.marked(next(iter(examples))))
            unmarked = {} if labelled or is_plain else {line_of(example): example for example in examples}
    except SeqfwError as error:
        labelled, reason = False, "" if path.suffix.lower() == ".txt" else f" {error}"
        others = tuple(field for field in fields if field.kind != "spans")
        if reason and isinstance(task, ranking.HasMarks) and any(field.kind == "label" for field in others):
            with suppress(SeqfwError):  # records with no key for spans may still have labels
                examples = read_examples([path], others, options, registry, labels={*model.description.labels})
                if not _foreign_label(model, others, examples):
                    unmarked, reason = {line_of(example): example for example in examples}, ""
    if not labelled:
        asked = [query for query in queries() if not query.is_blank]
        check_consulted()
        log.info("No labels were found, so the texts are ranked by how much a label would teach." + reason)
        return _worth_labelling(model, task, asked, unmarked, form)
    if not ranking.can_doubt(task):
        raise SeqfwError(
            f"A {model.description.head} model cannot judge one row by itself, so there is nothing to rank."
        )
    numbers, found = zip(*examples.numbered(), strict=True)
    check_consulted()
    given_cells = [_cells(task, fields, example, form) for example in found]
    answers = _fair_answers(model, task, found, registry, device)
    ranked = []
    for number, example, cells, answer in zip(numbers, found, given_cells, answers, strict=True):
        predicted = task.as_example(task.inputs_of(example, model.description.inputs), answer)
        guesses = _guesses(task, fields, predicted, form)
        doubt = ranking.doubt(task, example, answer)
        ranked.append({"row": number, "line": line_of(example), **cells, **guesses, "doubt": doubt})
    return sorted(ranked, key=lambda row: -row["doubt"])


def _spans(fields: Sequence[Field]) -> list[str]:
    return [field.name for field in fields if field.kind == "spans"]


def _cells(task: Task, fields: Sequence[Field], example: Example, form: Form) -> Row:
    cells = {field.name: example[field.name] for field in fields if field.name in example}
    if form != "values" and (marked := ranking.marked(task, example)):
        return {name: value for name, value in cells.items() if name not in _spans(fields)} | marked
    if form == "examples" and _spans(fields):
        raise SeqfwError("This model's examples cannot be typed into a table. Leave out -o, or use --json.")
    return cells


def _guesses(task: Task, fields: Sequence[Field], predicted: Example, form: Form) -> Row:
    """The last target is `predicted`, and any other is named after its field."""
    cells = _cells(task, fields, predicted, form)
    targets = {name: value for name, value in cells.items() if name not in task.inputs.values()}
    if form != "values":
        targets |= ranking.marked(task, predicted) or {}
    last = targets.popitem()[1] if targets else None
    return {"predicted": last} | {f"predicted_{name}": value for name, value in targets.items()}


def _foreign_label(model: Predictor, fields: Sequence[Field], examples: FileExamples) -> str | None:
    """A spare column, of dates say, is read as the labels. One of its values, if the model knows none of them."""
    values = [example[field.name] for field in fields if field.kind == "label" for example in examples]
    values += [
        label for field in fields if field.kind == "labels" for example in examples for label in example[field.name]
    ]
    known = set(model.description.labels)
    return str(values[0]) if values and known and known.isdisjoint(values) else None


def _fair_answers(
    model: Predictor, task: Task, examples: Sequence[Example], registry: Registry, device: torch.device
) -> list[Answer]:
    """Each example's answer from a model that did not learn it."""
    inputs = [task.inputs_of(example, model.description.inputs) for example in examples]
    learnt = _learnt_examples(model)
    keys = {example_key(task, example) for example in examples}
    others = [example for example in learnt or () if example_key(task, example) not in keys]
    if learnt is not None and len(others) == len(learnt):
        log.info("The model has learnt none of these rows, so it judges them itself.")
        return model.predict(inputs)
    if learnt is None:
        log.warning(
            "The model's training data is not at hand, so the judges learn from this file alone. "
            "If it is small, give the run that still has its data."
        )
    spec = _spec_of(model, registry)
    # A floor of steps would make each judge as slow as the model itself, though it only has to rank rows.
    spec = dataclasses.replace(spec, train=spec.train.model_copy(update={"min_steps": spec.train.min_steps // 2}))
    answers: dict[int, Answer] = {}
    for number, fold in enumerate(assign_folds(task, examples, FOLDS, spec.train.seed), 1):
        log.info(f"Training model {number} of {FOLDS}, without the rows that it will judge.")
        judge = train_without(spec, [*examples, *others], fold, device)
        answers.update(zip(fold, judge.predict([inputs[row] for row in fold]), strict=True))
    return [answers[row] for row in range(len(examples))]


def _learnt_examples(model: Predictor) -> list[Example] | None:
    """None where they are not known."""
    if isinstance(model, StoredRun):
        return model.training_examples()
    return None if model.description.learnt else []


def _spec_of(model: Predictor, registry: Registry) -> Spec:
    if isinstance(model, StoredRun):
        return model.spec
    described = model.description
    return load_spec(described.spec, {}, with_head(registry, described.head, described.package))


def _worth_labelling(
    model: Predictor, task: Task, queries: list[Query], unmarked: Mapping[Any, Example], form: Form
) -> list[Row]:
    """The least certain first. Copies of an earlier text, and texts with nothing in them, come last.

    `unmarked` holds, by line, the rows that lack only their spans. They keep what they have.
    """
    fields = fields_for(task, model.description.inputs)
    rows = [model.check(query.inputs, query.place) for query in queries]
    seen = Counter({text_key([""] * len(row)): 1 for row in rows[:1]})
    ranked = []
    for number, (row, answer) in enumerate(zip(rows, model.answer(rows, {}), strict=True)):
        predicted = task.as_example(row, answer)
        if form == "examples" or (form == "marks" and ranking.marked(task, predicted)):
            given = unmarked.get(queries[number].line, {})
            kept = {field.name: given[field.name] for field in fields if field.kind == "label" and given}
            cells = _cells(task, fields, predicted | kept, form)
        else:
            cells = row | _guesses(task, fields, predicted, form)
        uncertainty = 0.0 if seen[text_key(row.values())] else ranking.uncertainty(task, answer)
        seen[text_key(row.values())] += 1
        ranked.append({"row": number, "line": queries[number].line, **cells, "uncertainty": uncertainty})
    if not ranked:
        raise SeqfwError("The file has no rows to review.")
    return sorted(ranked, key=lambda row: -row["uncertainty"])
