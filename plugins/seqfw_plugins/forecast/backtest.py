"""Scores a forecaster from rolling origins, beside the forecasts that need no model."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqfw import SeqfwError
from seqfw.data import Array, Example
from seqfw.tasks import Description, Input, Predictor, Scores
from seqfw_plugins.forecast.histories import keep_histories, rows_before
from seqfw_plugins.forecast.seasons import carried_forward, find_season, naive_error
from seqfw_plugins.forecast.series.alignment import in_column_order, on_learnt_clock, step_warning

log = logging.getLogger("seqfw.forecast")

_MOST_FORECASTS = 5000
"""With more origins, they are thinned evenly."""
_DRAWN = 6


@dataclass(frozen=True)
class ScoredSeries:
    name: str
    values: Array
    first: int
    """The rows before this one are history, and are not scored."""
    naive_error: Array | None = None
    """Over the whole training series, where that is longer than `values`."""


def series_values(example: Example, item: Input) -> Array:
    """A model that takes no gaps gets the rows that have none."""
    values = in_column_order(example, item.columns).astype(np.float32)
    return values if item.gaps else values[~np.isnan(values).any(1)]


def scored_series(model: Description, examples: Sequence[Example]) -> list[ScoredSeries]:
    history, horizon, window = model.inputs[0], model.spec["head"]["horizon"], _window(model)
    histories, examples = _split_off_the_past(model, examples)
    found = []
    for example in examples:
        name, values = example.get("id", ""), series_values(example, history)
        if "first" in example:
            found.append(ScoredSeries(name, values, max(example["first"], history.steps)))
        elif name in histories and (before := _continued(model, histories[name], example)) is not None:
            scale = np.array(histories[name]["naive_error"])
            found.append(ScoredSeries(name, np.concatenate([before, values]), len(before), scale))
        elif (first := min(window, len(values) - horizon)) >= max(history.steps, min(window, horizon)):
            found.append(ScoredSeries(name, values, first))
    if not (found := [item for item in found if item.first < len(item.values)]):
        raise SeqfwError(
            f"The series to score is too short: this model reads {window} rows, and forecasts {horizon} more. "
            "Give its past too, in the same table or in one before it: seqfw evaluate MODEL past.csv test.csv. "
            "The two need the same ids, and dates that follow on."
        )
    return sorted(found, key=lambda item: item.name)


def _split_off_the_past(model: Description, examples: Sequence[Example]) -> tuple[dict[str, Any], list[Example]]:
    """The histories by id, and the examples to score.

    Where the model keeps no history of a series, as no file does, its first table is that, if a later one continues it.
    """
    kept = model.notes.get("histories", {})
    examples = [on_learnt_clock(example, model.notes.get("clock")) for example in examples]
    firsts: dict[str, Example] = {}
    given: dict[str, Any] = {}
    for example in examples:
        name = example.get("id", "")
        first = firsts.setdefault(name, example)
        if first is example or "first" in first or name in kept or name in given:
            continue
        season = model.notes.get("season", 1)
        history = keep_histories([first], model.inputs[0], model.labels, _window(model), season)
        if history and _continued(model, history[name], example) is not None:
            given |= history
    past = {id(firsts[name]) for name in given}
    return kept | given, [example for example in examples if id(example) not in past]


def _continued(model: Description, history: dict[str, Any], example: Example) -> Array | None:
    """The rows before an example that continues a history. With no dates, only one too short to stand alone does."""
    is_dated = "clock" in example and history["clock"]
    if not is_dated and len(example["series"]) >= _window(model) + model.spec["head"]["horizon"]:
        return None
    return rows_before(history, example, len(model.inputs[0].columns), _window(model))


def backtest(model: Predictor, examples: Sequence[Example]) -> Scores:
    described = model.description
    scored, horizon = scored_series(described, examples), described.spec["head"]["horizon"]
    targets = [described.inputs[0].columns.index(name) for name in described.labels]
    season = described.notes.get("season") or find_season(examples, [item.values[:, targets[0]] for item in scored])
    # Where fewer rows follow than are forecast, there is one origin.
    lasts = [max(len(item.values) - horizon, item.first) for item in scored]
    stride = sum(last - item.first for item, last in zip(scored, lasts, strict=True)) // _MOST_FORECASTS + 1
    cases = [
        (item, origin)
        for item, last in zip(scored, lasts, strict=True)
        for origin in range(last, item.first - 1, -stride)
        if not np.isnan(item.values[max(origin - _window(described), 0) : origin, targets]).all()
    ]
    answers = model.predict([_inputs(described, item.values, origin) for item, origin in cases])
    sides = {name: np.array([answer[name] for answer in answers]) for name in (answers[0] if answers else ())}
    sides |= _truth_and_baselines(cases, targets, horizon, season)
    if np.isnan(sides["truth"]).all():
        raise SeqfwError("The series to score has no value after its history, so there is nothing to compare with.")

    metrics = _metrics(sides, slice(None))
    # Of several series or columns, the largest would decide a mean of plain errors.
    metric = "mase" if len(scored) * len(targets) > 1 and not math.isnan(metrics["mase"]) else "mae"
    scores = Scores({metric: metrics[metric]} | metrics | {"forecasts": len(cases)}, lower_is_better=True)
    if len(targets) > 1:
        scores.tables["by_column"] = [
            {"column": name, **_metrics(sides, [i])} for i, name in enumerate(described.labels)
        ]
    scores.parts = _errors_by_stretch(sides, scaled=metric == "mase")
    scores.tables["significance"] = [_significance(scores, metric, season)]
    scores.tables["drawn"] = _drawn(described, cases, sides, targets[0])
    scores.tables["totals"] = [{"table": "drawn", "count": len({id(item) for item, _ in cases})}]
    _, aligned = _split_off_the_past(described, examples)
    if warning := step_warning(aligned[0], described.notes.get("clock")):
        scores.warnings.append(warning)
    offered = len(aligned)
    if offered < len(examples):
        log.info(f"A later table continues {len(examples) - offered:,} series, so their first is the past, unscored.")
    if len(scored) < offered:
        scores.warnings.append(f"{offered - len(scored):,} series are too short to score, and are left out.")
    ours, naive = scores.metrics[metric], scores.metrics[f"seasonal_naive_{metric}"]
    if ours > naive > 0:
        repeated = f"the last {season} rows" if season > 1 else "the last value"
        scores.warnings.append(
            f"The model loses to the seasonal naive forecast, which repeats {repeated}: its {metric.upper()} is "
            f"{ours:.4g}, against {naive:.4g}. Use that forecast, or give more rows or more series."
        )
    return scores


def _window(model: Description) -> int:
    return int(model.notes.get("window", model.inputs[0].steps))


def _inputs(model: Description, values: Array, origin: int) -> dict[str, Array]:
    history, *later = model.inputs
    inputs = {history.name: values[max(origin - _window(model), 0) : origin]}
    for item in later:  # past the file's end, the last row stands in, and nothing is scored
        rows = np.minimum(origin + np.arange(item.steps), len(values) - 1)
        inputs[item.name] = values[rows][:, [history.columns.index(name) for name in item.columns]]
    return inputs


def _truth_and_baselines(
    cases: Sequence[tuple[ScoredSeries, int]], targets: list[int], horizon: int, season: int
) -> dict[str, Array]:
    """Each is [forecasts, horizon, targets]."""
    sides = {
        name: np.full((len(cases), horizon, len(targets)), np.nan)
        for name in ("truth", "seasonal_naive", "last_value", "scale")
    }
    prepared: dict[int, tuple[Array, Array, Array]] = {}
    for row, (item, origin) in enumerate(cases):
        if id(item) not in prepared:
            values = item.values[:, targets]
            scale = naive_error(values[: item.first], season) if item.naive_error is None else item.naive_error
            prepared[id(item)] = carried_forward(values, season), carried_forward(values, 1), scale
        by_season, by_row, sides["scale"][row] = prepared[id(item)]
        truth, lag = item.values[origin : origin + horizon, targets], season if origin >= season else 1
        sides["truth"][row, : len(truth)] = truth
        sides["seasonal_naive"][row] = by_season[origin - lag + np.arange(horizon) % lag]
        sides["last_value"][row] = by_row[origin - 1]
    return sides


def _metrics(sides: dict[str, Array], columns: Any) -> dict[str, float]:
    given = ~np.isnan((sides["truth"] + sides["seasonal_naive"])[..., columns])
    flat = {name: values[..., columns][given] for name, values in sides.items()}
    truth, scale = flat["truth"], flat["scale"]
    metrics: dict[str, float] = {}
    for prefix, name in (("", "forecast"), ("seasonal_naive_", "seasonal_naive"), ("last_value_", "last_value")):
        errors = abs(flat[name] - truth)
        metrics |= {f"{prefix}mae": _mean(errors), f"{prefix}rmse": _mean(errors**2) ** 0.5}
        if name != "last_value":
            metrics[f"{prefix}smape"] = 200 * _mean(errors / (abs(flat[name]) + abs(truth)).clip(min=1e-25))
            moving = scale > 0  # a series whose past is flat has no MASE
            metrics[f"{prefix}mase"] = _mean(errors[moving] / scale[moving]) if moving.any() else math.nan
        if name == "forecast" and "lower" in flat:
            metrics["coverage"] = _mean((flat["lower"] <= truth) & (truth <= flat["upper"]))
    return metrics


def _errors_by_stretch(sides: dict[str, Array], scaled: bool) -> dict[str, float]:
    """Neighbouring forecasts overlap, so only whole stretches of them count as independent."""
    errors = abs(sides["forecast"] - sides["truth"])
    if scaled:
        errors /= np.where(sides["scale"] > 0, sides["scale"], np.nan)
    scored = np.flatnonzero(~np.isnan(errors).all((1, 2)))
    stretches = np.array_split(scored, min(len(scored), 10))
    return {f"forecasts {rows[0] + 1:,} to {rows[-1] + 1:,}": float(np.nanmean(errors[rows])) for rows in stretches}


def _significance(scores: Scores, metric: str, season: int) -> dict[str, Any]:
    count, means = int(scores.metrics["forecasts"]), list(scores.parts.values())
    has_margin = count >= 20 and len(means) == 10
    return {
        "examples": count,
        "margin": 2.26 * float(np.std(means, ddof=1)) / 10**0.5 if has_margin else None,  # Student's t
        "better": "lower",
        "baseline": f"repeating the last {season} rows" if season > 1 else "repeating the last value",
        "baseline_score": scores.metrics[f"seasonal_naive_{metric}"],
    }


def _mean(values: Array) -> float:
    return float(values.sum() / max(len(values), 1))


def _drawn(
    model: Description, cases: Sequence[tuple[ScoredSeries, int]], sides: dict[str, Array], column: int
) -> list[dict[str, Any]]:
    """For the report: a few series' last forecast of the first target, a row for each step."""
    latest = list({id(item): row for row, (item, _) in reversed(list(enumerate(cases)))}.values())[::-1]
    table = []
    for row in latest[:: len(latest) // _DRAWN + 1]:
        item, origin = cases[row]
        ahead = {name: sides[name][row, :, 0] for name in ("truth", "forecast", "lower", "upper") if name in sides}
        past = item.values[:origin, column][-max(3 * len(ahead["truth"]), 30) :]
        steps = [{"truth": value} for value in past] + [
            dict(zip(ahead, step, strict=True)) for step in zip(*ahead.values(), strict=True)
        ]
        for step, values in enumerate(steps, 1 - len(past)):
            given = {name: float(value) for name, value in values.items() if not np.isnan(value)}
            table.append({"series": item.name or model.labels[0], "step": step, **given})
    return table
