"""A report's opening sentences: how good the model is, how sure that is, and what would improve it."""

from collections.abc import Iterator, Mapping, Sequence

from seqfw.tasks.scores import Row
from seqfw.tasks.task import Task

_SHARES = ("accuracy", "agreement", "f1", "exact_match")
"""Metrics whose names end so are shown as percentages."""
_FEW_EXAMPLES = 200


def sentences(
    metrics: Mapping[str, float | None], tables: Mapping[str, list[Row]], history: Sequence[Row], data: str, task: Task
) -> Iterator[str]:
    """`data` is what the model was measured against. Where nothing stands out, a task's `advice` is given."""
    if not metrics:
        yield "There is no score, as too few examples could be held out. Give --test FILE."
        return
    name, value = next(iter(metrics.items()))
    [significance] = tables.get("significance") or [{}]
    if value is None:
        yield f"Measured against {data}, the model's {name.replace('_', ' ')} is undefined."
        return

    def shown(number: float) -> str:
        return f"{number:.1%}" if name.endswith(_SHARES) and 0 <= value <= 1 else f"{number:.4g}"

    yield f"Measured against {data}, the model's {name.replace('_', ' ')} is {shown(value)}."
    if (simplest := significance.get("baseline_score")) is not None:
        yield f"The simplest baseline, {significance['baseline']}, gets {shown(simplest)}."
    if examples := significance.get("examples"):
        if margin := significance["margin"]:
            doubt = f"{shown(margin).replace('%', ' points')} higher or lower"
            yield f"The model's figure rests on {examples:,} examples, so on more such data it could be {doubt}."
        elif examples < _FEW_EXAMPLES:
            yield f"The model's figure rests on {examples:,} examples, which is too few to say how sure it is."
        if margin and simplest is not None and abs(value - simplest) < margin:
            yield "So the model is not clearly different from the baseline."
    yield (
        _commonest_confusion(tables)
        or _unfinished_learning(history)
        or getattr(task, "advice", "More examples would most likely improve it.")
    )


def _commonest_confusion(tables: Mapping[str, list[Row]]) -> str | None:
    """Where one label taken for another makes up much of the mistakes."""
    labels = {row.get("label") for row in tables.get("by_label", [])}
    confusions = [row for row in tables.get("confusions", []) if {"gold", "predicted", "count"} <= row.keys()]
    total = sum(row["count"] for row in confusions)
    if total < 10 or len(labels) <= 2:
        return None
    gold, predicted, count = (confusions[0][key] for key in ("gold", "predicted", "count"))
    if count <= 0.3 * total or not {gold, predicted} <= labels:
        return None
    return (
        f"{count:,} of its {total:,} mistakes take '{gold}' for '{predicted}', so more examples of those two would "
        "most likely improve it. `seqfw review` finds labels that may be wrong."
    )


def _unfinished_learning(history: Sequence[Row]) -> str | None:
    curve = [next(iter(row["dev"].values())) for row in history if row.get("dev")]
    curve = [value for value in curve if value is not None]
    if len(curve) > 2 and abs(curve[-1] - curve[-2]) > 0.02 * abs(curve[-1]) and curve[-1] in (min(curve), max(curve)):
        return "It was still changing fast when training ended, so more train.epochs would most likely improve it."
    return None
