"""What `build` works out for a forecaster: its season, its window, its scaling and its linear part."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seqfw import SeqfwError
from seqfw.data import Array, Example
from seqfw.plugin import suggest
from seqfw_plugins.forecast.scaling import Scaled, Scaling
from seqfw_plugins.forecast.seasons import find_season
from seqfw_plugins.forecast.series.alignment import in_column_order
from seqfw_plugins.forecast.series.clock import DAY, Clock
from seqfw_plugins.forecast.windows import Windows

OUTLIER = 20
"""On the common scale, a value counts as no further away than this."""
_LEAST_WINDOW, _MOST_WINDOW = 60, 2016
_WEEKS_TO_LEARN_A_YEAR = 230
"""With fewer, a window of a year has too many weights to fit."""
_FEWEST_ORIGINS = 8
_SAMPLED_VALUES = 5_000_000


def fit_series(examples: Sequence[Example], options: Any) -> dict[str, Any]:
    """The model's own order of columns is `order`, an index into `columns` that begins with the targets."""
    columns = list(examples[0]["columns"])
    for key in ("targets", "known"):
        for name in getattr(options, key):
            if name not in columns:
                raise SeqfwError(
                    f"head.{key}: there is no column of values '{name}'. {suggest(name, columns)} "
                    "A count such as `month` is a value only where data.series lists it, with the others."
                )
    labels = options.targets or [name for name in columns if name not in options.known]
    if not labels or set(labels) & set(options.known):
        raise SeqfwError("A column in head.known is not forecast. Name the others in head.targets.")
    ordered = [*labels, *(name for name in columns if name not in labels)]
    series = [in_column_order(example, ordered).astype(np.float32) for example in examples]
    if empty := [name for i, name in enumerate(ordered) if all(np.isnan(values[:, i]).all() for values in series)]:
        raise SeqfwError(f"The column '{empty[0]}' has no value to learn from. Choose others with data.series.")
    season = options.season or find_season(examples, [values[:, 0] for values in series])
    longest, clock = max(map(len, series)), examples[0].get("clock")
    has_years_of_days = clock and Clock(*clock).resolution == DAY and longest >= _WEEKS_TO_LEARN_A_YEAR * season
    window, season = _window(options, season, longest, 53 * season if has_years_of_days else _LEAST_WINDOW)
    windows = Windows(series, [0] * len(series), list(range(len(labels))), window, options.horizon)
    if len(windows.origins) < _FEWEST_ORIGINS:
        raise SeqfwError("The training series has too few values to learn from. Give more rows.")
    sample = windows.at(windows.sample(np.random.default_rng(0), _SAMPLED_VALUES // (window * len(columns)) + 99)).mT
    known = torch.tensor([ordered.index(name) for name in options.known], dtype=torch.int64)
    found: dict[str, Any] = {"columns": columns, "labels": labels, "order": [columns.index(name) for name in ordered]}
    signed = np.all([(values[:, : len(labels)] < 0).any(0) for values in series], 0)
    found |= {"window": window, "season": season, "signed": torch.from_numpy(signed)}
    return found | _best_scaling(sample, known, window, season, len(labels))


def _window(options: Any, season: int, longest: int, least: int) -> tuple[int, int]:
    """A whole number of seasons, and the season. One that the window cannot hold twice is not used."""
    wanted = options.window or min(max(least, 8 * season, 7 * options.horizon), _MOST_WINDOW, longest // 2)
    if longest < (needed := max(options.window or 0, options.horizon) + _FEWEST_ORIGINS):
        raise SeqfwError(
            f"The training series is too short: it has {longest} rows, and needs {needed}. "
            "Give more rows, or lower head.window or head.horizon."
        )
    return (math.ceil(wanted / season) * season, season) if wanted >= season else (wanted, 1)


def _best_scaling(sample: Tensor, known: Tensor, window: int, season: int, targets: int) -> dict[str, Any]:
    """`sample` is [windows, columns, steps]. A target is put in logarithms if its linear forecast is then better."""
    past, future, columns = sample[:, :, :window], sample[:, :, window:], sample.shape[1]
    tables = _known_tables(sample[:, known].double()) | {"known": known}
    least = sample.nan_to_num(math.inf).amin((0, 2))[:, None]

    def attempt(logs: Tensor) -> tuple[dict[str, Any], Tensor]:
        own = tables | {"logs": logs, "usual_spread": torch.full((columns, 1), 1e-6)}
        scaling = Scaling(season, columns, **own, effects=torch.zeros(columns, len(known)))
        rough = scaling(past, future[:, known])
        own["usual_spread"] = rough.spread.median(0).values.clamp(min=1e-6)
        own["effects"] = _effects(rough, scaling.standardised(past[:, known], future[:, known])[0], targets)
        scaling = Scaling(season, targets, **own)
        scaled = scaling(past, future[:, known])
        wanted = scaling.like(scaled, future[:, :targets]).clamp(-OUTLIER, OUTLIER)
        linear = torch.stack([_autoregression(scaled.values[:, i], wanted[:, i], season) for i in range(targets)])
        forecast = torch.einsum("btw,twh->bth", scaled.values[:, :targets], linear)
        errors = (scaling.undo(scaled, forecast) - future[:, :targets]).abs() / scaled.level
        misses = (forecast - wanted).abs().nanmean(0).nan_to_num(1).clamp(min=1e-4)
        return {"scaling": own, "linear": linear, "misses": misses}, errors.clamp(max=OUTLIER).nanmean((0, 2))

    plain, errors = attempt(least.isnan())
    if not (least[:targets] >= 0).any():
        return plain
    logs = least >= 0
    logs[:targets, 0] &= attempt(logs.clone())[1] < 0.995 * errors
    return attempt(logs)[0]


def _known_tables(values: Tensor) -> dict[str, Tensor]:
    """A column that is always positive, as a price is, acts by its ratios."""
    logs = (values.nan_to_num(1) > 0).all(2).all(0)[:, None]
    values = torch.where(logs, values.log(), values)
    mean = values.nanmean((0, 2))[:, None]
    spread = (values - mean).square().nanmean((0, 2)).sqrt()[:, None]
    return {"known_logs": logs, "known_mean": mean.float(), "known_spread": spread.float().clamp(min=1e-20)}


def _effects(scaled: Scaled, known: Tensor, targets: int) -> Tensor:
    """[columns, known] How each target changes from one step to the next, with the known columns' changes."""
    effects = torch.zeros(scaled.values.shape[1], known.shape[1])
    for target in range(targets * bool(known.shape[1])):
        both_given = (scaled.given[:, target, 1:] * scaled.given[:, target, :-1]).flatten() > 0
        x = known.diff(dim=2).mT.flatten(0, 1)[both_given].double()
        y = (scaled.values * scaled.spread)[:, target].diff(dim=1).flatten()[both_given].double()
        effects[target] = torch.linalg.solve(x.T @ x + torch.eye(x.shape[1]), x.T @ y)
    return effects


def _autoregression(past: Tensor, future: Tensor, season: int) -> Tensor:
    """[window, horizon] Ridge regression that shrinks a weight more the further back it looks. Generalised
    cross-validation chooses how much, and whether the distance counts in rows or in seasons."""
    whole = ~future.isnan().any(1)
    rows = whole if 2 * whole.sum() > len(whole) else torch.ones_like(whole)
    # Windows overlap, so one that is drawn twice is no more evidence.
    rows = rows.nonzero()[:, 0][np.unique(past[rows].sum(1).numpy(), return_index=True)[1]]
    x, y = past[rows].clamp(-OUTLIER, OUTLIER).double(), _carried_forward(future[rows].numpy()).double()
    gram, products, lags = x.T @ x, x.T @ y, torch.arange(x.shape[1] - 1, -1, -1).double()
    candidates = []
    for reach in (1 / (lags // season + 1), 1 / (lags + 1), 1 / (lags + 1).sqrt()):
        spread, axes = torch.linalg.eigh(gram * reach * reach[:, None])
        spread, along = spread.clamp(min=0), axes.T @ (products * reach[:, None])
        for ridge in np.logspace(-4, 4, 17).tolist():
            kept = spread + ridge
            squares = (y.square().sum() - (along.square().sum(1) * (kept + ridge) / kept**2).sum()).clamp(min=0)
            criterion = float(squares / (len(x) - 2 * (spread / kept).sum()).clamp(min=1e-3) ** 2)
            candidates.append((criterion, axes @ (along / kept[:, None]) * reach[:, None]))
    best: Tensor = min(candidates, key=lambda candidate: candidate[0])[1]
    return best.float()


def _carried_forward(rows: Array) -> Tensor:
    latest = np.maximum.accumulate(np.where(np.isnan(rows), 0, np.arange(rows.shape[1])), 1)
    return torch.from_numpy(np.take_along_axis(rows, latest, 1)).nan_to_num(0)
