"""Trains a small student on a teacher's answers for unlabelled texts."""

import dataclasses
import hashlib
import logging
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from seqfw.data.consulted import check_consulted
from seqfw.data.options import DataOptions
from seqfw.data.reading import read_examples
from seqfw.data.source import Example
from seqfw.data.splits import FEWEST_SCORED, text_key
from seqfw.errors import SeqfwError
from seqfw.prediction.answers import Row
from seqfw.prediction.predictor import Predictor
from seqfw.prediction.queries import read_queries
from seqfw.registry import Registry
from seqfw.spec import Spec, load_data_options
from seqfw.spec.effects import check_effects
from seqfw.system import files
from seqfw.tasks.origins import TEACHER, marked, unlearnt
from seqfw.tasks.task import Task, example_key, fields_for
from seqfw.training.building import build_run, check_output
from seqfw.training.folder import RunFolder
from seqfw.training.run import StoredRun
from seqfw.training.trainer import train_run
from seqfw.workflows.augmenting import variations
from seqfw.workflows.side_by_side import side_by_side
from seqfw.workflows.students import (
    MakesUpInputs,
    Student,
    inherited_files,
    learns_from_variations,
    mixes_with_answers,
    student_spec,
)
from seqfw.workflows.teaching import taught_examples

log = logging.getLogger(__name__)

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.05, 1000
_MOST_REPEATS = 4
_VARIATIONS_A_TEXT, _MOST_VARIATIONS, _MOST_VARIED_CHARACTERS = 20, 50_000, 2_500_000
_MOST_MADE_UP = 3000
"""They make up for a lack of unlabelled texts. More of them would only say the same again."""


@dataclass(frozen=True)
class Request:
    """What `distill` is asked."""

    teacher: Path
    unlabelled: Sequence[Path]
    output: Path
    student: Student
    train: Sequence[Path]
    dev: Sequence[Path]
    augment: int | None
    overrides: Mapping[str, Any]
    overwrite: bool


def distill(
    request: Request, teacher: Predictor, task: Task, registry: Registry, device: torch.device
) -> dict[str, Any]:
    folder = RunFolder(request.output)
    if request.output.resolve() == request.teacher.resolve():
        raise SeqfwError(f"{request.output} is the teacher. Choose another folder for the student.")
    inherited = inherited_files(teacher, task, request.overrides, folder.data)
    overrides = {key: str(path) for key, (path, _) in inherited.items()} | dict(request.overrides)
    if not request.unlabelled:  # a score on made-up texts would flatter
        overrides = {"data.dev_share": 0, **overrides}
    described = teacher.description
    if isinstance(teacher, StoredRun):  # it knows where its checkpoint's folder is
        described = dataclasses.replace(described, spec=teacher.spec.table())
    spec = student_spec(request.student, overrides, described, task, registry)
    check_effects(spec, request.overrides, learns=True, has_dev=False)
    latest = folder.latest()
    interrupted = latest.manifest.is_file() and latest.read_manifest().status == "training" and not request.overwrite
    if not interrupted:
        check_output(folder, request.overwrite)

    # The files are as the teacher's were, unless the student's spec says otherwise.
    told = {key: value for key, value in request.overrides.items() if key.startswith("data.")}
    table = spec.table() if spec.data.columns else teacher.description.spec
    options = load_data_options(table, told, task, registry)
    true, dev = _labelled(request, teacher, spec, options, registry)
    data = table.get("data", {}) | {key.removeprefix("data."): value for key, value in told.items()}
    texts = _read_texts(request.unlabelled, teacher, data, registry)
    check_consulted()
    if not texts and not true:
        if spec.head.cls.needs_data(spec.head.options, spec.slots) or inherited:
            raise SeqfwError(
                "There are no texts for the teacher to answer. Give --unlabelled, or examples with --train."
            )
        check_effects(spec, request.overrides, learns=False, has_dev=False)
        if request.augment:
            raise SeqfwError("--augment has no effect: there are no texts to vary. Give --unlabelled, or leave it out.")
        log.warning("With no texts, the student is built and not trained. A few thousand, as --unlabelled, improve it.")
        build_run(spec, [], [], request.output, registry, request.overwrite)
        student = StoredRun(request.output, registry, device)
        samples = [teacher.check(sample, "A sample") for sample in task.samples]
        return side_by_side(task, (teacher, request.teacher), (student, request.output), [], dev, samples)
    folder.data.mkdir(parents=True, exist_ok=True)
    for path, content in inherited.values():
        files.write(path, content)
    rows, held = _unlabelled(request, teacher, spec, texts, true, dev)
    if true and not mixes_with_answers(task):
        log.info("The student learns the teacher's answers alone, so the labelled examples give only their texts.")
        true = []
    cache = folder.data / f"teacher-{_digest(request.teacher)}.jsonl"
    taught = marked(taught_examples(teacher, task, [*held, *rows], cache), TEACHER)
    held_out, guessed = taught[: len(held)], taught[len(held) :]
    _warn_of_unused_labels(teacher, task, guessed + true)
    # A true label counts for more than a guess, until the true ones are a quarter of all.
    repeats = min(math.ceil(len(guessed) / 3 / max(len(true), 1)), _MOST_REPEATS)
    log.info(f"The student learns from {len(guessed):,} answers of the teacher and {len(true):,} labelled examples.")

    train_file = folder.keep_examples(guessed + true * repeats)
    dev_files = [folder.keep_examples(held_out)] if held_out else []
    if not (interrupted and _is_same_job(latest, spec, train_file)):
        keeps = [cache, *(path for path, _ in inherited.values())]
        build_run(spec, [train_file], dev_files, request.output, registry, request.overwrite, keeps=keeps)
    student = train_run(request.output, {}, registry, device)
    if not texts:
        log.warning(
            "With no --unlabelled, the student has met no wording but its examples'. So it is likely to be worse than "
            "its teacher, and --dev shows by how much. A few thousand real texts usually close that gap."
        )
    return side_by_side(task, (teacher, request.teacher), (student, request.output), held_out, dev, held or rows)


def _labelled(
    request: Request, teacher: Predictor, spec: Spec, options: DataOptions, registry: Registry
) -> tuple[list[Example], list[Example]]:
    """The true examples, by default those that the teacher learnt; and those of `dev`."""
    fields = fields_for(spec.task, teacher.description.inputs)
    true, dev = (
        list(read_examples(paths, fields, options, registry, labels={*teacher.description.labels})) if paths else []
        for paths in (request.train, request.dev)
    )
    if not true and isinstance(teacher, StoredRun):
        learnt = teacher.training_examples()
        if learnt is None:
            log.warning(
                "The teacher's training data has changed or gone. Give --train, for the student to learn it too."
            )
        true = learnt or []
    return true, unlearnt(spec.task, dev, true)


def _read_texts(paths: Sequence[Path], teacher: Predictor, data: dict[str, Any], registry: Registry) -> dict[int, Row]:
    """The distinct inputs that the files hold, by their keys. `data` is the `[data]` table to read them with."""
    model = dataclasses.replace(teacher.description, spec={"data": data})
    rows: dict[int, Row] = {}
    for path in paths:
        found = [teacher.check(query.inputs, query.place) for query in read_queries(path, model, registry)]
        if not (filled := [row for row in found if all(text.strip() for text in row.values())]):
            raise SeqfwError(f"{path} holds no text. Give a file with an unlabelled text on each line.")
        rows.update((text_key(row.values()), row) for row in filled)
    return rows


def _unlabelled(
    request: Request, teacher: Predictor, spec: Spec, rows: dict[int, Row], true: list[Example], dev: list[Example]
) -> tuple[list[Row], list[Row]]:
    """The distinct inputs for the teacher to answer: those to learn from, and those that are held out."""
    task, described = spec.task, teacher.description
    tested = {example_key(task, example) for example in dev}
    if not mixes_with_answers(task):  # each text of an example is then an input, as both of an embedded pair are
        texts = (example[field.name] for example in dev for field in task.fields if field.kind == "text")
        tested |= {text_key([text]) for text in texts}
    if leaked := len(tested & rows.keys()):
        log.info(
            f"{leaked:,} unlabelled texts are in the dev data too. They are left out, so that its scores stay fair."
        )
    labelled = {example_key(task, example): task.inputs_of(example, described.inputs) for example in true}
    if not mixes_with_answers(task):
        rows, labelled = rows | labelled, {}
    new = [row for key, row in rows.items() if key not in tested and key not in labelled]
    if request.unlabelled and not isinstance(task, MakesUpInputs):
        usual = _usual_variations(spec, [*new, *labelled.values()])
    else:
        usual = max(min(_VARIATIONS_A_TEXT * len(true), _MOST_MADE_UP) - len(new), 0)
    augment = usual if request.augment is None else request.augment
    if request.unlabelled and not new and not request.augment:
        raise SeqfwError("Every unlabelled text is among the labelled ones, so the teacher has nothing to add.")
    random.Random(spec.train.seed).shuffle(new)
    count = min(max(int(len(new) * _HELD_OUT_SHARE), FEWEST_SCORED), _MOST_HELD_OUT)
    count = count if request.unlabelled and len(new) >= 3 * count else 0
    held, kept = new[:count], {text_key(row.values()): row for row in new[count:]}
    taken = tested | rows.keys() | labelled.keys()
    for row in _made_up(spec, [*kept.values(), *labelled.values()], true, augment):
        key = text_key(row.values())
        if key not in taken and all(0 < len(text) <= described.max_characters for text in row.values()):
            kept[key] = row
    if not kept:
        raise SeqfwError("No new text was made of the examples, so the teacher has nothing to add. Give --unlabelled.")
    if not request.unlabelled:
        log.info(f"With no unlabelled texts, {len(kept):,} were made of the {len(true):,} examples.")
    return list(kept.values()), held


def _made_up(spec: Spec, rows: list[Row], true: list[Example], count: int) -> Iterator[Row]:
    """Where the task has its own way to make inputs, half are made so. The others are variations of all."""
    task, seed = spec.task, spec.train.seed
    makes = isinstance(task, MakesUpInputs) and task.made_up_inputs
    own = list(islice(makes(true, spec.head.options, seed), count // 2)) if makes else []
    yield from own
    yield from variations([*rows, *own], count - len(own), seed)


def _usual_variations(spec: Spec, rows: list[Row]) -> int:
    """As many as take a small pretrained teacher a few minutes, at most. Fewer cost accuracy."""
    if not rows or not learns_from_variations(spec.task) or spec.head.cls.is_solved(spec.head.options):
        return 0
    length = sum(len(text) for row in rows for text in row.values()) / len(rows)
    return min(_VARIATIONS_A_TEXT * len(rows), _MOST_VARIATIONS, int(_MOST_VARIED_CHARACTERS / max(length, 1)))


def _warn_of_unused_labels(teacher: Predictor, task: Task, examples: list[Example]) -> None:
    single, several = ([field.name for field in task.fields if field.kind == kind] for kind in ("label", "labels"))
    used = {example[name] for example in examples for name in single}
    used |= {label for example in examples for name in several for label in example[name]}
    if used and (unused := [label for label in teacher.description.labels if label not in used]):
        listed = ", ".join(f"'{label}'" for label in unused[:10]) + ", …" * (len(unused) > 10)
        log.warning(f"The teacher gave no text these labels, so the student has no example of them: {listed}.")


def _digest(teacher: Path) -> str:
    folder = RunFolder(teacher)
    parts = [folder.spec, folder.fitted, folder.weights] if teacher.is_dir() else [teacher]
    return hashlib.sha256("".join(map(files.digest, parts)).encode()).hexdigest()[:16]


def _is_same_job(folder: RunFolder, spec: Spec, train_file: Path) -> bool:
    manifest = folder.read_manifest()
    learnt = [Path(item["path"]).name for item in manifest.data["train"]]
    return manifest.spec == spec.table() and learnt == [train_file.name]
