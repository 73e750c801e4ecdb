"""The files of a run."""

import dataclasses
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from seqfw.data.source import Example
from seqfw.data.stored import SUFFIX, write_examples
from seqfw.errors import SeqfwError
from seqfw.migrations.runs import migrate_evaluation, migrate_manifest
from seqfw.prediction.description import FORMAT
from seqfw.system import files, layout
from seqfw.system.strict_json import to_json
from seqfw.training import storage


@dataclass
class Manifest:
    spec: dict[str, Any]
    """The spec that the weights belong to. spec.toml is its copy for people."""
    plugins: list[dict[str, str]]
    """The kind, name, package and version of each component."""
    data: dict[str, list[dict[str, str]]]
    """The path and SHA-256 of the "train" and "dev" files, and of any that is "kept"."""
    status: Literal["built", "training", "trained"] = "built"
    metrics: dict[str, float | None] = field(default_factory=dict)
    measured_against: str = ""
    """What `metrics` were measured against: held-out rows, a dev file or a teacher."""
    held_out_used: bool = False
    """Whether the held-out examples were learnt too, after `metrics` were taken."""
    local_names: list[str] | None = field(default_factory=list)
    """The spec's strings that were paths, which a file must not hold. None, where that is not known."""
    inherited: bool = False
    """Whether the first weights were another run's."""
    weights_stored: bool = False
    """Whether training has stored weights yet."""
    examples: int = 0
    """How many it trains on. 0, where that is not known."""
    warnings: list[str] = field(default_factory=list)
    """Those of building and training, for the report."""
    format: int = FORMAT

    @property
    def has_learnt(self) -> bool:
        return self.status == "trained" or self.weights_stored


class RunFolder:
    """The run that answers for the folder `path`; or, with `place`, the one in that hidden folder of it."""

    def __init__(self, path: Path, place: str | None = None) -> None:
        self.path = path
        self.place = (layout.READY if (path / layout.READY).is_dir() else "") if place is None else place
        home = path / self.place
        self.manifest = home / layout.MANIFEST
        self.spec = home / "spec.toml"
        self.fitted = home / "fitted.safetensors"
        self.weights = home / "weights.safetensors"
        self.checkpoint = home / "checkpoint.safetensors"
        self.metrics = home / "metrics.jsonl"
        self.evaluation = home / "evaluation.json"
        self.samples = home / "samples.json"
        self.tuning = home / "tuning.json"
        self.cache = home / "cache" / "seqfw"
        """Removed whole, so it is a level below a name that a user might pick too."""
        self.data = path / layout.DERIVED
        """Examples that seqfw made, such as a teacher's answers. A run and its successor share the folder."""

    def contents(self) -> list[Path]:
        """The run's files, the manifest last."""
        return [self.path / self.place / name for name in layout.FILES]

    def latest(self) -> "RunFolder":
        """The run that `train` takes up: the successor, if there is one."""
        return RunFolder(self.path, layout.NEXT) if (self.path / layout.NEXT).is_dir() else self

    def version(self) -> tuple[object, ...]:
        """Changes when the run is replaced."""
        with suppress(OSError):
            stat = self.manifest.stat()
            return self.place, stat.st_ino, stat.st_mtime_ns
        return (self.place,)

    def read_manifest(self) -> Manifest:
        if not self.manifest.is_file():
            raise SeqfwError(f"{self.path} is not a run: it has no {self.manifest.name}. `seqfw build` makes one.")
        fields = read_json(self.manifest)
        try:
            if fields["format"] > FORMAT:
                raise SeqfwError(
                    f"{self.path} has format {fields['format']}, and this seqfw reads up to {FORMAT}. Upgrade seqfw."
                )
            return TypeAdapter(Manifest).validate_python(migrate_manifest(fields, self.data, self.metrics))
        except (KeyError, TypeError, ValidationError):
            raise SeqfwError(f"{self.manifest} is damaged, or {self.path} is not a run.") from None

    def read_evaluation(self) -> dict[str, Any]:
        return migrate_evaluation(read_json(self.evaluation)) if self.evaluation.exists() else {}

    def read_checkpoint(self) -> dict[str, Any] | None:
        remedy = "The best weights so far still predict and export. Delete the checkpoint to train on from those."
        return storage.load(self.checkpoint, remedy) if self.checkpoint.exists() else None

    def keep_examples(self, examples: Iterable[Example]) -> Path:
        """The file is named for its content, so that it never replaces what an earlier build learnt from."""
        with files.scratch_beside(self.data / "examples") as scratch:
            draft = write_examples(scratch.with_suffix(SUFFIX), examples)
            return draft.replace(self.data / f"{files.digest(draft)[:16]}{SUFFIX}")

    def write_manifest(self, manifest: Manifest) -> None:
        write_json(self.manifest, dataclasses.asdict(manifest))

    @contextmanager
    def receiving_rows(self) -> Iterator[Path]:
        """Yields `derived/`. If the block fails, the rows that it left there and no run learns from are removed."""
        before = set(self.data.glob("*"))
        try:
            yield self.data
        except BaseException:
            with suppress(SeqfwError, OSError):
                self._remove_unused(set(self.data.glob("*")) - before)
                self.data.rmdir()
            raise

    def _remove_unused(self, paths: Iterable[Path]) -> None:
        manifests = [folder.read_manifest() for folder in (self, self.latest()) if folder.manifest.exists()]
        items = [item for manifest in manifests for part in manifest.data.values() for item in part]
        used = {layout.data_path(self.path, item["path"]).resolve() for item in items}
        for path in paths:
            if layout.belongs_to_a_run(path) and path.resolve() not in used:
                path.unlink()

    def remove_leftovers(self) -> None:
        """Removes what seqfw wrote and no run here needs any more. The caller holds the lock."""
        if self.read_manifest().status == "trained":
            self.checkpoint.unlink(missing_ok=True)
            shutil.rmtree(self.cache, ignore_errors=True)
        self._remove_unused(list(self.data.glob("*")))
        for folder in (self.cache.parent, self.data):
            files.remove_dead_scratch(folder)
            with suppress(OSError):  # it is not empty, or not there
                folder.rmdir()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other writers out. The system frees the lock if the process is killed."""
        try:
            held = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout:
            raise SeqfwError(f"{self.path} is in use: another seqfw process is training it.") from None
        with held:
            yield


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise SeqfwError(f"{path} is damaged or missing: {error}.") from None


def read_jsonl(path: Path) -> list[Any]:
    """No lines, where there is no file."""
    try:
        return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []
    except ValueError as error:
        raise SeqfwError(f"{path} is damaged: {error}.") from None


def write_json(path: Path, content: Any) -> None:
    # A file name that is not UTF-8 holds surrogates, which become JSON's own escapes.
    files.write(path, to_json(content, indent=1).encode(errors="backslashreplace") + b"\n")
