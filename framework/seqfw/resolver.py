"""Checks a spec's tables against the options of the components that they name."""

from collections.abc import Collection
from dataclasses import dataclass
from types import NoneType
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args, get_origin

from pydantic import ValidationError

from seqfw.errors import SeqfwError, suggest
from seqfw.options import NONE, Options, Part, Slot, slot_of

if TYPE_CHECKING:  # answering a list of texts needs no plugin, and no pluggy
    from seqfw.registry import Registry

Table = dict[str, Any]
T = TypeVar("T", bound=Options)


def as_table(value: Any, place: str) -> Table:
    if not isinstance(value, dict):
        raise SeqfwError(f"{place}: this must be a table, not {value!r}.")
    return dict(value)


@dataclass(frozen=True)
class Resolver:
    registry: "Registry"
    leftovers: Collection[str] = ()
    """Dotted keys that are dropped where the component lacks them. See `apply_overrides`."""
    package: str | None = None
    """Whose components come first, except under the dotted keys that are `overridden`."""
    overridden: Collection[str] = ()

    def required_part(self, kind: str, value: Any) -> Part:
        part = None if isinstance(value, dict) and "type" not in value else self.part(kind, value, NONE, kind)
        if part is None:
            names = [entry.name for entry in self.registry.entries(kind)]
            raise SeqfwError(f"{kind}.type is missing. {suggest('', names)}")
        return part

    def part(self, kind: str, value: Any, default: Any, place: str) -> Part | None:
        table = {"type": value} if isinstance(value, str) else as_table(value, place)
        if "type" not in table:
            table = ({"type": default} if isinstance(default, str) else default) | table
        name = str(table.pop("type"))
        meant = {key for key in table if f"{place}.{key}" not in self.leftovers}
        if name == NONE:
            if meant:
                raise SeqfwError(f"{place}.{min(meant)}: there is no {kind} here. Set {place}.type first.")
            return None
        is_users = any(f"{place}.type.".startswith(f"{key}.") for key in self.overridden)
        entry = self.registry.find(kind, name, within=None if is_users else self.package, place=f"{place}.type")
        cls = entry.load()
        if not isinstance(getattr(cls, "Options", None), type):
            raise SeqfwError(f"{place}.type: the {kind} '{name}' of the plugin {entry.package} is not a component.")
        kept = {key: item for key, item in table.items() if key in meant or key in cls.Options.model_fields}
        return Part(entry, cls, self.options(cls.Options, kept, place), place, self.registry)

    def options(self, cls: type[T], table: Table, place: str, also: tuple[str, ...] = ()) -> T:
        """`also` are other names to offer for a key that is misspelt."""
        _check_keys(cls, table, place, also)
        for key, info in cls.model_fields.items():
            optional = NoneType in get_args(info.annotation)
            if not (slot := slot_of(info)):
                if optional and table.get(key) == NONE:
                    table[key] = None
            elif get_origin(info.annotation) is list:
                table[key] = self._parts(slot, table.get(key, slot.default), f"{place}.{key}")
            else:
                table[key] = self.part(slot.kind, table.get(key, slot.default), slot.default, f"{place}.{key}")
                if table[key] is None and not optional:
                    raise SeqfwError(f"{place}.{key}: a {slot.kind} is required here.")
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join([place, *map(str, first["loc"])])
            value = f" (it is {first['input']!r})" if first["loc"] and first["type"] != "missing" else ""
            raise SeqfwError(f"{where}: {first['msg'].removeprefix('Value error, ')}{value}.") from None

    def _parts(self, slot: Slot, values: Any, place: str) -> list[Part | None]:
        if not isinstance(values, list):
            raise SeqfwError(f"{place}: this must be a list, not {values!r}.")
        parts = [self.part(slot.kind, value, NONE, f"{place}.{index}") for index, value in enumerate(values)]
        if not parts or None in parts:
            raise SeqfwError(f"{place}: list one {slot.kind} or more, each with its `type`.")
        return parts


def _check_keys(cls: type[Options], table: Table, place: str, also: tuple[str, ...]) -> None:
    """Finds the mistakes that pydantic would let pass, or would report without the nearest valid name."""
    names = [name for name, info in cls.model_fields.items() if not info.exclude]
    for key, value in table.items():
        if key not in names:
            raise SeqfwError(f"{place}.{key}: there is no such key. {suggest(key, [*names, *also])}")
        annotation = cls.model_fields[key].annotation
        if isinstance(value, bool) and {annotation, *get_args(annotation)} & {int, float}:
            raise SeqfwError(f"{place}.{key}: this must be a number, not {str(value).lower()}.")
        if get_origin(annotation) is Literal and isinstance(value, str) and value not in get_args(annotation):
            hint = suggest(value, map(str, get_args(annotation)))
            raise SeqfwError(f"{place}.{key}: '{value}' is not a choice. {hint}")
