"""A run of an earlier format: the framework's step for its folder, and each plugin's for its own parts."""

import json
import pkgutil
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FORMAT = 3
"""The version of run folders and exported files. A newer one is refused."""

Table = dict[str, Any]


@dataclass(frozen=True)
class OldPart:
    """One component in a run's spec."""

    place: str
    """Such as `encoder.cell`. Its fitted values have the keys `PLACE/NAME`."""
    options: Table
    """Its table in the spec, with its `type`."""


@dataclass(frozen=True)
class OldRun:
    """What a plugin's step gets, and changes in place.

    A step goes by what it finds, and leaves alone what is up to date: a run that a later release trained on has that
    release's number, whoever wrote its values.
    """

    spec: Table
    fitted: Table
    weights: Table
    """The head's `state_dict`; for a copy of a run inside another, the whole model's. Where only a spec is
    wanted, this is empty, and `fitted` may be."""
    foreign: frozenset[str]
    """The names of the parts that came from other packages than the step's."""

    def parts(self, name: str) -> list[OldPart]:
        """The plugin's own components of that name, wherever they stand."""
        names = () if name in self.foreign else (name,)
        return [part for part in _parts(self.spec, "") if part.options["type"].rpartition(":")[2] in names]

    def add_options(self, name: str, values: Table) -> None:
        """Gives those components the options that they lack, as a spec would write them."""
        for part in self.parts(name):
            for option, value in values.items():
                part.options.setdefault(option, value)

    def rename_option(self, name: str, old: str, new: str) -> None:
        """In those components that have it."""
        for part in self.parts(name):
            if old in part.options:
                part.options[new] = part.options.pop(old)

    def add_fitted(self, name: str, values: Table) -> None:
        """Gives those components the fitted values that they lack."""
        for part in self.parts(name):
            for key, value in values.items():
                self.fitted.setdefault(f"{part.place}/{key}", value)

    def rename_weights(self, pattern: str, replacement: str) -> None:
        """As `re.sub` does, in the name of each."""
        for old in list(self.weights):
            self.weights[re.sub(pattern, replacement, old)] = self.weights.pop(old)


def migrate_parts(
    spec: Table, plugins: Sequence[Mapping[str, str]], fitted: Table, weights: Table, steps: Sequence[tuple[str, str]]
) -> None:
    """`plugins` made the spec's parts. Each of `steps` is a package, and its function as "module:attribute"."""
    for value in fitted.values():
        if isinstance(value, dict) and {"spec", "fitted"} <= value.keys():  # from `copy_of_run`
            migrate_parts(value["spec"], value.setdefault("plugins", []), value["fitted"], weights, steps)
    for package, step in steps:
        own = {used["name"] for used in plugins if used["package"] == package}
        if own or not plugins:  # format 1 did not list them for a copy
            foreign = frozenset(used["name"] for used in plugins) - own
            pkgutil.resolve_name(step)(OldRun(spec, fitted, weights, foreign))


def migrate_spec(table: Table, path: Path, steps: Sequence[tuple[str, str]]) -> None:
    """Where `path` is an older run's spec.toml, it goes on describing that model. Any other is left alone."""
    plugins = []
    with suppress(OSError, ValueError, LookupError, TypeError):  # it lies in no run
        manifest = json.loads(path.with_name("run.json").read_bytes())
        if path.name == "spec.toml" and manifest["format"] < FORMAT:
            plugins = manifest["plugins"]
    if plugins:
        migrate_parts(table, plugins, {}, {}, steps)


def migrate_manifest(stored: Table, derived: Path, metrics: Path) -> Table:
    """run.json. `derived` is the run's folder of examples, and `metrics` its log of epochs."""
    if stored["format"] < 2:
        stored["local_names"] = None
    if stored["format"] < 3:
        # Its split cannot be made again, so the rows that are held out now may have been learnt.
        stored["held_out_used"] = stored["status"] != "built"
        if any(derived.glob("teacher-*.jsonl")):  # a student, whose scores did not say so
            stored["measured_against"] = "a teacher"
            stored["metrics"] = {_as_agreement(name): value for name, value in stored["metrics"].items()}
    if stored.get("weights_stored") is None:
        stored["weights_stored"] = metrics.exists()
    return stored


def migrate_evaluation(stored: Table) -> Table:
    """evaluation.json."""
    for row in stored.pop("reading", []):
        stored["significance"] = [{key.replace("its score", "baseline_score"): value for key, value in row.items()}]
    return stored


def _as_agreement(metric: str) -> str:
    return metric.replace("accuracy", "agreement") if "accuracy" in metric else f"agreement_{metric}"


def _parts(value: Any, place: str) -> Iterator[OldPart]:
    if isinstance(value, dict) and isinstance(value.get("type"), str):
        yield OldPart(place, value)
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _parts(item, f"{place}.{key}".lstrip("."))
