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
_MOST_LABELS = 25


def lines(
    title: str, across: str, curves: Mapping[str, tuple[Sequence[Any], Sequence[float]]], log: bool = False
) -> str:
    """As SVG. Each curve is its x and y values."""
    svg = io.StringIO()
    with plots.figure(svg, (4.6, 3)) as figure:
        axes = figure.subplots()
        for name, (x, y) in curves.items():
            axes.plot(x, y, marker="o" * (len(x) < 40), markersize=3, label=name)
            if isinstance(x[0], int):
                axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set(title=title, xlabel=across, yscale="log" if log else "linear")
        if len(curves) > 1 or log:
            axes.legend(frameon=False)
    return _inline(svg)


def confusion_matrix(by_label: list[Row], confusions: list[Row]) -> str:
    """As SVG, for the commonest labels. A cell's shade is its share of the row."""
    counts = Counter({(row["gold"], row["predicted"]): row["count"] for row in confusions})
    counts.update({(row["label"], row["label"]): round(row["recall"] * row["examples"]) for row in by_label})
    totals: Counter[str] = Counter()
    for (gold, predicted), count in counts.items():
        totals.update({gold: count, predicted: count})
    names = sorted(name for name, _ in totals.most_common(_MOST_LABELS))
    matrix = np.array([[counts[gold, predicted] for predicted in names] for gold in names])
    shares, svg = matrix / matrix.sum(1, keepdims=True).clip(min=1), io.StringIO()
    with plots.figure(svg, (max(4.6, 2 + 0.36 * len(names)), max(3, 1.5 + 0.3 * len(names)))) as figure:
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
            shown = [label[:28].replace("\n", "\\n") for label in labels[::every]]
            axis.set_ticks(range(0, len(labels), every), shown)
    axes.tick_params("x", rotation=90 if len(heat_map.columns) > 5 else 0)
    return image


def _inline(svg: io.StringIO) -> str:
    return "<svg" + svg.getvalue().partition("<svg")[2]
