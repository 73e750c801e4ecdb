"""Chooses a spec's settings by cross-validation, within a time budget.

It changes one key at a time, and keeps a change that scores better on the same folds. With the few trials that
minutes allow, that finds more than a random search, and never ends worse than the spec as it was given.
"""

import json
import logging
import math
import statistics
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from seqfw.data.consulted import expecting
from seqfw.data.given import as_files
from seqfw.data.source import Example
from seqfw.data.splits import is_handful
from seqfw.errors import SeqfwError
from seqfw.registry import Registry
from seqfw.spec import Spec, load_spec
from seqfw.spec.effects import check_effects, reading_keys
from seqfw.system.files import check_writable
from seqfw.system.strict_json import json_value
from seqfw.tasks.scores import Scores
from seqfw.training.building import build_run, check_output
from seqfw.training.dataset import read_training_examples
from seqfw.training.folder import RunFolder, write_json
from seqfw.training.trainer import train_run
from seqfw.workflows.folds import assign_folds, train_without

log = logging.getLogger(__name__)

FOLDS = 5
_WANTED_TRIALS = 10
"""Fewer folds are scored where this many trials would not fit the time."""
_FINAL_FITS = 2.5
"""The last training takes about as long as this many folds."""


@dataclass
class Trial:
    settings: dict[str, Any]
    scores: list[Scores] = field(default_factory=list)
    """For each fold. A trial that is clearly behind is given up before the last."""

    def lead_over(self, other: "Trial") -> float:
        folds = zip(self.scores, other.scores, strict=False)
        return _mean(ours.signed_score - theirs.signed_score for ours, theirs in folds)

    def row(self) -> dict[str, Any]:
        metric = next(iter(self.scores[0].metrics))
        mean = _mean(scores.metrics[metric] for scores in self.scores)
        return {"settings": self.settings, "folds": len(self.scores), metric: mean}


class _Validator:
    """Scores specs on fixed folds, and knows how long one fold takes."""

    def __init__(self, spec: Spec, examples: Sequence[Example], device: torch.device, deadline: float) -> None:
        self.examples, self.device, self.deadline = examples, device, deadline
        self.folds = assign_folds(spec.task, examples, FOLDS, spec.train.seed)
        # No trial is judged by a handful of rows, so small folds are scored together.
        scored = ((examples[row] for fold in self.folds[:count] for row in fold) for count in range(1, FOLDS))
        self.fewest_folds = 1 + sum(map(is_handful, scored))
        self.seconds: list[float] = []

    def score(self, spec: Spec, fold: int) -> Scores:
        began, rows = time.monotonic(), self.folds[fold]
        model = train_without(spec, self.examples, rows, self.device)
        scores = spec.task.evaluate(model, [self.examples[row] for row in rows])
        self.seconds.append(time.monotonic() - began)
        return scores

    def folds_left(self) -> float:
        """How many more fit before the last training must begin. The first one also paid for imports."""
        return (self.deadline - time.monotonic()) / statistics.fmean(self.seconds[1:] or self.seconds) - _FINAL_FITS


def tune(
    source: str | PathLike[str] | Mapping[str, Any],
    overrides: Mapping[str, Any],
    train: Any,
    output: Path,
    deadline: float,
    registry: Registry,
    device: torch.device,
    overwrite: bool,
) -> dict[str, Any]:
    """Leaves the best run, trained. `deadline` is by `time.monotonic`."""
    folder = RunFolder(output)
    check_output(folder, overwrite)
    check_writable(output)
    spec = load_spec(source, overrides, registry)
    check_effects(spec, overrides, learns=True, has_dev=False, tunes=True)
    with folder.receiving_rows() as derived, expecting(reading_keys(overrides)):
        files = as_files(train, spec.task.fields, derived, spec.data.encoding)
        return _search(spec, source, overrides, files, output, deadline, device, overwrite)


def _search(
    spec: Spec,
    source: str | PathLike[str] | Mapping[str, Any],
    overrides: Mapping[str, Any],
    train: Sequence[Path],
    output: Path,
    deadline: float,
    device: torch.device,
    overwrite: bool,
) -> dict[str, Any]:
    registry = spec.head.registry
    choices = {key: values for key, values in spec.tune.items() if key not in overrides}
    if not choices:
        raise SeqfwError(
            'The spec says nothing worth varying. Add a [tune] table, such as "train.epochs" = [5, 10, 20].'
        )
    for key, values in choices.items():  # a wrong one is refused before any training
        for value in values:
            load_spec(source, {**overrides, key: value}, registry)
    # The rows that will score the last run have no say in its settings.
    examples, _ = spec.task.split(read_training_examples(spec, train, registry), spec.data, spec.train.seed)
    validator = _Validator(spec, list(examples), device, deadline)

    best = Trial({}, [validator.score(spec, fold) for fold in range(validator.fewest_folds)])
    while len(best.scores) < FOLDS and validator.folds_left() >= _WANTED_TRIALS * min(len(best.scores), 2):
        best.scores.append(validator.score(spec, len(best.scores)))
    trials, tried = [best], [spec.table()]
    _report(best)
    for key, value in _changes(choices):
        if validator.folds_left() < len(best.scores):
            break
        trial = Trial(best.settings | {key: value})
        candidate = load_spec(source, {**overrides, **trial.settings}, registry)
        if candidate.table() in tried:
            continue
        tried.append(candidate.table())
        for fold in range(len(best.scores)):
            if fold >= max(validator.fewest_folds, 2) and trial.lead_over(best) < 0:
                break
            trial.scores.append(validator.score(candidate, fold))
        trials.append(trial)
        _report(trial)
        if len(trial.scores) == len(best.scores) and trial.lead_over(best) > 0:
            best = trial
    if len(trials) == 1:
        log.warning("There was no time to try another setting, so the spec is trained as it is. Give more --minutes.")

    build_run(load_spec(source, {**overrides, **best.settings}, registry), train, [], output, registry, overwrite)
    run = train_run(output, {}, registry, device)
    result = {
        "settings": best.settings,
        "trials": json_value([trial.row() for trial in trials]),
        "dev": run.manifest.metrics,
    }
    write_json(run.folder.tuning, result)
    return result


def _mean(values: Iterable[float]) -> float:
    """Over the folds on which the metric is defined."""
    return statistics.fmean([value for value in values if not math.isnan(value)] or [math.nan])


def _changes(choices: Mapping[str, list[Any]]) -> Iterator[tuple[str, Any]]:
    """Every key gets a turn before any gets a second. A second round tries each beside what has changed since."""
    for _ in range(2):
        for place in range(max(map(len, choices.values()))):
            yield from ((key, values[place]) for key, values in choices.items() if place < len(values))


def _report(trial: Trial) -> None:
    metric, mean = trial.row().popitem()
    log.info(f"{metric} {mean:.4f} on {len(trial.scores)} folds with {spelt(trial.settings)}")


def spelt(settings: Mapping[str, Any]) -> str:
    """As `--set` takes them."""
    pairs = (f"{key}={json.dumps(value, separators=(',', ':'))}" for key, value in settings.items())
    return " ".join(pairs) or "no change"
