"""The files of a run."""

import dataclasses
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from seqfw.compat.formats import upgrade_manifest
from seqfw.data.source import Example
from seqfw.data.stored import SUFFIX, write_examples
from seqfw.errors import SeqfwError
from seqfw.system import files
from seqfw.tasks.description import FORMAT


@dataclass
class Manifest:
    spec: dict[str, Any]
    """The spec that the weights belong to. spec.toml is its copy for people."""
    plugins: list[dict[str, str]]
    """The kind, name, package and version of each component."""
    data: dict[str, list[dict[str, str]]]
    """The path and SHA-256 of the "train" and "dev" files."""
    status: Literal["built", "training", "trained"] = "built"
    metrics: dict[str, float] = field(default_factory=dict)
    held_out_used: bool = False
    """Whether the held-out examples were learnt too, after `metrics` were taken."""
    local_names: list[str] | None = field(default_factory=list)
    """The spec's strings that were paths, which a file must not hold. None, where that is not known."""
    inherited: bool = False
    """Whether the first weights were another run's."""
    format: int = FORMAT


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = path / "run.json"
        self.spec = path / "spec.toml"
        self.fitted = path / "fitted.safetensors"
        self.weights = path / "weights.safetensors"
        self.checkpoint = path / "checkpoint.safetensors"
        self.metrics = path / "metrics.jsonl"
        self.evaluation = path / "evaluation.json"
        self.samples = path / "samples.json"
        self.cache = path / "cache"
        self.tuning = path / "tuning.json"
        self.data = path / "derived"
        """Examples that seqfw made, such as a teacher's answers. They outlast a new build."""

    def contents(self) -> list[Path]:
        """Everything that belongs to the run, the manifest first."""
        return [path for name, path in vars(self).items() if name not in ("path", "data")]

    def read_manifest(self) -> Manifest:
        if not self.manifest.is_file():
            raise SeqfwError(f"{self.path} is not a run: it has no {self.manifest.name}. `seqfw build` makes one.")
        fields = read_json(self.manifest)
        try:
            if fields["format"] > FORMAT:
                raise SeqfwError(
                    f"{self.path} has format {fields['format']}, and this seqfw reads up to {FORMAT}. Upgrade seqfw."
                )
            return TypeAdapter(Manifest).validate_python(upgrade_manifest(fields))
        except (KeyError, TypeError, ValidationError):
            raise SeqfwError(f"{self.manifest} is damaged, or {self.path} is not a run.") from None

    def keep_examples(self, examples: Iterable[Example]) -> Path:
        """The file is named for its content, so that it never replaces what an earlier build learnt from."""
        draft = write_examples(self.data / f"new{SUFFIX}", examples)
        return draft.replace(draft.with_stem(files.digest(draft)[:16]))

    def write_manifest(self, manifest: Manifest) -> None:
        write_json(self.manifest, dataclasses.asdict(manifest) | {"format": FORMAT})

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
    files.write(path, json.dumps(content, indent=1, ensure_ascii=False).encode(errors="backslashreplace") + b"\n")
