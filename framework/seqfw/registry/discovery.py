"""Finds plugins, and looks components up by kind and name."""

import copy
import logging
import pkgutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from seqfw.errors import PACKAGE, SeqfwError, suggest
from seqfw.registry import hookspecs
from seqfw.registry.hookspecs import Host, Registration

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
    task: str | None = None

    @property
    def is_built_in(self) -> bool:
        return self.package == PACKAGE

    def load(self) -> Any:
        return self._import(self.target) if isinstance(self.target, str) else self.target

    def load_task(self) -> Any:
        """A head's `Task`. Where the registration names it, the head and torch are not imported."""
        return self._import(self.task)() if self.task else self.load().task

    def _import(self, target: str) -> Any:
        try:
            return pkgutil.resolve_name(target)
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
        self._pins: dict[tuple[str, str], set[str]] = {}
        self.hosts: list[Host] = []
        self.migrations: list[tuple[str, str]] = []
        """Each with its package first."""
        self.problems: list[str] = []
        # One at a time: pluggy's own loader stops at the first failure, and skips a repeated name.
        for point in entry_points(group=PACKAGE):
            package, version = (point.dist.name, point.dist.version) if point.dist else (point.name, "")
            try:
                self._add(point.load(), package, version)
            except (Exception, SystemExit) as error:
                self.problems.append(f"The plugin {package} is left out: {_reason(error)}")
        given = {path.resolve(): path for path in map(Path, files)}
        self.files = list(given)
        for path in given.values():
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
        hooks = ["seqfw_components", "seqfw_recipes", "seqfw_hosts", "seqfw_migrations"]
        if unknown := [name for name in vars(manager.hook) if name not in hooks]:
            raise SeqfwError(f"there is no hook '{unknown[0]}'. {suggest(unknown[0], hooks)}")
        found = [item for items in manager.hook.seqfw_components() for item in items]
        found += [Registration("recipe", path.stem, path) for paths in manager.hook.seqfw_recipes() for path in paths]
        if not found:
            raise SeqfwError(f"it registers nothing. Decorate {' or '.join(hooks[:2])} with seqfw.plugin.hookimpl.")
        if not all(isinstance(item, Registration) for item in found):
            raise SeqfwError("seqfw_components must return a list of Registration.")
        if not all(isinstance(item.kind, str) and isinstance(item.name, str) for item in found):
            raise SeqfwError("a Registration's kind and name must be strings.")
        entries = [Entry(r.kind, r.name, r.target, _summary(r), package, version, r.task) for r in found]
        self.hosts += [host for hosts in manager.hook.seqfw_hosts() for host in hosts]
        self.migrations += [(package, step) for steps in manager.hook.seqfw_migrations() for step in steps]
        for entry in entries:
            self._entries[entry.kind, entry.name].append(entry)

    def entries(self, kind: str | None = None) -> list[Entry]:
        return [e for key in sorted(self._entries) for e in self._entries[key] if kind in (None, e.kind)]

    def named(self, name: str, kind: str | None = None) -> list[Entry]:
        """Everything of that name. Different kinds may share one."""
        if not (entries := self.entries(kind)):
            raise SeqfwError(f"There is no kind '{kind}'. {suggest(kind or '', {key[0] for key in self._entries})}")
        if kinds := {entry.kind for entry in entries if self.claims(entry.kind, name)}:
            return [self.find(each, name) for each in sorted(kinds)]
        raise SeqfwError(f"There is no {kind or 'component'} '{name}'. {suggest(name, {e.name for e in entries})}")

    def find(self, kind: str, name: str) -> Entry:
        """`name` may be qualified, as `package:name`."""
        claims = self.claims(kind, name)
        if not claims:
            names = {self.name_of(entry) for entry in self.entries(kind)}
            raise SeqfwError(f"There is no {kind} '{name}'. {suggest(name, names)}")
        if len(claims) > 1:
            packages = " and ".join(entry.package for entry in claims)
            raise SeqfwError(
                f"The {kind} '{name}' is claimed by {packages}. Uninstall one, or write {claims[0].package}:{name}."
            )
        return claims[0]

    def claims(self, kind: str, name: str) -> list[Entry]:
        """The entries that a name may mean. A plugin's wins over a built-in's."""
        if (kind, name) not in self._entries:
            package, _, name = name.partition(":")
            return [entry for entry in self._entries.get((kind, name), []) if entry.package == package]
        entries = self._entries[kind, name]
        if packages := self._pins.get((kind, name)):
            makers = [entry for entry in entries if entry.package in packages]
            if not makers and PACKAGE not in packages:  # a plugin may have moved, as from a file to a package
                makers = [entry for entry in entries if not entry.is_built_in]
            entries = makers
        return [entry for entry in entries if not entry.is_built_in] or entries

    def name_of(self, entry: Entry) -> str:
        """Its name, qualified if the bare one would not find it."""
        return entry.name if self.claims(entry.kind, entry.name) == [entry] else f"{entry.package}:{entry.name}"

    def pinned(self, used: Iterable[Mapping[str, str]]) -> "Registry":
        """A registry in which names mean what they did for a stored model. Each has a kind, a name and a package."""
        registry = copy.copy(self)
        registry._pins = {}
        for item in used:
            registry._pins.setdefault((item["kind"], item["name"]), set()).add(item["package"])
        return registry


def with_head(registry: Registry, name: str, package: str) -> Registry:
    """A registry in which `name` is the head that made a model, whatever has taken that name since."""
    return registry.pinned([{"kind": "head", "name": name, "package": package}])


def _reason(error: BaseException) -> str:
    return str(error) if isinstance(error, SeqfwError) else f"{type(error).__name__}: {error}"


def _summary(registration: Registration) -> str:
    target = registration.target
    if registration.summary or isinstance(target, str):
        return registration.summary
    if isinstance(target, Path):
        first_line = target.read_text(encoding="utf-8").partition("\n")[0]
        return first_line.removeprefix("#").strip() if first_line.startswith("#") else target.name
    return (target.__doc__ or "").strip().partition("\n")[0]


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
