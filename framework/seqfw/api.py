"""The functions of `seqfw`. Each imports what it needs when it is called, so that `import seqfw` needs no torch."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from seqfw.errors import SeqfwError
from seqfw.system.hardware import Device, checked_device

if TYPE_CHECKING:
    import torch

    from seqfw.prediction.predictor import Predictor
    from seqfw.training.building import Built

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
    from seqfw.workflows.runs import working

    with working(plugins, device, threads) as (registry, chosen):
        return train_run(Path(run), overrides or {}, registry, chosen).manifest.metrics


def export(
    run: StrPath,
    output: StrPath | None = None,
    *,
    input: Literal["text", "codepoints"] = "text",
    int8: bool = False,
    trim_vocabulary: Data = (),
    dev: Data = (),
    exporter: str | Mapping[str, Any] = "onnx",
    plugins: Iterable[StrPath] = (),
) -> Path:
    """Writes a trained run as one ONNX file, checks it against the run, and returns its path.

    `trim_vocabulary` has texts: only those of a checkpoint's pieces are kept that texts like them need. `dev` scores an
    int8 or trimmed file, in place of the run's own dev data. `exporter` is a name, or a table of its options.
    """
    from seqfw.workflows import runs

    table = {"type": exporter} if isinstance(exporter, str) else dict(exporter)
    file = _output(output, "model.onnx")
    runs.export(Path(run), file, table | runs.exporter_options(input, int8), dev, plugins, None, trim_vocabulary)
    return file


def import_model(
    checkpoint: StrPath,
    output: StrPath,
    *,
    recipe: StrPath | None = None,
    revision: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    int8: bool = False,
    trim_vocabulary: Data = (),
    dev: Data = (),
    overwrite: bool = False,
    threads: int | None = None,
    plugins: Iterable[StrPath] = (),
) -> Path:
    """Makes a file of a pretrained model, if `output` ends in .onnx, or else a run. Returns its path.

    `checkpoint` is a Hugging Face name or a folder. It chooses the head, unless `recipe` does.
    `trim_vocabulary` and `dev` are as in `export`.
    """
    from seqfw.registry import Registry
    from seqfw.training.devices import using_threads

    plugins = list(plugins)
    options = {
        "recipe": recipe,
        "revision": revision,
        "overrides": overrides or {},
        "int8": int8,
        "trim_vocabulary": trim_vocabulary,
        "dev": dev,
        "overwrite": overwrite,
        "plugins": plugins,
    }
    hook = Registry(plugins).hook.seqfw_import_model
    with using_threads(threads):
        imported = hook(checkpoint=fspath(checkpoint), output=Path(output), options=options)
    if not imported:
        raise SeqfwError(f"No installed plugin imports {checkpoint}.")
    return Path(output)


def load(
    path: StrPath, *, device: Device = "auto", threads: int | None = None, plugins: Iterable[StrPath] = ()
) -> Predictor:
    """Opens a run folder or an exported file. A file needs neither torch nor any plugin."""
    path = Path(path)
    if path.is_dir():
        from seqfw.workflows.runs import open_run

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
    from seqfw.workflows.scoring import score

    plugins = list(plugins)
    predictor = load(model, plugins=plugins) if isinstance(model, str | PathLike) else model
    return score(predictor, data, overrides or {}, plugins).json()


def distill(
    teacher: StrPath,
    *,
    unlabelled: Data = (),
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
    from seqfw.workflows.runs import working

    plugins, run = list(plugins), _output(output, "run")
    with working(plugins, device, threads) as (registry, chosen), tempfile.TemporaryDirectory() as scratch:
        model = _load_on(teacher, chosen, device, threads, plugins)
        task = task_of(model.description, registry)
        texts = as_files(unlabelled, [Field(item.name) for item in model.description.inputs], Path(scratch))
        true, held = (as_files(data, task.fields, Path(scratch)) for data in (train, dev))
        request = workflow.Request(Path(teacher), texts, run, student, true, held, augment, overrides or {}, overwrite)
        with expecting(reading_keys(request.overrides)):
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
    from seqfw.workflows import tune as workflow
    from seqfw.workflows.runs import working

    run = _output(output, "run")
    with working(plugins, device, threads) as (registry, chosen):
        result = workflow.tune(spec, overrides or {}, train, run, deadline, registry, chosen, overwrite)
    return result | {"run": str(run)}


def review(
    model: StrPath | Predictor,
    data: Data,
    *,
    output: StrPath | None = None,
    count: int | None = None,
    marks: bool = False,
    overrides: Mapping[str, Any] | None = None,
    device: Device = "auto",
    threads: int | None = None,
    plugins: Iterable[StrPath] = (),
) -> list[dict[str, Any]]:
    """A file's rows: the labels most likely wrong first or, if it has no labels, the texts most worth labelling.

    With `marks`, spans are typed into their texts. `output` gets the rows in that form, to correct and to train on.
    """
    from seqfw.data.consulted import expecting
    from seqfw.data.given import as_files
    from seqfw.prediction.outputs import check_table, write_answers
    from seqfw.spec.effects import check_reading_only, reading_keys
    from seqfw.tasks.examples import task_of
    from seqfw.workflows import review as workflow
    from seqfw.workflows.runs import working

    plugins, overrides = list(plugins), overrides or {}
    check_reading_only(overrides)
    with working(plugins, device, threads) as (registry, chosen), tempfile.TemporaryDirectory() as scratch:
        inputs = [*plugins]
        if isinstance(model, str | PathLike):
            inputs.append(model)
            model = _load_on(model, chosen, device, threads, plugins)
        task = task_of(model.description, registry)
        if len(files := as_files(data, task.fields, Path(scratch))) != 1:
            raise SeqfwError(f"review numbers the rows of one file, and {len(files)} were given.")
        if output:
            check_table(Path(output), [*map(Path, inputs), *files], model.description)
        form: workflow.Form = "examples" if output else "marks" if marks else "values"
        with expecting(reading_keys(overrides)):
            rows = workflow.review(model, task, files[0], overrides, registry, chosen, form)[:count]
    if output:
        write_answers(Path(output), ((row, {}) for row in rows))
    return rows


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
    """As `build`, with what the commands print."""
    from seqfw.registry import Registry
    from seqfw.spec import load_spec

    checked = load_spec(spec, overrides, Registry(plugins))  # a misspelt recipe is refused before torch is imported
    from seqfw.training.devices import default_threads, using_threads
    from seqfw.workflows import runs

    with using_threads(threads or default_threads()):
        return runs.build(checked, overrides, train, dev, output, overwrite, Path(start_from) if start_from else None)


def _load_on(
    path: StrPath, chosen: torch.device, device: Device, threads: int | None, plugins: Iterable[StrPath]
) -> Predictor:
    """Opens a model where training has already said that it runs."""
    return load(path, device="cpu" if chosen.type == "cpu" else device, threads=threads, plugins=plugins)


def _output(path: StrPath | None, name: str) -> Path:
    return Path(tempfile.mkdtemp(prefix="seqfw-"), name) if path is None else Path(path)
