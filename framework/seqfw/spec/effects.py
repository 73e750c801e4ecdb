"""Refuses an override that would have no effect. A spec file may hold such keys, as a run's own does."""

from collections.abc import Iterator, Mapping
from typing import Any

from seqfw.errors import SeqfwError
from seqfw.options import NONE
from seqfw.spec.loading import Spec
from seqfw.spec.overrides import is_within, steps
from seqfw.spec.train import TrainOptions

Overrides = Mapping[str, Any]

_SPLITTING = ("dev_share", "max_dev")
_NOT_READING = (*_SPLITTING, "max_characters", "normalize")


def check_effects(spec: Spec, overrides: Overrides, *, learns: bool, has_dev: bool, tunes: bool = False) -> None:
    reasons = dict(_reasons(spec, learns, has_dev, tunes))
    for key in _leaves(overrides):
        if reason := next((reason for place, reason in reasons.items() if is_within(key, place)), None):
            raise SeqfwError(f"--set {key} has no effect: {reason}. Leave it out.")
    places = [".".join(steps(key)) for key in overrides]
    for number, key in enumerate(places):
        if later := next((other for other in places[number + 1 :] if is_within(key, other)), None):
            raise SeqfwError(f"--set {key} has no effect: --set {later} comes after it, and replaces it.")
    _check_none_is_meant(spec, overrides)


def _check_none_is_meant(spec: Spec, overrides: Overrides) -> None:
    """Where the head's option is a text, and absent as it is, the user can only have meant `none` as a text."""
    head = spec.written.get("head")
    for name, info in spec.head.cls.Options.model_fields.items():
        was = head.get(name, info.default) if isinstance(head, dict) else info.default
        if overrides.get(f"head.{name}") == NONE and info.annotation == str | None and was in (None, NONE):
            raise SeqfwError(
                f"--set head.{name}={NONE} has no effect: that word leaves an option out, and this one is out "
                "already. For a name, choose another word."
            )


def check_reading_only(overrides: Overrides) -> None:
    """For a command that reads data for a model that is already trained."""
    for name in _NOT_READING:
        if f"data.{name}" in overrides:
            raise SeqfwError(f"--set data.{name} has no effect: it counts only where a run is built. Leave it out.")


def reading_keys(overrides: Overrides) -> set[str]:
    """The keys of `[data]` that some reader must consult."""
    given = _leaves(overrides).items()
    keys = {steps(key)[1] for key, value in given if key.startswith("data.") and value not in (NONE, None)}
    return keys - {"reader", *_NOT_READING}


def _leaves(overrides: Overrides) -> dict[str, Any]:
    """A table that is given whole stands for its keys."""
    found: dict[str, Any] = {}
    for key, value in overrides.items():
        is_table = isinstance(value, Mapping)
        found |= _leaves({f"{key}.{k}": v for k, v in value.items()}) if is_table else {".".join(steps(key)): value}
    return found


def _reasons(spec: Spec, learns: bool, has_dev: bool, tunes: bool) -> Iterator[tuple[str, str]]:
    splitting = [f"data.{name}" for name in _SPLITTING]
    if not tunes:
        yield "tune", "only `seqfw tune` reads that table"
    if not learns:
        yield from dict.fromkeys(["train", "data.normalize", *splitting], "nothing is trained").items()
    elif spec.head.cls.is_solved(spec.head.options):
        reason = f"{spec.head} is solved at once here, with no gradient descent"
        yield from ((f"train.{name}", reason) for name in TrainOptions.model_fields if name != "seed")
    elif spec.train.minutes:
        replaced = ["train.epochs", "train.min_steps", "train.patience"]
        yield from dict.fromkeys(replaced, "train.minutes takes its place").items()
    if has_dev:
        yield from dict.fromkeys(splitting, "the dev data is given, so nothing is held out").items()
    if not spec.task.normalizes:
        yield "data.normalize", f"{spec.head} reads its input as it is"
    for part in spec.parts():
        for name, reason in part.options.without_effect().items():
            yield name if name.startswith("train.") else f"{part.place}.{name}", reason
