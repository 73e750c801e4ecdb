"""What a model is asked: one row of the data that `predict` is given."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass
class Query:
    """A reader's subclass may add to the answer, and lay it out in rows of its own."""

    inputs: Any
    """The model's inputs, by name."""
    place: str
    """For messages."""
    cells: Mapping[str, Any]
    """All that the data has in that row."""
    line: int | str | None = None
    is_blank: bool = False
    """A table's row of empty cells. Only `predict -o` answers it, so that the rows stay in line."""

    def complete(self, answer: dict[str, Any]) -> dict[str, Any]:
        """The model's answer, with what only the data can tell."""
        return answer

    def rows(self, answer: dict[str, Any]) -> Iterator[tuple[Mapping[str, Any], dict[str, Any]]]:
        """For each row that `predict -o` writes of a completed answer: its own cells, and its part of the answer."""
        yield self.cells, answer

    def preview(self, steps: int) -> dict[str, Any]:
        """What only the data can tell the server's page about a series, of which it draws the last `steps` rows: their
        `dates`, and the `units` of its columns."""
        return {}
