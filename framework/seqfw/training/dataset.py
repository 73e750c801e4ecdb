"""Reads a run's training and dev files."""

from collections.abc import Sequence
from pathlib import Path

from seqfw import files
from seqfw.data.reading import read_examples
from seqfw.errors import SeqfwError
from seqfw.interfaces.head import Dataset
from seqfw.registry import Registry
from seqfw.spec import Spec
from seqfw.training.run import Run


def read_dataset(spec: Spec, train: Sequence[Path], dev: Sequence[Path], registry: Registry, cache: Path) -> Dataset:
    head = spec.head.cls
    if not train:
        return Dataset(cache=cache)
    examples = read_examples(train, head.fields, spec.data, registry)
    if not dev:
        kept, held = head.split(examples, spec.data, spec.train.seed)
        return Dataset(kept, held, held_out=True, cache=cache)
    whole, _ = head.split(examples, spec.data.model_copy(update={"dev_share": 0}), spec.train.seed)
    return Dataset(whole, list(read_examples(dev, head.fields, spec.data, registry)), cache=cache)


def dataset_of(run: Run) -> Dataset:
    """The data that a run was built on, if its files are still as they were."""
    train, dev = (unchanged(run.manifest.data[part]) for part in ("train", "dev"))
    return read_dataset(run.spec, train, dev, run.registry, run.folder.cache)


def fingerprints(paths: Sequence[Path]) -> list[dict[str, str]]:
    for path in paths:
        if str(path) == "-":
            raise SeqfwError("Training reads its data more than once, so standard input will not do. Give a file.")
        if not path.is_file():
            cause = "is a folder" if path.is_dir() else "is not a regular file" if path.exists() else "does not exist"
            raise SeqfwError(f"{path} {cause}. Give the path of a data file.")
    return [{"path": str(path.absolute()), "sha256": files.digest(path)} for path in paths]


def unchanged(recorded: list[dict[str, str]]) -> list[Path]:
    """The paths of `fingerprints`, if the files are still as they were."""
    paths = [Path(item["path"]) for item in recorded]
    for path, item in zip(paths, recorded, strict=True):
        if not path.is_file() or files.digest(path) != item["sha256"]:
            happened = "has changed" if path.is_file() else "has gone"
            raise SeqfwError(f"{path} {happened} since the run was built. Restore it, or build the run again.")
    return paths
