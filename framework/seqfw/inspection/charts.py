"""The pictures of `report` and `trace`."""

import io
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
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


def curves_in_bands(table: list[Row]) -> Iterator[str]:
    """As SVG, a chart for each value of the first column. The second runs across, `lower` and `upper` make a band,
    and each other column is a curve."""
    title, across, *names = dict.fromkeys(name for row in table for name in row)
    for value in dict.fromkeys(row[title] for row in table):
        rows, svg = [row for row in table if row[title] == value], io.StringIO()
        x = [row[across] for row in rows]
        curves = {name: np.array([row.get(name) for row in rows], float) for name in names}
        with plots.figure(svg, (4.6, 3)) as figure:
            axes = figure.subplots()
            if {"lower", "upper"} <= curves.keys():
                axes.fill_between(x, curves.pop("lower"), curves.pop("upper"), color="0.8", lw=3, label="interval")
            for name, y in curves.items():
                axes.plot(x, y, marker="o" if np.isfinite(y).sum() < 10 else "", markersize=3, label=name)
            axes.set(title=str(value)[:40], xlabel=across)
            axes.legend(frameon=False, ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.2))
        yield _inline(svg)


def scatter(rows: list[Row]) -> str:
    """As SVG. The line of right answers is drawn where both sides are of one scale."""
    gold, predicted = (np.array([row[name] for row in rows], float) for name in ("gold", "predicted"))
    svg, ends = io.StringIO(), [gold.min(), gold.max()]
    with plots.figure(svg, (4.6, 4)) as figure:
        axes = figure.subplots()
        axes.scatter(gold, predicted, s=9, alpha=0.5, linewidths=0)
        if abs(predicted.mean() - gold.mean()) <= gold.std():
            axes.plot(ends, ends, color="0.5", lw=1, label="right answers")
            axes.legend(frameon=False)
        axes.set(title="Answers beside the true values", xlabel="true", ylabel="answered")
    return _inline(svg)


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
        left_out = f", without {len(totals) - len(names):,} labels that are confused less" * (len(totals) > len(names))
        _shade(axes, HeatMap(f"Confusion matrix{left_out}", names, names, shares.tolist()))
        axes.set(xlabel="answered", ylabel="true")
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
