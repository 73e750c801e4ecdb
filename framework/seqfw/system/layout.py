"""The names in a run folder. Whatever writes an output knows them, so as to keep off them."""

import re
from pathlib import Path

MANIFEST = "run.json"
FILES = (
    "spec.toml",
    "fitted.safetensors",
    "weights.safetensors",
    "checkpoint.safetensors",
    "metrics.jsonl",
    "evaluation.json",
    "samples.json",
    "tuning.json",
    MANIFEST,
)
DERIVED = "derived"
DERIVED_NAME = re.compile(r"(rows-|teacher-)[0-9a-f]{16}\.(csv|jsonl|rows)|[0-9a-f]{16}\.examples")
"""Of the files that seqfw writes there. Any other is the user's."""
NEXT = ".next"
"""The run that will replace this one, while it is trained."""
READY = ".ready"
"""That run once it has ended. It stands for the whole folder until its files have been copied up."""


def belongs_to_a_run(path: Path) -> bool:
    if path.parent.name == DERIVED:
        return bool(DERIVED_NAME.fullmatch(path.name))
    return path.name in FILES and (path.parent / MANIFEST).is_file() and (path.parent / "spec.toml").is_file()


def data_path(run: Path, recorded: str) -> Path:
    """Data inside a run moves with it. Format 2 recorded even that by its whole path."""
    path = Path(recorded)
    moved = run / DERIVED / path.name
    return moved if belongs_to_a_run(path) and moved.exists() else run / path
