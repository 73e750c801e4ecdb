"""One self-contained page about a run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import tomlkit

from seqfw.inspection import charts
from seqfw.inspection.reach import gradient_reach
from seqfw.inspection.summary import sentences
from seqfw.tasks.scores import Row
from seqfw.training.folder import read_jsonl
from seqfw.training.run import StoredRun

_TITLES = {"by_label": "Scores by label", "by_length": "Scores by input length", "mistakes": "Most confident mistakes"}


def page(run: StoredRun, scores: dict[str, Any] | None, data: str) -> str:
    """`scores` is what `evaluate --json` gives on the `data` so named. With none, the run's own are shown."""
    against = data
    if scores is None:
        against = run.description.measured_against or "the dev data"
        scores = run.folder.read_evaluation()
    metrics = {name: value for name, value in scores.items() if not isinstance(value, list)}
    tables = {name: rows for name, rows in scores.items() if name not in metrics}
    drawn = {"significance", "drawn"} | ({"confusions"} if _is_confusion_matrix(tables) else set())
    history = read_jsonl(run.folder.metrics)
    listed = {name: _aligned(rows) for name, rows in tables.items() if rows and name not in drawn}
    curves = tables.get("drawn") or [{}]
    sections = {
        "Answers": list(charts.curves_in_bands(curves)) if _has_columns(curves, "step") else [],
        "Learning": list(_learning(history)),
        "Memory": list(_memory(run)),
        f"Errors on {data}": list(_errors(tables, next(iter(metrics), ""))),
    }
    template: jinja2.Template = jinja2.Template(
        Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True
    )
    return template.render(
        name=run.folder.path.resolve().name,
        run=run.description,
        unfinished=run.manifest.status != "trained",
        summary=list(sentences(metrics, tables, history, against, run.spec.task)),
        data=data,
        metrics=metrics,
        sections=sections,
        tables={_TITLES.get(name, name.replace("_", " ").capitalize()): rows for name, rows in listed.items()},
        spec=tomlkit.dumps(run.description.spec),
    )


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
    """A plugin's table may share a name with one of these, and have other columns. It is then only listed."""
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


def _aligned(rows: list[Row]) -> list[Row]:
    """Gives every row every column, in one order."""
    names = dict.fromkeys(name for row in rows for name in row)
    return [{name: row.get(name, "") for name in names} for row in rows]
