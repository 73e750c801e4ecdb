"""The verbs. Each imports what it needs when it is called, so that `import seqfw` stays free of torch."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from seqfw.errors import SeqfwError
from seqfw.system.hardware import Device, checked_device

if TYPE_CHECKING:
    import torch

    from seqfw.data.source import Example
    from seqfw.prediction.predictor import Predictor
    from seqfw.registry import Registry
    from seqfw.spec import Spec
    from seqfw.tasks.scores import Scores
    from seqfw.tasks.task import Task
    from seqfw.training.building import Built
    from seqfw.training.run import StoredRun

StrPath = str | PathLike[str]
Data = StrPath | Iterable[Any] | Any
"""A path or a pattern, or a list of those; a list of dicts or tuples; a DataFrame, an Arrow table or a data set."""


def build(
    spec: StrPath | Mapping[str, Any],
    *,
    train: Data = (),
    dev: Data = (),
    output: StrPath | None = None,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    plugins: Iterable[StrPath] = (),
    start_from: StrPath | None = None,
) -> Path:
    """Checks a spec (a recipe's name, a file or a table) and the data, and makes the run folder `output`.

    `overrides` maps dotted keys to values. `plugins` are local .py files. `start_from` is a trained run to go on
    from. Returns the folder, which by default is a new temporary one.
    """
    folder = _output(output, "run")
    build_and_describe(spec, train, dev, folder, overrides or {}, overwrite, plugins, start_from=start_from)
    return folder


def train(
    run: StrPath,
    *,
    overrides: Mapping[str, Any] | None = None,
    device: Device = "auto",
    threads: int | None = None,
    plugins: Iterable[StrPath] = (),
) -> dict[str, float | None]:
    """Trains a run, or resumes it, and returns its dev metrics. `overrides` may change `[train]` keys."""
    from seqfw.training.trainer import train_run

    with _working(plugins, device, threads) as (registry, chosen):
        return train_run(Path(run), overrides or {}, registry, chosen).manifest.metrics


def export(
    run: StrPath,
    output: StrPath | None = None,
    *,
    input: Literal["text", "codepoints"] = "text",
    int8: bool = False,
    dev: Data = (),
    exporter: str | Mapping[str, Any] = "onnx",
    plugins: Iterable[StrPath] = (),
) -> Path:
    """Writes a trained run as one ONNX file, checks it against the run, and returns its path.

    `dev` scores an int8 file, in place of the run's own dev data. `exporter` is a name, or a table of its options.
    """
    table = {"type": exporter} if isinstance(exporter, str) else dict(exporter)
    file = _output(output, "model.onnx")
    export_and_describe(Path(run), file, table | export_options(input, int8, "auto"), dev, plugins)
    return file


def import_model(
    checkpoint: StrPath,
    output: StrPath,
    *,
    recipe: StrPath | None = None,
    revision: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    int8: bool = False,
    dev: Data = (),
    overwrite: bool = False,
    plugins: Iterable[StrPath] = (),
) -> Path:
    """Makes a file of a pretrained model, if `output` ends in .onnx, or else a run. Returns its path.

    `checkpoint` is a Hugging Face name or a folder. It chooses the head, unless `recipe` does.
    `dev` scores an int8 file.
    """
    from seqfw.registry import Registry

    plugins = list(plugins)
    options = {
        "recipe": recipe,
        "revision": revision,
        "overrides": overrides or {},
        "int8": int8,
        "dev": dev,
        "overwrite": overwrite,
        "plugins": plugins,
    }
    hook = Registry(plugins).hook.seqfw_import_model
    if not hook(checkpoint=fspath(checkpoint), output=Path(output), options=options):
        raise SeqfwError(f"No installed plugin imports {checkpoint}.")
    return Path(output)


def load(
    path: StrPath, *, device: Device = "auto", threads: int | None = None, plugins: Iterable[StrPath] = ()
) -> Predictor:
    """Opens a run folder or an exported file. A file needs neither torch nor any plugin."""
    path = Path(path)
    if path.is_dir():
        return open_run(path, plugins, checked_device(device), threads)
    from seqfw.prediction.file import open_file

    return open_file(path, device, threads)


def evaluate(
    model: StrPath | Predictor,
    data: Data,
    *,
    overrides: Mapping[str, Any] | None = None,
    plugins: Iterable[StrPath] = (),
) -> dict[str, Any]:
    """The task's metrics on a labelled file, with tables of details. `overrides` may change `[data]` keys."""
    plugins = list(plugins)
    predictor = load(model, plugins=plugins) if isinstance(model, str | PathLike) else model
    return score(predictor, data, overrides or {}, plugins).json()


def distill(
    teacher: StrPath,
    *,
    unlabelled: Data,
    output: StrPath | None = None,
    student: StrPath | Mapping[str, Any] | None = None,
    train: Data = (),
    dev: Data = (),
    augment: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    device: Device = "auto",
    threads: int | None = None,
    plugins: Iterable[StrPath] = (),
) -> dict[str, Any]:
    """Trains the run `output` on the answers of a run or a file. Returns the two models' figures, side by side."""
    from seqfw.data.consulted import expecting
    from seqfw.data.fields import Field
    from seqfw.data.given import as_files
    from seqfw.spec.effects import reading_keys
    from seqfw.tasks.examples import task_of
    from seqfw.workflows import distill as workflow

    plugins, run = list(plugins), _output(output, "run")
    with _working(plugins, device, threads) as (registry, chosen), tempfile.TemporaryDirectory() as scratch:
        model = _load_on(teacher, chosen, device, threads, plugins)
        task = task_of(model.description, registry)
        texts = as_files(unlabelled, [Field(item.name) for item in model.description.inputs], Path(scratch))
        true, held = (as_files(data, task.fields, Path(scratch)) for data in (train, dev))
        request = workflow.Request(Path(teacher), texts, run, student, true, held, augment, overrides or {}, overwrite)
        with expecting(reading_keys(request.overrides, columns=False)):
            return workflow.distill(request, model, task, registry, chosen) | {"run": str(run)}


def tune(
    spec: StrPath | Mapping[str, Any],
    *,
    train: Data,
    output: StrPath | None = None,
    minutes: float = 5,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    device: Device = "auto",
    threads: int | None = None,
    plugins: Iterable[StrPath] = (),
) -> dict[str, Any]:
    """Chooses among the spec's `[tune]` values, and trains the run `output`. Returns the choice and the trials."""
    deadline = time.monotonic() + 60 * minutes
    from seqfw.data.consulted import expecting
    from seqfw.spec import load_spec
    from seqfw.spec.effects import check_effects, reading_keys
    from seqfw.system.files import check_writable
    from seqfw.training.building import check_output
    from seqfw.training.folder import RunFolder
    from seqfw.workflows import tune as workflow

    run, overrides = _output(output, "run"), overrides or {}
    with _working(plugins, device, threads) as (registry, chosen), RunFolder(run).receiving_rows() as derived:
        check_output(RunFolder(run), overwrite)
        check_writable(run)
        checked = load_spec(spec, overrides, registry)
        check_effects(checked, overrides, learns=True, has_dev=False, tunes=True)
        files = _files(train, checked, derived)
        with expecting(reading_keys(overrides)):
            return workflow.tune(spec, overrides, files, run, deadline, registry, chosen, overwrite) | {"run": str(run)}


def review(
    model: StrPath | Predictor,
    data: Data,
    *,
    overrides: Mapping[str, Any] | None = None,
    device: Device = "auto",
    threads: int | None = None,
    plugins: Iterable[StrPath] = (),
) -> list[dict[str, Any]]:
    """A file's rows: the labels most likely wrong first or, if it has no labels, the texts most worth labelling."""
    from seqfw.data.consulted import expecting
    from seqfw.data.given import as_files
    from seqfw.spec.effects import check_reading_only, reading_keys
    from seqfw.tasks.examples import task_of
    from seqfw.workflows import review as workflow

    plugins, overrides = list(plugins), overrides or {}
    check_reading_only(overrides)
    with _working(plugins, device, threads) as (registry, chosen), tempfile.TemporaryDirectory() as scratch:
        if isinstance(model, str | PathLike):
            model = _load_on(model, chosen, device, threads, plugins)
        task = task_of(model.description, registry)
        if len(files := as_files(data, task.fields, Path(scratch))) != 1:
            raise SeqfwError(f"review numbers the rows of one file, and {len(files)} were given.")
        with expecting(reading_keys(overrides, columns=False)):
            return workflow.review(model, task, files[0], overrides, registry, chosen)


# The commands use these too, for what they print.


def build_and_describe(
    spec: StrPath | Mapping[str, Any],
    train: Data,
    dev: Data,
    output: Path,
    overrides: Mapping[str, Any],
    overwrite: bool,
    plugins: Iterable[StrPath],
    threads: int | None = None,
    start_from: StrPath | None = None,
) -> Built:
    from seqfw.registry import Registry
    from seqfw.spec import load_spec

    registry = Registry(plugins)
    checked = load_spec(spec, overrides, registry)
    from seqfw.data.consulted import expecting
    from seqfw.spec.effects import check_effects, reading_keys
    from seqfw.training.building import build_run, check_output
    from seqfw.training.devices import default_threads, using_threads
    from seqfw.training.folder import RunFolder

    if start_from and Path(start_from).resolve() in (output.resolve(), *output.resolve().parents):
        raise SeqfwError(f"--from never changes {start_from}. Give the new run a folder of its own.")
    check_output(RunFolder(output), overwrite)  # before rows that are in memory are written there
    with using_threads(threads or default_threads()), RunFolder(output).receiving_rows() as derived:
        train_files, dev_files = (_files(data, checked, derived) for data in (train, dev))
        check_effects(checked, overrides, learns=bool(train_files), has_dev=bool(dev_files))
        with expecting(reading_keys(overrides) if train_files else ()):
            if start_from:
                from seqfw.workflows.continuing import build_from

                return build_from(Path(start_from), checked, train_files, dev_files, output, registry, overwrite)
            return build_run(checked, train_files, dev_files, output, registry, overwrite)


def export_options(form: str, int8: bool, device: Device) -> dict[str, Any]:
    """Those that differ from their defaults, so that an exporter need not have the others."""
    options = {"input": (form, "text"), "int8": (int8, False), "device": (device, "auto")}
    return {key: value for key, (value, default) in options.items() if value != default}


def export_and_describe(
    run: Path, output: Path, table: dict[str, Any], dev: Data, plugins: Iterable[StrPath], threads: int | None = None
) -> dict[str, Any]:
    from seqfw.interfaces.exporter import Exporter
    from seqfw.spec import resolve
    from seqfw.system.files import check_output
    from seqfw.training.devices import using_threads

    opened = open_run(run, plugins, "cpu", threads)
    opened.head.forget_examples()
    with using_threads(opened.threads), tempfile.TemporaryDirectory() as scratch:
        if files := _files(dev, opened.spec, Path(scratch)):
            table = table | {"dev": files}
        part = resolve("exporter", table, opened.registry)
        check_output(output, [run, *opened.registry.files, *getattr(part.options, "dev", files)])
        return part.create(Exporter).export(opened, output)


def open_run(path: Path, plugins: Iterable[StrPath], device: Device = "cpu", threads: int | None = None) -> StoredRun:
    from seqfw.registry import Registry
    from seqfw.training.devices import choose_device, default_threads
    from seqfw.training.run import open_whole

    run = open_whole(path, Registry(plugins), choose_device(device), threads or default_threads())
    run.require_trained()
    return run


def score(model: Predictor, data: Data, overrides: Mapping[str, Any], plugins: Iterable[StrPath]) -> Scores:
    task, examples = task_and_examples(model, data, overrides, plugins)
    scores = task.evaluate(model, examples)
    scores.warn()
    return scores


def task_and_examples(
    model: Predictor, data: Data, overrides: Mapping[str, Any], plugins: Iterable[StrPath]
) -> tuple[Task, list[Example]]:
    from seqfw.data.consulted import expecting
    from seqfw.data.given import as_files
    from seqfw.data.reading import read_examples
    from seqfw.registry import Registry
    from seqfw.spec import load_data_options
    from seqfw.spec.effects import check_reading_only, reading_keys
    from seqfw.tasks.examples import task_of
    from seqfw.tasks.task import fields_for

    registry, description = Registry(plugins), model.description
    task = task_of(model.description, registry)
    options = load_data_options(description.spec, overrides, task, registry)
    check_reading_only(overrides)
    fields = fields_for(task, description.inputs)
    with tempfile.TemporaryDirectory() as scratch, expecting(reading_keys(overrides)):
        return task, list(
            read_examples(as_files(data, fields, Path(scratch), options.encoding), fields, options, registry)
        )


@contextmanager
def _working(
    plugins: Iterable[StrPath], device: Device, threads: int | None
) -> Iterator[tuple[Registry, torch.device]]:
    from seqfw.registry import Registry
    from seqfw.training.devices import choose_device, default_threads, using_threads

    chosen = choose_device(checked_device(device))
    with using_threads(threads or default_threads()):
        yield Registry(plugins), chosen


def _load_on(
    path: StrPath, chosen: torch.device, device: Device, threads: int | None, plugins: Iterable[StrPath]
) -> Predictor:
    """Opens a model where training has already said that it runs."""
    return load(path, device="cpu" if chosen.type == "cpu" else device, threads=threads, plugins=plugins)


def _files(data: Data, spec: Spec, folder: Path) -> list[Path]:
    from seqfw.data.given import as_files

    return as_files(data, spec.task.fields, folder, spec.data.encoding)


def _output(path: StrPath | None, name: str) -> Path:
    return Path(tempfile.mkdtemp(prefix="seqfw-"), name) if path is None else Path(path)
