"""Builds, opens and exports a run. These return more than the functions of `seqfw`, for the commands to print."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from seqfw.data.consulted import expecting
from seqfw.data.fields import Field
from seqfw.data.given import as_files
from seqfw.errors import SeqfwError
from seqfw.interfaces.exporter import Exporter
from seqfw.registry import Registry
from seqfw.spec import Spec, resolve
from seqfw.spec.effects import check_effects, reading_keys
from seqfw.system import files
from seqfw.system.hardware import Device, checked_device
from seqfw.training.building import Built, build_run, check_output
from seqfw.training.devices import choose_device, default_threads, using_threads
from seqfw.training.folder import RunFolder
from seqfw.training.run import StoredRun, open_whole
from seqfw.verification.faults import check_cells
from seqfw.workflows.continuing import build_from
from seqfw.workflows.trimming import trim_run

Plugins = Iterable[str | PathLike[str]]


def build(
    spec: Spec, overrides: Mapping[str, Any], train: Any, dev: Any, output: Path, overwrite: bool, earlier: Path | None
) -> Built:
    """`overrides` are those that `spec` was loaded with. `earlier` is a run to go on from."""
    if earlier and output.resolve().is_relative_to(earlier.resolve()):
        raise SeqfwError(f"--from never changes {earlier}. Give the new run a folder of its own.")
    folder, registry = RunFolder(output), spec.head.registry
    check_output(folder, overwrite)  # before rows that are in memory are written there
    with folder.receiving_rows() as derived:
        train_files, dev_files = (
            as_files(data, spec.task.fields, derived, spec.data.encoding) for data in (train, dev)
        )
        check_effects(spec, overrides, learns=bool(train_files), has_dev=bool(dev_files))
        with expecting(reading_keys(overrides) if train_files else ()):
            if earlier:
                return build_from(earlier, spec, train_files, dev_files, output, registry, overwrite)
            return build_run(spec, train_files, dev_files, output, registry, overwrite)


def open_run(path: Path, plugins: Plugins, device: Device = "cpu", threads: int | None = None) -> StoredRun:
    run = open_whole(path, Registry(plugins), choose_device(device), threads or default_threads())
    run.require_trained()
    return run


def exporter_options(form: str, int8: bool, device: Device = "auto") -> dict[str, Any]:
    """Those that differ from their defaults, so that an exporter need not have the others."""
    options = {"input": (form, "text"), "int8": (int8, False), "device": (device, "auto")}
    return {key: value for key, (value, default) in options.items() if value != default}


def export(
    path: Path,
    output: Path,
    exporter: dict[str, Any],
    dev: Any,
    plugins: Plugins,
    threads: int | None = None,
    trim_to: Any = (),
) -> dict[str, Any]:
    """`exporter` is its table. `trim_to` has texts, to trim the vocabulary to. Returns facts about the file."""
    plugins = list(plugins)

    def opened() -> StoredRun:
        run = open_run(path, plugins, "cpu", threads)
        run.head.forget_examples()
        return run

    run = opened()
    with using_threads(run.threads), tempfile.TemporaryDirectory() as scratch:
        dev_files = as_files(dev, run.spec.task.fields, Path(scratch), run.spec.data.encoding)
        texts = as_files(trim_to, [Field(item.name) for item in run.description.inputs], Path(scratch))
        if dev_files and (exporter.get("int8") or not texts):
            exporter = exporter | {"dev": dev_files}
        part = resolve("exporter", exporter, run.registry)
        files.check_output(output, [path, *run.registry.files, *texts, *dev_files, *getattr(part.options, "dev", ())])
        check_cells(run.head)
        trimmed = trim_run(run, opened, texts, dev_files) if texts else {}
        return part.create(Exporter).export(run, output) | trimmed


@contextmanager
def working(plugins: Plugins, device: Device, threads: int | None) -> Iterator[tuple[Registry, torch.device]]:
    """Sets PyTorch's threads, and yields the registry and the device to train on."""
    chosen = choose_device(checked_device(device))
    with using_threads(threads or default_threads()):
        yield Registry(plugins), chosen
