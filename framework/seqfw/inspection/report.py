"""One self-contained page about a run."""

from collections.abc import Iterator
from pathlib import Path

import jinja2
import tomlkit

from seqfw.inspection import charts
from seqfw.inspection.listings import listing, mistakes_by_label, total
from seqfw.inspection.reach import gradient_reach
from seqfw.inspection.summary import Findings, cautions, sentences
from seqfw.tasks.scores import Row
from seqfw.training.run import StoredRun

_TITLES = {"by_label": "Scores by label, the worst first", "by_length": "Scores by input length"}
_PHONE = 44
"""Its width, in characters."""


def page(run: StoredRun, found: Findings) -> str:
    """A plugin's table may have the name of one that is drawn, and other columns. It is then only listed."""
    tables = dict(found.tables)
    if _has_columns(tables.get("by_label", [{}]), "f1"):
        tables["by_label"] = sorted(tables["by_label"], key=lambda row: row["f1"] or 0)
    columns = {"drawn": ["step"], "scatter": ["gold", "predicted"], "answers": ["text"], "mistakes": ["text"]}
    viewed = {name: rows for name, rows in tables.items() if name in columns and _has_columns(rows, *columns[name])}
    viewed["totals"] = [row for row in tables.get("totals", []) if _has_columns([row], "table", "count")]
    unlisted = {"significance", *(name for name in viewed if viewed[name])}
    if _is_confusion_matrix(tables):
        unlisted.add("confusions")
    template: jinja2.Template = jinja2.Template(
        Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True
    )
    by_label = mistakes_by_label(viewed)
    return template.render(
        name=run.folder.path.resolve().name,
        run=run.description,
        cautions=list(cautions(run, found)),
        summary=list(sentences(run, found)),
        metrics=found.metrics,
        answer_charts=list(_answers(viewed)),
        answers=listing(viewed, "answers"),
        error_charts=list(_errors(tables, found.metric)),
        tables={
            _TITLES.get(name, name.replace("_", " ").capitalize()): _aligned(rows)
            for name, rows in tables.items()
            if rows and name not in unlisted
        },
        is_wide=_is_wide,
        mistakes=listing(viewed, "mistakes"),
        by_label=by_label,
        anchors={label: f"label-{number}" for number, label in enumerate(by_label)},
        learning_charts=[*_learning(found.history), *_memory(run)],
        spec=tomlkit.dumps(run.description.spec),
    )


def _answers(tables: dict[str, list[Row]]) -> Iterator[tuple[list[str], int]]:
    """Charts, each set with the number of examples that it leaves out."""
    if rows := tables.get("drawn"):
        curves = list(charts.curves_in_bands(rows))
        yield curves, total(tables, "drawn") - len(curves)
    if rows := tables.get("scatter"):
        yield [charts.scatter(rows)], total(tables, "scatter") - len(rows)


def _learning(history: list[Row]) -> Iterator[str]:
    rows = [row | {f"dev {name}": value for name, value in row.get("dev", {}).items()} for row in history]
    dev = next((f"dev {name}" for row in history for name in row.get("dev", {})), "")
    wanted = {
        "Training loss": ["loss"],
        dev.capitalize(): [dev],
        "The gradient's norm": ["gradient_norm", "largest_gradient_norm"],
        "Share of steps that were clipped": ["clipped"],
    }
    for title, names in wanted.items():
        having = [row for row in rows if _has_columns([row], "epoch", *names)]
        if len(having) > 1:
            epochs = [row["epoch"] for row in having]
            curves = {name.replace("_", " "): (epochs, [row[name] for row in having]) for name in names}
            yield charts.lines(title, "epoch", curves, log=len(names) > 1)


def _memory(run: StoredRun) -> Iterator[str]:
    if reach := gradient_reach(run):
        curves = {name: (range(len(norms)), [max(norm, 1e-20) for norm in norms]) for name, norms in reach.items()}
        yield charts.lines("Gradient that reaches a token", "steps back", curves, log=True)


def _errors(tables: dict[str, list[Row]], metric: str) -> Iterator[str]:
    by_length, by_label, confusions = (tables.get(name, []) for name in ("by_length", "by_label", "confusions"))
    if by_length and _has_columns(by_length, "words", metric):
        curve = [row["words"] for row in by_length], [row[metric] for row in by_length]
        yield charts.lines(f"{metric.capitalize()} by input length", "words", {metric: curve})
    if by_label and _is_confusion_matrix(tables):
        yield charts.confusion_matrix(by_label, confusions)


def _is_confusion_matrix(tables: dict[str, list[Row]]) -> bool:
    return (
        {"by_label", "confusions"} <= tables.keys()
        and _has_columns(tables["by_label"], "label", "recall", "examples")
        and _has_columns(tables["confusions"], "gold", "predicted", "count")
    )


def _has_columns(rows: list[Row], *names: str) -> bool:
    return all(name in row for row in rows for name in names)


def _is_wide(rows: list[Row]) -> bool:
    """Whether its columns would not fit a phone. Each is as wide as a number, or as its name's longest word."""
    return sum(max(6, *map(len, name.split("_"))) for name in rows[0]) > _PHONE


def _aligned(rows: list[Row]) -> list[Row]:
    """Gives every row every column, in one order."""
    names = dict.fromkeys(name for row in rows for name in row)
    return [{name: row.get(name, "") for name in names} for row in rows]
