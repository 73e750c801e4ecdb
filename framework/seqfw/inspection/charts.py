"""The pictures of `report` and `trace`."""

import io
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from seqfw.errors import SeqfwError
from seqfw.inspection.trace import HeatMap
from seqfw.system import plots
from seqfw.tasks.scores import Row

_MOST_MAPS = 24
_MOST_TICKS = 60
_MOST_LABELS, _LONGEST_LABEL = 25, 28


def lines(
    title: str, across: str, curves: Mapping[str, tuple[Sequence[Any], Sequence[float]]], log: bool = False
) -> str:
    """As SVG. Each curve is its x and y values."""
    svg = io.StringIO()
    with plots.figure(svg, (4.6, 3)) as figure:
        axes = figure.subplots()
        for name, (x, y) in curves.items():
            axes.plot(x, np.array(y, float), marker="o" * (len(x) < 40), markersize=3, label=name)
            if isinstance(x[0], int):
                axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            elif len(x) > 6:
                axes.tick_params("x", rotation=90)
        axes.set(title=title, xlabel=across, yscale="log" if log else "linear")
        if len(curves) > 1 or log:
            axes.legend(frameon=False)
    return _inline(svg)


def forecasts(steps: list[Row]) -> list[str]:
    """As SVG, for each series: its past and what came, the forecast, and its interval."""
    drawings = []
    for name in dict.fromkeys(row["series"] for row in steps):
        rows, svg = [row for row in steps if row["series"] == name], io.StringIO()
        x, truth, forecast, lower, upper = (
            np.array([row.get(key) for row in rows], float) for key in ("step", "truth", "forecast", "lower", "upper")
        )
        ahead = int((x > 0).sum())
        with plots.figure(svg, (4.6, 3)) as figure:
            axes = figure.subplots()
            axes.plot(x, truth, color="0.35", linewidth=1, label="true")
            axes.plot(x, forecast, color="C0", marker="o" * (ahead < 10), markersize=3, label="forecast")
            if any("lower" in row for row in rows):
                axes.fill_between(x, lower, upper, color="C0", alpha=0.25, linewidth=4 * (ahead == 1), label="interval")
            axes.set(title=str(name)[:40], xlabel="steps ahead")
            axes.legend(frameon=False, ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.2))
        drawings.append(_inline(svg))
    return drawings


def confusion_matrix(by_label: list[Row], confusions: list[Row]) -> str:
    """As SVG, for the labels that are confused most. A cell's shade is its share of the row."""
    counts = Counter({(row["gold"], row["predicted"]): row["count"] for row in confusions})
    counts.update({(row["label"], row["label"]): round((row["recall"] or 0) * row["examples"]) for row in by_label})
    totals: Counter[str] = Counter()
    for (gold, predicted), count in counts.items():
        totals.update(dict.fromkeys((gold, predicted), count * (gold != predicted)))
    names = sorted(name for name, _ in totals.most_common(_MOST_LABELS))
    matrix = np.array([[counts[gold, predicted] for predicted in names] for gold in names])
    shares, svg = matrix / matrix.sum(1, keepdims=True).clip(min=1), io.StringIO()
    margin = 1 + 0.13 * min(max(map(len, names)), _LONGEST_LABEL)  # in inches, which holds Chinese too
    with plots.figure(svg, (margin + 0.4 * max(len(names), 6), margin + 0.3 * max(len(names), 6))) as figure:
        axes = figure.subplots()
        _shade(axes, HeatMap("Confusion matrix", names, names, shares.tolist()))
        axes.set(xlabel="predicted", ylabel="gold")
        for row, column in np.argwhere(matrix):
            colour = "white" if shares[row, column] > 0.5 * shares.max() else "black"
            axes.text(column, row, str(matrix[row, column]), ha="center", va="center", color=colour, size=7)
    return _inline(svg)


def draw_heat_maps(maps: Sequence[HeatMap], path: Path) -> None:
    if not (maps := maps[:_MOST_MAPS]):
        raise SeqfwError("This model has no states, attention or feature weights to draw.")
    across = min(3, len(maps))
    down, height = math.ceil(len(maps) / across), 1.6 + 0.17 * min(max(len(m.rows) for m in maps), _MOST_TICKS)
    with plots.figure(path, (4.8 * across, height * down)) as figure:
        for number, heat_map in enumerate(maps, 1):
            axes = figure.add_subplot(down, across, number)
            figure.colorbar(_shade(axes, heat_map), ax=axes, shrink=0.8)


def _shade(axes: Axes, heat_map: HeatMap) -> Any:
    values = np.array(heat_map.values)
    largest, signed = np.abs(values).max() or 1, values.min() < 0
    colours = {"cmap": "RdBu_r", "vmin": -largest} if signed else {"cmap": "Blues", "vmin": 0}
    image = axes.imshow(values, aspect="auto", interpolation="none", vmax=largest, **colours)
    axes.set_title(heat_map.title)
    for axis, labels in ((axes.yaxis, heat_map.rows), (axes.xaxis, heat_map.columns)):
        if labels:
            every = math.ceil(len(labels) / _MOST_TICKS)
            shown = [label[:_LONGEST_LABEL].replace("\n", "\\n") for label in labels[::every]]
            axis.set_ticks(range(0, len(labels), every), shown)
    axes.tick_params("x", rotation=90 if max(map(len, heat_map.columns), default=0) > 3 else 0)
    return image


def _inline(svg: io.StringIO) -> str:
    return "<svg" + svg.getvalue().partition("<svg")[2]
