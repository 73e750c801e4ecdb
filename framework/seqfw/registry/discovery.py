"""Finds plugins, and looks components up by kind and name."""

import copy
import logging
import pkgutil
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import Distribution, EntryPoint, entry_points
from importlib.util import module_from_spec, resolve_name, spec_from_file_location
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any, cast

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
    listed: bool = True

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
        self._manager = pluggy.PluginManager("seqfw")
        self._manager.add_hookspecs(hookspecs)
        self._announced: set[tuple[str, str]] = set()
        # One at a time: pluggy's own loader stops at the first failure, and skips a repeated name.
        for point, package, version in _entry_points():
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

    def __deepcopy__(self, memo: object) -> "Registry":
        """A copy of a component shares its registry, whose plugins are modules."""
        return self

    @property
    def hook(self) -> pluggy.HookRelay:
        """Calls a hook of all the plugins. The built-ins come last."""
        return self._manager.hook

    def _add(self, plugin: object, package: str, version: str) -> None:
        self._manager.register(plugin, name=str(id(plugin)))
        try:
            offers = self._offers(plugin)
            recipes = [Registration("recipe", path.stem, path) for path in offers["seqfw_recipes"]]
            entries = [_entry(item, plugin, package, version) for item in offers["seqfw_components"] + recipes]
        except BaseException:
            self._manager.unregister(plugin)
            raise
        self.hosts += offers["seqfw_hosts"]
        self.migrations += [(package, _absolute(step, plugin)) for step in offers["seqfw_migrations"]]
        for entry in entries:
            self._entries[entry.kind, entry.name].append(entry)

    def _offers(self, plugin: object) -> dict[str, list[Any]]:
        """What this one plugin returns from each hook that takes no arguments."""
        hooks = self._manager.get_hookcallers(plugin)
        if not hooks:
            raise SeqfwError("it registers nothing. Decorate seqfw_components with seqfw.plugin.hookimpl.")
        offers: dict[str, list[Any]] = defaultdict(list)
        for hook in hooks:
            if not hook.spec:
                known = [name for name in vars(hookspecs) if name.startswith("seqfw_")]
                raise SeqfwError(f"there is no hook '{hook.name}'. {suggest(hook.name, known)}")
            for implementation in hook.get_hookimpls():
                if implementation.plugin is plugin and not hook.spec.argnames:
                    offers[hook.name] += cast(Any, implementation.function()) or []
        return offers

    def entries(self, kind: str | None = None) -> list[Entry]:
        return [e for key in sorted(self._entries) for e in self._entries[key] if e.listed and kind in (None, e.kind)]

    def of_kind(self, kind: str | None) -> list[Entry]:
        """As `entries`, for a kind that a user typed."""
        if not (entries := self.entries(kind)):
            raise SeqfwError(f"There is no kind '{kind}'. {suggest(kind or '', {key[0] for key in self._entries})}")
        return entries

    def named(self, name: str, kind: str | None = None) -> list[Entry]:
        """Everything of that name. Different kinds may share one."""
        entries = self.of_kind(kind)
        if kinds := {entry.kind for entry in entries if self.claims(entry.kind, name)}:
            return [self.find(each, name) for each in sorted(kinds)]
        raise SeqfwError(f"There is no {kind or 'component'} '{name}'. {suggest(name, {e.name for e in entries})}")

    def find(self, kind: str, name: str, *, within: str | None = None, place: str = "") -> Entry:
        """`name` may be qualified, as `package:name`. If the package `within` has it, that is the one.

        `place` says in an error where the name was written.
        """
        if within and self.claims(kind, f"{within}:{name}"):
            name = f"{within}:{name}"
        claims = self.claims(kind, name)
        where = f"{place}: " if place else ""
        if not claims:
            names = {self.name_of(entry) for entry in self.entries(kind)}
            raise SeqfwError(f"{where}There is no {kind} '{name}'. {suggest(name, names)}")
        if len(claims) > 1:
            packages = " and ".join(entry.package for entry in claims)
            fix = f"Uninstall one, or write {claims[0].package}:{name}."
            raise SeqfwError(f"{where}The {kind} '{name}' is claimed by {packages}. {fix}")
        [entry] = claims
        if (kind, name) not in self._pins and self.claims(kind, f"{PACKAGE}:{name}") not in ([], claims):
            self.announce(entry)
        return entry

    def announce(self, entry: Entry) -> None:
        """Says, once, that a plugin's entry is used where there is a built-in of its name."""
        if (entry.kind, entry.name) not in self._announced:
            self._announced.add((entry.kind, entry.name))
            log.warning(
                f"The {entry.kind} '{entry.name}' of the plugin {entry.package} replaces the built-in one, "
                f"which is {PACKAGE}:{entry.name}."
            )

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


def _entry_points() -> list[tuple[EntryPoint, str, str]]:
    """Each with its package and version. The built-ins come first, as pluggy calls the latest plugin first."""
    packages: dict[Distribution | None, tuple[str, str]] = {}
    points = entry_points(group=PACKAGE)
    for distribution in {point.dist for point in points if point.dist}:
        metadata = distribution.metadata  # parsed anew at each use, and slowly
        packages[distribution] = metadata["Name"], metadata["Version"]
    found = [(point, *packages.get(point.dist, (point.name, ""))) for point in points]
    return sorted(found, key=lambda item: item[1] != PACKAGE)


def _entry(item: object, plugin: object, package: str, version: str) -> Entry:
    if not isinstance(item, Registration):
        raise SeqfwError("seqfw_components must return a list of Registration.")
    if not (isinstance(item.kind, str) and isinstance(item.name, str)):
        raise SeqfwError("a Registration's kind and name must be strings.")
    target, task = _absolute(item.target, plugin), _absolute(item.task, plugin)
    return Entry(item.kind, item.name, target, _summary(item), package, version, task, item.listed)


def _absolute(target: Any, plugin: object) -> Any:
    """A module's name that starts with a dot is relative to the plugin's package, as in an import."""
    if isinstance(target, str) and target.startswith("."):
        return resolve_name(target, getattr(plugin, "__package__", None))
    return target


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
    place = zlib.crc32(bytes(path.resolve()))  # two files of one name must not share their submodules
    spec = spec_from_file_location(f"seqfw_local_{path.stem}_{place}", path)
    if spec is None or spec.loader is None:
        raise SeqfwError("it is not a .py file.")
    module = sys.modules[spec.name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[spec.name]
        raise
    return module
