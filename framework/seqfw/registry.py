"""Finds plugins, and looks components up by kind and name."""

import logging
import pkgutil
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from seqfw import hookspecs
from seqfw.errors import SeqfwError, suggest
from seqfw.hookspecs import Registration

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """A registration, and the package that made it."""

    kind: str
    name: str
    target: object
    summary: str
    package: str
    version: str

    def load(self) -> Any:
        if not isinstance(self.target, str):
            return self.target
        try:
            return pkgutil.resolve_name(self.target)
        except SeqfwError:
            raise
        except (Exception, SystemExit) as error:
            raise SeqfwError(
                f"The {self.kind} '{self.name}' of the plugin {self.package} failed to import: {error!r}"
            ) from error


class Registry:
    """Everything that the installed plugins, and the local plugin `files`, offer.

    A plugin that is broken is reported and left out; the others still work.
    """

    def __init__(self, files: Iterable[str | PathLike[str]] = ()) -> None:
        self._entries: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        self.problems: list[str] = []
        # One at a time: pluggy's own loader stops at the first failure, and skips a repeated name.
        for point in entry_points(group="seqfw"):
            package, version = (point.dist.name, point.dist.version) if point.dist else (point.name, "")
            try:
                self._add(point.load(), package, version)
            except (Exception, SystemExit) as error:
                self.problems.append(f"The plugin {package} is left out: {_reason(error)}")
        for path in {path.resolve(): path for path in map(Path, files)}.values():
            try:
                self._add(_import_file(path), path.name, "local")
            except (Exception, SystemExit) as error:
                raise SeqfwError(f"The plugin {path} cannot be loaded: {_reason(error)}") from error
        for problem in self.problems:
            log.warning(problem)

    def _add(self, plugin: object, package: str, version: str) -> None:
        manager = pluggy.PluginManager("seqfw")
        manager.add_hookspecs(hookspecs)
        manager.register(plugin)
        hooks = ["seqfw_components", "seqfw_recipes"]
        if unknown := [name for name in vars(manager.hook) if name not in hooks]:
            raise SeqfwError(f"there is no hook '{unknown[0]}'. {suggest(unknown[0], hooks)}")
        found = [item for items in manager.hook.seqfw_components() for item in items]
        found += [_recipe(path) for paths in manager.hook.seqfw_recipes() for path in paths]
        if not found:
            raise SeqfwError(f"it registers nothing. Decorate {' or '.join(hooks)} with seqfw.plugin.hookimpl.")
        if not all(isinstance(item, Registration) for item in found):
            raise SeqfwError("seqfw_components must return a list of Registration.")
        if not all(isinstance(item.kind, str) and isinstance(item.name, str) for item in found):
            raise SeqfwError("a Registration's kind and name must be strings.")
        entries = [Entry(r.kind, r.name, r.target, _summary(r), package, version) for r in found]
        for entry in entries:
            self._entries[entry.kind, entry.name].append(entry)

    def entries(self, kind: str | None = None) -> list[Entry]:
        return [e for key in sorted(self._entries) for e in self._entries[key] if kind in (None, e.kind)]

    def named(self, name: str, kind: str | None = None) -> list[Entry]:
        """Everything of that name. Different kinds may share one."""
        if not (entries := self.entries(kind)):
            raise SeqfwError(f"There is no kind '{kind}'. {suggest(kind or '', {key[0] for key in self._entries})}")
        if kinds := {entry.kind for entry in entries if entry.name == name}:
            return [self.find(each, name) for each in sorted(kinds)]
        raise SeqfwError(f"There is no {kind or 'component'} '{name}'. {suggest(name, {e.name for e in entries})}")

    def find(self, kind: str, name: str) -> Entry:
        claims = self._entries.get((kind, name), [])
        if not claims:
            names = {entry.name for entry in self.entries(kind)}
            raise SeqfwError(f"There is no {kind} '{name}'. {suggest(name, names)}")
        if len(claims) > 1:
            packages = " and ".join(entry.package for entry in claims)
            raise SeqfwError(f"The {kind} '{name}' is claimed by {packages}. Uninstall or rename one.")
        return claims[0]


def _reason(error: BaseException) -> str:
    return str(error) if isinstance(error, SeqfwError) else f"{type(error).__name__}: {error}"


def _summary(registration: Registration) -> str:
    if registration.summary or isinstance(registration.target, str):
        return registration.summary
    return (registration.target.__doc__ or "").strip().partition("\n")[0]


def _recipe(path: Path) -> Registration:
    first_line = path.read_text(encoding="utf-8").partition("\n")[0]
    summary = first_line.removeprefix("#").strip() if first_line.startswith("#") else path.name
    return Registration("recipe", path.stem, path, summary)


def _import_file(path: Path) -> ModuleType:
    spec = spec_from_file_location(f"seqfw_local_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise SeqfwError("it is not a .py file.")
    module = sys.modules[spec.name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[spec.name]
        raise
    return module
