"""Reads a spec's file or a recipe, together with those that it `extends`."""

import os
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from seqfw.errors import SeqfwError
from seqfw.migrations.runs import migrate_spec
from seqfw.registry import Registry
from seqfw.resolver import Table

Source = str | PathLike[str] | Mapping[str, Any]


def read_spec(source: Source, registry: Registry) -> tuple[Table, str | None]:
    """Its table; and its package, if it is a recipe that was asked for as `package:name`."""
    if isinstance(source, Mapping):
        return _extended(dict(source), Path(), None, registry, ()), None
    path, package = _locate(os.fspath(source), Path(), None, registry)
    table = _extended(_read(path), path.parent, package, registry, (path.resolve(),))
    migrate_spec(table, path, registry.migrations)
    return table, package if os.fspath(source).startswith(f"{package}:") else None


def _locate(name: str, folder: Path, package: str | None, registry: Registry) -> tuple[Path, str | None]:
    """A file in `folder`, or else a recipe and its package. Within a `package`, its own recipes come first."""
    path = folder / name
    if path.is_file():
        return path, package
    if not registry.claims("recipe", name) and (path.suffix or len(Path(name).parts) != 1):
        raise SeqfwError(f"{path}: there is no such spec file.")
    recipe = registry.find("recipe", name, within=package)
    return Path(recipe.load()), recipe.package


def _extended(table: Table, folder: Path, package: str | None, registry: Registry, seen: tuple[Path, ...]) -> Table:
    check_depth(table)
    name = table.pop("extends", None)
    if name is None:
        return table
    if not isinstance(name, str):
        raise SeqfwError(f"extends: this must be a recipe's name or a spec file, not {name!r}.")
    path, package = _locate(name, folder, package, registry)
    if path.resolve() in seen:
        raise SeqfwError(f"{seen[-1]}: extends = '{name}' leads back to this spec. A built-in recipe is seqfw:NAME.")
    if len(seen) > _max_depth():
        raise SeqfwError(f"{seen[0]}: {_too_deep()}")
    base = _extended(_read(path), path.parent, package, registry, (*seen, path.resolve()))
    if "tune" in table:  # the order of its keys counts
        base.pop("tune", None)
    merged: Table = _merged(base, table)
    return merged


def _merged(base: Any, changes: Any) -> Any:
    """Tables merge key by key, unless the `type` changes. Any other value is replaced."""
    if not isinstance(changes, dict):
        return changes
    if isinstance(base, str):  # `cell = "gru"` is short for {type = "gru"}
        base = {"type": base}
    if not isinstance(base, dict) or ("type" in changes and changes["type"] != base.get("type", changes["type"])):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}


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


def check_depth(value: Any, depth: int = 0) -> None:
    if isinstance(value, dict | list):
        if depth > _max_depth():
            raise SeqfwError(f"The spec: {_too_deep()}")
        for item in value.values() if isinstance(value, dict) else value:
            check_depth(item, depth + 1)
