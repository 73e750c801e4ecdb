"""The named, typed parts of an example."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from seqfw.errors import SeqfwError, suggest

FieldKind = Literal["text", "label", "labels", "number", "spans", "series"]
KINDS: tuple[FieldKind, ...] = get_args(FieldKind)


@dataclass(frozen=True)
class Field:
    """`name` is the example's key, the column that holds it, and the key of `[data]` that names another column."""

    name: str
    kind: FieldKind = "text"
    """A `text` or a `label` is a string, `labels` a list of strings and a `number` a float. `spans` are a list of
    places in a text, and a `series` is an array [rows, columns]."""
    optional: bool = False
    """It is read where the data has it."""
    gaps: bool = False
    """A series may have NaN for an empty cell or a skipped date. Otherwise those are refused, or noted."""
    caption: str = ""
    """What the server's page calls the input that it fills. By default, the input's name."""

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise SeqfwError(f"The field '{self.name}' has no kind '{self.kind}'. {suggest(self.kind, KINDS)}")


def kind_named(name: str) -> FieldKind:
    """A field that was not declared is of the kind that it is named for, or else a text."""
    return next((kind for kind in KINDS if kind == name), "text")


def settle(fields: Iterable[Field], present: Mapping[str, bool]) -> tuple[Field, ...]:
    """An optional field becomes required where `present` has True for it, and is dropped where it has False."""
    settled = []
    for field in fields:
        if not field.optional or field.name not in present:
            settled.append(field)
        elif present[field.name]:
            settled.append(dataclasses.replace(field, optional=False))
    return tuple(settled)
