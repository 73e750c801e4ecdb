"""The verbs. Each imports what it needs when it is called, so that `import seqfw` stays free of torch."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from seqfw.errors import SeqfwError, suggest
from seqfw.system.hardware import Device

if TYPE_CHECKING:
    import torch

    from seqfw.data.source import Example
    from seqfw.registry import Registry
    from seqfw.tasks.predictor import Predictor
    from seqfw.tasks.scores import Scores
    from seqfw.tasks.task import Task
    from seqfw.training.building import Built
    from seqfw.training.run import StoredRun

StrPath = str | PathLike[str]
Files = StrPath | Sequence[StrPath]


def build(
    spec: StrPath | Mapping[str, Any],
    *,
    train: Files = (),
    dev: Files = (),
    output: StrPath,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    plugins: Iterable[StrPath] = (),
    start_from: StrPath | None = None,
) -> Path:
    """Checks a spec (a recipe's name, a file or a table) and the data, and makes the run folder `output`.

    `overrides` maps dotted keys to values. `plugins` are local .py files. `start_from` is a trained run to go on
    from. Returns the folder.
    """
    build_and_describe(spec, train, dev, Path(output), overrides or {}, overwrite, plugins, start_from=start_from)
    return Path(output)


def train(
    run: StrPath,
    *,
    overrides: Mapping[str, Any] | None = None,
    device: Device = "auto",
    threads: int | None = None,
    plugins: Iterable[StrPath] = (),
) -> dict[str, float]:
    """Trains a run, or resumes it, and returns its dev metrics. `overrides` may change `[train]` keys."""
    from seqfw.training.trainer import train_run

    with _working(plugins, device, threads) as (registry, chosen):
        return train_run(Path(run), overrides or {}, registry, chosen).manifest.metrics


def export(
    run: StrPath,
    output: StrPath,
    *,
    input: Literal["text", "codepoints"] = "text",
    int8: bool = False,
    dev: Files = (),
    exporter: str | Mapping[str, Any] = "onnx",
    plugins: Iterable[StrPath] = (),
) -> Path:
    """Writes a trained run as one ONNX file, checks it against the run, and returns its path.

    `dev` scores an int8 file, in place of the run's own dev data. `exporter` is a name, or a table of its options.
    """
    table = {"type": exporter} if isinstance(exporter, str) else dict(exporter)
    table |= export_options(input, int8, _paths(dev), "auto")
    export_and_describe(Path(run), Path(output), table, plugins)
    return Path(output)


def import_model(
    checkpoint: StrPath,
    output: StrPath,
    *,
    recipe: StrPath | None = None,
    revision: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    int8: bool = False,
    overwrite: bool = False,
    plugins: Iterable[StrPath] = (),
) -> Path:
    """Makes a file of a pretrained model, if `output` ends in .onnx, or else a run. Returns its path.

    `checkpoint` is a Hugging Face name or a folder. It chooses the head, unless `recipe` does.
    """
    from seqfw.registry import Registry

    plugins = list(plugins)
    verb = Registry(plugins).find("verb", "import_model").load()
    options = {"recipe": recipe, "revision": revision, "int8": int8, "overwrite": overwrite, "plugins": plugins}
    verb(fspath(checkpoint), Path(output), overrides=overrides or {}, **options)
    return Path(output)


def load(
    path: StrPath, *, device: Device = "auto", threads: int | None = None, plugins: Iterable[StrPath] = ()
) -> Predictor:
    """Opens a run folder or an exported file. A file needs neither torch nor any plugin."""
    path = Path(path)
    if path.is_dir():
        return open_run(path, plugins, _checked(device), threads)
    if not path.exists():
        raise SeqfwError(f"{path} does not exist. Give a run folder or an .onnx file.")
    from seqfw.runtime.file import OnnxModel

    return OnnxModel(path, _checked(device), threads)


def evaluate(
    model: StrPath | Predictor,
    data: Files,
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
    unlabelled: Files,
    output: StrPath,
    student: StrPath | Mapping[str, Any] | None = None,
    train: Files = (),
    dev: Files = (),
    augment: int = 0,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    device: Device = "auto",
    threads: int | None = None,
    plugins: Iterable[StrPath] = (),
) -> dict[str, Any]:
    """Trains the run `output` on the answers of a run or a file. Returns the two models' figures, side by side."""
    from seqfw.workflows import distill as workflow

    files = _paths(unlabelled), Path(output), student, _paths(train), _paths(dev)
    lesson = workflow.Lesson(Path(teacher), *files, augment, overrides or {}, overwrite)
    plugins = list(plugins)
    with _working(plugins, device, threads) as (registry, chosen):
        model = _load_on(teacher, chosen, device, threads, plugins)
        return workflow.distill(lesson, model, task_of(model, registry), registry, chosen)


def tune(
    spec: StrPath | Mapping[str, Any],
    *,
    train: Files,
    output: StrPath,
    minutes: float = 5,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    device: Device = "auto",
    threads: int | None = None,
    plugins: Iterable[StrPath] = (),
) -> dict[str, Any]:
    """Chooses among the spec's `[tune]` values, and trains the run `output`. Returns the choice and the trials."""
    deadline = time.monotonic() + 60 * minutes
    from seqfw.workflows import tune as workflow

    with _working(plugins, device, threads) as (registry, chosen):
        return workflow.tune(spec, overrides or {}, _paths(train), Path(output), deadline, registry, chosen, overwrite)


def review(
    model: StrPath | Predictor,
    data: StrPath,
    *,
    overrides: Mapping[str, Any] | None = None,
    device: Device = "auto",
    threads: int | None = None,
    plugins: Iterable[StrPath] = (),
) -> list[dict[str, Any]]:
    """A file's rows: the labels most likely wrong first or, if it has no labels, the texts most worth labelling."""
    from seqfw.workflows import review as workflow

    plugins = list(plugins)
    with _working(plugins, device, threads) as (registry, chosen):
        if isinstance(model, str | PathLike):
            model = _load_on(model, chosen, device, threads, plugins)
        return workflow.review(model, task_of(model, registry), Path(data), overrides or {}, registry, chosen)


# The commands use these too, for what they print.


def build_and_describe(
    spec: StrPath | Mapping[str, Any],
    train: Files,
    dev: Files,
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
    from seqfw.training.building import build_run
    from seqfw.training.devices import default_threads, using_threads

    with using_threads(threads or default_threads()):
        if start_from:
            from seqfw.workflows.continuing import build_from

            return build_from(Path(start_from), checked, _paths(train), _paths(dev), output, registry, overwrite)
        return build_run(checked, _paths(train), _paths(dev), output, registry, overwrite)


def export_options(form: str, int8: bool, dev: list[Path], device: Device) -> dict[str, Any]:
    """Those that differ from their defaults, so that an exporter need not have the others."""
    options = {"input": (form, "text"), "int8": (int8, False), "dev": (dev, []), "device": (device, "auto")}
    return {key: value for key, (value, default) in options.items() if value != default}


def export_and_describe(
    run: Path, output: Path, table: dict[str, Any], plugins: Iterable[StrPath], threads: int | None = None
) -> dict[str, Any]:
    from seqfw.interfaces.exporter import Exporter
    from seqfw.spec import resolve
    from seqfw.training.devices import using_threads

    if output.is_dir():
        raise SeqfwError(f"{output} is a folder. Give the name of the file to write, such as model.onnx.")
    opened = open_run(run, plugins, "cpu", threads)
    opened.protect(output)
    with using_threads(opened.threads):
        return resolve("exporter", table, opened.registry).create(Exporter).export(opened, output)


def open_run(path: Path, plugins: Iterable[StrPath], device: Device = "cpu", threads: int | None = None) -> StoredRun:
    from seqfw.registry import Registry
    from seqfw.training.devices import choose_device, default_threads
    from seqfw.training.run import StoredRun

    run = StoredRun(path, Registry(plugins), choose_device(device), threads or default_threads())
    run.require_trained()
    return run


def score(model: Predictor, data: Files, overrides: Mapping[str, Any], plugins: Iterable[StrPath]) -> Scores:
    task, examples = task_and_examples(model, data, overrides, plugins)
    scores = task.evaluate(model, examples)
    scores.warn()
    return scores


def task_and_examples(
    model: Predictor, data: Files, overrides: Mapping[str, Any], plugins: Iterable[StrPath]
) -> tuple[Task, list[Example]]:
    from seqfw.data.reading import read_examples
    from seqfw.registry import Registry
    from seqfw.spec import load_data_options
    from seqfw.tasks.task import fields_for

    registry, description = Registry(plugins), model.description
    task = task_of(model, registry)
    options = load_data_options(description.spec, overrides, task, registry)
    return task, list(read_examples(_paths(data), fields_for(task, description.inputs), options, registry))


def task_of(model: Predictor, registry: Registry) -> Task:
    """That of the head that made the model, whatever has taken its name since."""
    name, package = model.description.head, model.description.package
    pinned = registry.pinned([{"kind": "head", "name": name, "package": package}])
    if not pinned.claims("head", name):
        raise SeqfwError(
            f"This needs the head '{name}' of {package or 'the plugin that made the model'}, which is not loaded. "
            "Install it, or pass --plugin."
        )
    task: Task = pinned.find("head", name).load_task()
    return task


@contextmanager
def _working(
    plugins: Iterable[StrPath], device: Device, threads: int | None
) -> Iterator[tuple[Registry, torch.device]]:
    from seqfw.registry import Registry
    from seqfw.training.devices import choose_device, default_threads, using_threads

    chosen = choose_device(_checked(device))
    with using_threads(threads or default_threads()):
        yield Registry(plugins), chosen


def _load_on(
    path: StrPath, chosen: torch.device, device: Device, threads: int | None, plugins: Iterable[StrPath]
) -> Predictor:
    """Opens a model where training has already said that it runs."""
    return load(path, device="cpu" if chosen.type == "cpu" else device, threads=threads, plugins=plugins)


def _paths(files: Files) -> list[Path]:
    return [Path(files)] if isinstance(files, str | PathLike) else [Path(file) for file in files]


def _checked(device: Device) -> Device:
    if device not in get_args(Device):
        raise SeqfwError(f"There is no device '{device}'. {suggest(device, get_args(Device))}")
    return device
