"""Applies overrides to a spec, and checks it against the components' options."""

import copy
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seqfw.data.options import DataOptions
from seqfw.data.reading import data_options
from seqfw.errors import SeqfwError, suggest
from seqfw.options import NONE, Options, Part, parts_of
from seqfw.registry import Registry
from seqfw.resolver import Resolver, Table, as_table
from seqfw.spec.files import Source, check_depth, read_spec
from seqfw.spec.overrides import apply_overrides, steps
from seqfw.spec.train import TrainOptions
from seqfw.tasks.task import Task


@dataclass(frozen=True)
class Spec:
    head: Part
    slots: dict[str, Part | None]
    """The top-level parts that the head asked for, by kind."""
    data: DataOptions
    train: TrainOptions
    tune: dict[str, list[Any]]
    """For `seqfw tune`: dotted keys, and the values worth trying. A run does not keep them."""
    written: Table = field(default_factory=dict, compare=False, repr=False)
    """The table as it was before the overrides."""

    def parts(self) -> Iterator[Part]:
        for part in [*self.slots.values(), self.head]:
            if part:
                yield from part.walk()
        yield from parts_of(self.data)

    @property
    def task(self) -> Task:
        task: Task = self.head.cls.task
        return task

    def table(self) -> Table:
        """The spec with every default filled in."""
        return self._table(Path.as_posix, lambda text: text)

    def table_without_paths(self, local_names: Collection[str] | None) -> Table:
        """Files appear by their last name alone. Without `local_names`, any string with a slash is taken for one."""

        def hide(text: str) -> str:
            is_local = Path(text).is_absolute() or (_has_slash(text) if local_names is None else text in local_names)
            return (Path(text).name or text) if is_local else text

        return self._table(lambda path: path.name, hide)

    def local_names(self) -> list[str]:
        """The strings that lead to a file or a folder from here. A checkpoint's name looks the same, and does not."""
        found = []

        def note(text: str) -> str:
            if _has_slash(text) and os.path.lexists(os.path.expanduser(text)):  # noqa: PTH111
                found.append(text)
            return text

        self._table(Path.as_posix, note)
        return found

    def _table(self, write_path: Callable[[Path], str], write_text: Callable[[str], str]) -> Table:
        def plain(value: Any) -> Any:
            if isinstance(value, Part):
                return {"type": value.registry.name_of(value.entry)} | plain(value.options)
            if isinstance(value, Options | dict):
                return {key: plain(item) for key, item in dict(value).items()}
            if isinstance(value, list | tuple):
                return [plain(item) for item in value]
            if isinstance(value, Path):
                return write_path(value)
            if isinstance(value, str):
                return write_text(value)
            return NONE if value is None else value

        data = plain(self.data) | self.data.columns | plain(self.data.of_readers)
        del data["columns"], data["of_readers"]
        slots = {kind: plain(part) if part else {"type": NONE} for kind, part in self.slots.items()}
        return {"data": data, **slots, "head": plain(self.head), "train": plain(self.train)}


def _has_slash(text: str) -> bool:
    return "/" in text or "\\" in text


def load_spec(source: Source, overrides: Mapping[str, Any], registry: Registry) -> Spec:
    """`source` is a file, a recipe's name or a table. `overrides` maps dotted keys to values."""
    written, package = read_spec(source, registry)
    table = copy.deepcopy(written)
    for value in overrides.values():
        check_depth(value)
    resolver = Resolver(
        registry, apply_overrides(table, overrides), package, [".".join(steps(key)) for key in overrides]
    )
    check_depth(table)

    if "head" not in table:
        heads = ", ".join(entry.name for entry in registry.entries("head"))
        raise SeqfwError(f"The spec names no task. Add a [head] table whose type is one of: {heads}.")
    head = resolver.required_part("head", table["head"])
    if not isinstance(getattr(head.cls, "task", None), Task):
        raise SeqfwError(f"head.type: {head} of the plugin {head.entry.package} needs a `task`, a seqfw.tasks.Task.")
    defaults: Table = head.cls.slots
    for key in table:
        if key not in (allowed := ["data", *defaults, "head", "train", "tune"]):
            homes = {"train": TrainOptions, "data": DataOptions, "head": head.cls.Options}
            meant = [f"{name}.{key}" for name, options in homes.items() if key in options.model_fields]
            hint = f"Did you mean '{meant[0]}'?" if meant else suggest(key, [*allowed, "extends"])
            raise SeqfwError(f"{key}: a spec for {head} has no such table. {hint}")
    slots = {kind: resolver.part(kind, table.get(kind, {}), defaults[kind], kind) for kind in defaults}

    train = resolver.options(TrainOptions, as_table(table.get("train", {}), "train"), "train")
    data = _data_options(table, head.cls.task, resolver)
    return Spec(head, slots, data, train, _choices(table.get("tune", {})), written)


def _choices(table: Any, place: str = "") -> dict[str, list[Any]]:
    """A dotted key is one string if it is quoted, and else nested tables."""
    choices: dict[str, list[Any]] = {}
    for key, values in as_table(table, f"tune.{place}".rstrip(".")).items():
        if isinstance(values, dict):
            choices |= _choices(values, f"{place}{key}.")
        elif isinstance(values, list) and values:
            choices[place + key] = values
        else:
            raise SeqfwError(f"tune.{place}{key}: this must be a list of the values to try, not {values!r}.")
    return choices


def load_data_options(spec: Table, overrides: Mapping[str, Any], task: Task, registry: Registry) -> DataOptions:
    """The `[data]` table alone."""
    for key in overrides:
        if not key.startswith("data."):
            raise SeqfwError(f"--set {key}: only keys of [data] can be set here.")
    table = {"data": copy.deepcopy(as_table(spec.get("data", {}), "data"))}
    return _data_options(table, task, Resolver(registry, apply_overrides(table, overrides)))


def _data_options(spec: Table, task: Task, resolver: Resolver) -> DataOptions:
    return data_options(spec.get("data", {}), task.fields, resolver)


def resolve(kind: str, value: Any, registry: Registry) -> Part:
    """Checks one component's name or table."""
    return Resolver(registry).required_part(kind, value)


def changes(old: Any, new: Any, place: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Each dotted key at which two spec tables differ, with both values."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from changes(old.get(key, NONE), new.get(key, NONE), f"{place}.{key}".lstrip("."))
    elif old != new:
        yield place, old, new
