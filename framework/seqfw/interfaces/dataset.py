"""The examples that a head is built on and learns from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seqfw.data.source import Example


@dataclass(frozen=True)
class Column:
    """Some fields of some examples, which can be read more than once."""

    examples: Iterable[Example]
    fields: tuple[str, ...]

    def __iter__(self) -> Iterator[Any]:
        return (example[name] for example in self.examples for name in self.fields)


@dataclass(frozen=True)
class Dataset:
    """A run's examples. Both parts are empty when a stored run is opened."""

    train: Iterable[Example] = ()
    dev: Sequence[Example] = ()
    held_out: bool = False
    """The dev examples were taken from the training file."""
    cache: Path | None = None
    """A folder for large arrays. It lasts from `build` until training has ended."""
    optional: Mapping[str, bool] = field(default_factory=dict)
    """Whether the examples have each optional input's field. With no data, it holds those that the spec settles."""

    def column(self, *fields: str) -> Column:
        return Column(self.train, fields)
