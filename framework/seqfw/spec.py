"""Reads a TOML spec, applies overrides, and checks it against the components' options."""

import copy
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from types import NoneType
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import ValidationError

from seqfw.data.options import DataOptions
from seqfw.errors import SeqfwError, suggest
from seqfw.options import Options, Part, parts_of, slot_of
from seqfw.registry import Registry
from seqfw.training.options import TrainOptions

NONE = "none"
"""TOML has no null, so this word stands for an option or a part that is absent."""

Table = dict[str, Any]
T = TypeVar("T", bound=Options)


@dataclass(frozen=True)
class Spec:
    head: Part
    slots: dict[str, Part | None]
    """The top-level parts that the head asked for, by kind."""
    data: DataOptions
    train: TrainOptions

    def parts(self) -> Iterator[Part]:
        for part in [*self.slots.values(), self.head]:
            if part:
                yield from part.walk()
        yield from parts_of(self.data)

    def table(self, *, paths: bool = True) -> Table:
        """The spec with every default filled in. Without `paths`, files appear by their name alone."""

        def plain(value: Any) -> Any:
            if isinstance(value, Part):
                return {"type": value.entry.name} | plain(value.options)
            if isinstance(value, Options):
                return {key: plain(item) for key, item in value}
            if isinstance(value, list | tuple):
                return [plain(item) for item in value]
            if isinstance(value, Path):
                return value.as_posix() if paths else value.name
            if isinstance(value, str) and not paths and Path(value).is_absolute():  # a name that may also be a folder
                return Path(value).name or value
            return NONE if value is None else value

        data = plain(self.data)
        data |= data.pop("columns")
        slots = {kind: plain(part) if part else {"type": NONE} for kind, part in self.slots.items()}
        return {"data": data, **slots, "head": plain(self.head), "train": plain(self.train)}


class _Retyped(Table):
    """A table whose `type` an override changed. The `inherited` keys may be dropped."""

    inherited: set[str]


def load_spec(
    source: str | PathLike[str] | Mapping[str, Any], overrides: Mapping[str, Any], registry: Registry
) -> Spec:
    """`source` is a file, a recipe's name or a table. `overrides` maps dotted keys to values."""
    table = dict(source) if isinstance(source, Mapping) else _read(_locate(source, registry))
    _check_depth(table)
    table = copy.deepcopy(table)
    for key, value in overrides.items():
        _check_depth(value)
        _override(table, key, copy.deepcopy(value), overrides)
    _check_depth(table)

    if "head" not in table:
        heads = ", ".join(entry.name for entry in registry.entries("head"))
        raise SeqfwError(f"The spec names no task. Add a [head] table whose type is one of: {heads}.")
    head = resolve("head", table["head"], registry)
    defaults: Table = head.cls.slots
    for key in table:
        if key not in (allowed := ["data", *defaults, "head", "train"]):
            homes = {"train": TrainOptions, "data": DataOptions, "head": head.cls.Options}
            meant = [f"{name}.{key}" for name, options in homes.items() if key in options.model_fields]
            hint = f"Did you mean '{meant[0]}'?" if meant else suggest(key, allowed)
            raise SeqfwError(f"{key}: a spec for {head} has no such table. {hint}")
    slots = {kind: _part(kind, table.get(kind, {}), defaults[kind], kind, registry) for kind in defaults}

    train = _options(TrainOptions, _table(table.get("train", {}), "train"), "train", registry)
    return Spec(head, slots, load_data_options(table, {}, head.cls.fields, registry), train)


def load_data_options(
    spec: Table, overrides: Mapping[str, Any], fields: tuple[str, ...], registry: Registry
) -> DataOptions:
    """The `[data]` table alone. The head's `fields` are keys of it."""
    table = {"data": copy.deepcopy(_table(spec.get("data", {}), "data"))}
    for key, value in overrides.items():
        if not key.startswith("data."):
            raise SeqfwError(f"--set {key}: only keys of [data] can be set here.")
        _override(table, key, value)
    data = table["data"]
    columns = {name: str(data.pop(name)) for name in fields if name in data}
    return _options(DataOptions, data, "data", registry, also=fields).model_copy(update={"columns": columns})


def resolve(kind: str, value: Any, registry: Registry) -> Part:
    """Checks one component's name or table."""
    untyped = isinstance(value, dict) and "type" not in value
    part = None if untyped else _part(kind, value, NONE, kind, registry)
    if part is None:
        names = [entry.name for entry in registry.entries(kind)]
        raise SeqfwError(f"{kind}.type is missing. {suggest('', names)}")
    return part


def parse_override(text: str) -> tuple[str, Any]:
    """Splits KEY=VALUE. The value is TOML where it can be, and a bare string otherwise."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise SeqfwError(f"--set {text}: write it as KEY=VALUE, such as train.epochs=5.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return key.strip(), value.strip()


def differences(old: Any, new: Any, place: str = "") -> Iterator[str]:
    """Says which keys of two spec tables differ, and how."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from differences(old.get(key, NONE), new.get(key, NONE), f"{place}.{key}".lstrip("."))
    elif old != new:
        yield f"{place} was {old} and is now {new}"


def _locate(source: str | PathLike[str], registry: Registry) -> Path:
    path = Path(source)
    if path.is_file():
        return path
    if path.suffix or len(path.parts) != 1:
        raise SeqfwError(f"{path}: there is no such spec file.")
    return Path(registry.find("recipe", path.name).load())


def _read(path: Path) -> Table:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise SeqfwError(f"{path}: a spec must be saved as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise SeqfwError(f"{path}: this is not valid TOML: {error}.") from None
    except RecursionError:
        raise SeqfwError(f"{path}: {_too_deep()}") from None


def _max_depth() -> int:
    """The one limit that a spec cannot set, as it guards the reading of the spec."""
    given = os.environ.get("SEQFW_MAX_SPEC_DEPTH", "32")
    if not given.isdecimal():
        raise SeqfwError(f"SEQFW_MAX_SPEC_DEPTH must be a whole number, not '{given}'.")
    return int(given)


def _too_deep() -> str:
    return f"the nesting is deeper than the limit of {_max_depth()} levels (SEQFW_MAX_SPEC_DEPTH)."


def _check_depth(value: Any, depth: int = 0) -> None:
    if isinstance(value, dict | list):
        if depth > _max_depth():
            raise SeqfwError(f"The spec: {_too_deep()}")
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, depth + 1)


def _override(table: Table, key: str, value: Any, keys: Iterable[str] = ()) -> None:
    """`keys` are all that the user sets. A change of type never drops one of those."""
    steps = re.findall(r"[^.\[\]]+", key) or [key]
    parent: Any = None
    at: Any = None
    node: Any = table
    for depth, step in enumerate(steps):
        if isinstance(node, str) and parent is not None:  # `cell = "gru"` is short for {type = "gru"}
            node = parent[at] = {"type": node}
        if isinstance(node, list) and step.isdecimal() and int(step) < len(node):
            index: Any = int(step)
        elif isinstance(node, dict):
            index = step
        else:
            raise SeqfwError(f"--set {key}: {'.'.join(steps[:depth])} has no item '{step}'.")
        if depth < len(steps) - 1:
            parent, at = node, index
            node = node.setdefault(index, {}) if isinstance(node, dict) else node[index]
        elif step == "type" and parent is not None and node.get("type") != value:
            parent[at] = retyped = _Retyped(node, type=value)
            retyped.inherited = node.inherited if isinstance(node, _Retyped) else set(node) - {"type"}
            retyped.inherited -= {other.removeprefix(key[:-4]).partition(".")[0] for other in keys}
        else:
            node[index] = value


def _table(value: Any, place: str) -> Table:
    if not isinstance(value, dict):
        raise SeqfwError(f"{place}: this must be a table, not {value!r}.")
    return dict(value)


def _part(kind: str, value: Any, default: Any, place: str, registry: Registry) -> Part | None:
    table = {"type": value} if isinstance(value, str) else _table(value, place)
    if "type" not in table:
        table = ({"type": default} if isinstance(default, str) else default) | table
    name = str(table.pop("type"))
    inherited = value.inherited if isinstance(value, _Retyped) else set()
    if name == NONE:
        if extra := sorted(set(table) - inherited):
            raise SeqfwError(f"{place}.{extra[0]}: there is no {kind} here. Set {place}.type first.")
        return None
    try:
        entry = registry.find(kind, name)
    except SeqfwError as error:
        raise SeqfwError(f"{place}.type: {error}") from None
    cls = entry.load()
    if not isinstance(getattr(cls, "Options", None), type):
        raise SeqfwError(f"{place}.type: the {kind} '{name}' of the plugin {entry.package} is not a component.")
    table = {k: v for k, v in table.items() if k in cls.Options.model_fields or k not in inherited}
    return Part(entry, cls, _options(cls.Options, table, place, registry), place, registry)


def _options(cls: type[T], table: Table, place: str, registry: Registry, also: tuple[str, ...] = ()) -> T:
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
    for key, info in cls.model_fields.items():
        optional = NoneType in get_args(info.annotation)
        if slot := slot_of(info):
            here = f"{place}.{key}"
            value = table.get(key, slot.default)
            if get_origin(info.annotation) is not list:
                table[key] = _part(slot.kind, value, slot.default, here, registry)
                if table[key] is None and not optional:
                    raise SeqfwError(f"{here}: a {slot.kind} is required here.")
            elif isinstance(value, list):
                table[key] = [_part(slot.kind, v, NONE, f"{here}.{i}", registry) for i, v in enumerate(value)]
                if not value or None in table[key]:
                    raise SeqfwError(f"{here}: list one {slot.kind} or more, each with its `type`.")
            else:
                raise SeqfwError(f"{here}: this must be a list, not {value!r}.")
        elif optional and table.get(key) == NONE:
            table[key] = None
    try:
        return cls.model_validate(table)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join([place, *map(str, first["loc"])])
        given = f" (it is {first['input']!r})" if first["loc"] and first["type"] != "missing" else ""
        raise SeqfwError(f"{where}: {first['msg'].removeprefix('Value error, ')}{given}.") from None
