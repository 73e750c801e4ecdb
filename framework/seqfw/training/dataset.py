"""Reads a run's training and dev files."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial
from pathlib import Path

from seqfw.data.examples import hold
from seqfw.data.fields import Field, settle
from seqfw.data.reading import FileExamples, named_in, read_examples
from seqfw.data.source import Example
from seqfw.data.splits import grouped_split
from seqfw.errors import SeqfwError
from seqfw.interfaces.dataset import Dataset
from seqfw.layers.normal_form import normalizer
from seqfw.registry import Registry
from seqfw.spec import Spec
from seqfw.system import files, layout
from seqfw.tasks.origins import unlearnt


def read_dataset(
    spec: Spec,
    fields: Sequence[Field],
    train: Sequence[Path],
    dev: Sequence[Path],
    registry: Registry,
    cache: Path,
    normalized: bool,
    readings: list[FileExamples] | None = None,
) -> Dataset:
    """`readings` gains what reads the training files, and what reads the dev files."""
    task, seed = spec.task, spec.train.seed
    if not train:
        return Dataset(cache=cache, optional=named_in(spec.data))
    present = _optional_inputs(spec, fields, train, registry)
    fields = settle(fields, present)
    labels: set[str] = set()

    def read(paths: Sequence[Path]) -> Collection[Example]:
        found = read_examples(paths, fields, spec.data, registry, _limits(spec, fields), labels)
        if readings is not None:
            readings.append(found)
        examples: Iterable[Example] = found
        if normalized:
            examples = map(partial(task.in_normal_form, normalize=normalizer(task.verbatim)), examples)
        return hold(examples)

    if not dev:
        kept, held = task.split(read(train), spec.data, seed)
        if not held and spec.head.cls.needs_dev(spec.head.options):
            kept, held = grouped_split(kept, spec.data, seed, task.group, task.stratum, for_score=False)
        return Dataset(kept, held, held_out=True, cache=cache, optional=present)
    whole, _ = task.split(read(train), spec.data.model_copy(update={"dev_share": 0}), seed)
    return Dataset(whole, unlearnt(task, list(read(dev)), whole), cache=cache, optional=present)


def _limits(spec: Spec, fields: Sequence[Field]) -> dict[str, int]:
    """For each text that is an input. A head with no target learns from running text, which it cuts up itself."""
    inputs = [field.name for field in fields if field.kind == "text" and field.name in spec.task.inputs.values()]
    limit = spec.data.max_characters or spec.task.max_characters
    return dict.fromkeys(inputs, limit) if len(fields) > len(inputs) else {}


def read_training_examples(
    spec: Spec, train: Sequence[Path], registry: Registry, labels: Collection[str] = ()
) -> list[Example]:
    """All of them, with none held out. `labels` are those of a run that they continue."""
    _check_files(train)
    fields = settle(spec.task.fields, _optional_inputs(spec, spec.task.fields, train, registry))
    return list(read_examples(train, fields, spec.data, registry, labels={*labels}))


def _optional_inputs(spec: Spec, fields: Sequence[Field], train: Sequence[Path], registry: Registry) -> dict[str, bool]:
    """The first training example says which of them the data has."""
    optional = [field.name for field in fields if field.optional and field.name in spec.task.inputs.values()]
    first = next(iter(read_examples(train, fields, spec.data, registry))) if optional else {}
    return {name: name in first for name in optional}


def _check_files(paths: Sequence[Path]) -> None:
    for path in paths:
        if str(path) == "-":
            raise SeqfwError("Training reads its data more than once, so standard input will not do. Give a file.")
        if not (path.is_file() or path.is_dir()):
            cause = "is not a regular file" if path.exists() else "does not exist"
            raise SeqfwError(f"{path} {cause}. Give the path of a data file.")


def fingerprints(paths: Sequence[Path], run: Path) -> list[dict[str, str]]:
    """A file inside the run is recorded from there, so that the two can be moved together."""
    _check_files(paths)

    def recorded(path: Path) -> str:
        real, home = path.parent.resolve() / path.name, run.resolve()
        return real.relative_to(home).as_posix() if real.is_relative_to(home) else str(path.absolute())

    return [{"path": recorded(path), "sha256": files.digest(path)} for path in paths]


def unchanged(recorded: list[dict[str, str]], run: Path) -> list[Path]:
    """The paths of `fingerprints`, if the files are still as they were."""
    paths = [layout.data_path(run, item["path"]) for item in recorded]
    for path, item in zip(paths, recorded, strict=True):
        if not path.exists() or files.digest(path) != item["sha256"]:
            happened = "has changed" if path.exists() else "has gone"
            raise SeqfwError(f"{path} {happened} since the run was built. Restore it, or build the run again.")
    return paths
