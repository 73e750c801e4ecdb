"""What a model says about itself: enough to feed it and to shape its answers with no plugin installed."""

from dataclasses import dataclass, field
from typing import Any, Literal

FORMAT = 1
"""The version of run folders and exported files. A newer one is refused."""

AnswerKind = Literal["label", "tags", "pieces", "span", "vector", "series", "raw"]


@dataclass(frozen=True)
class Input:
    """A text; or, with `columns`, a series of at least `steps` rows."""

    name: str
    columns: tuple[str, ...] = ()
    steps: int = 0

    def typed(self, argument: str) -> Any:
        """The value that a command's argument gives. A series is its numbers, row by row."""
        if not (width := len(self.columns)):
            return argument
        cells = argument.replace(",", " ").split()
        return [cells[start : start + width] for start in range(0, len(cells), width)]


@dataclass(frozen=True)
class Description:
    head: str
    answer: AnswerKind
    inputs: tuple[Input, ...]
    max_characters: int
    settings: dict[str, int | float] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    strings: dict[str, list[str]] = field(default_factory=dict)
    """The strings that an output's indexes stand for, where the model does not look them up itself."""
    spec: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    format: int = FORMAT
