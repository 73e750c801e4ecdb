"""A report's opening: what to beware of, how good the model is, how sure that is, and what would improve it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from seqfw.tasks.origins import TEACHER
from seqfw.tasks.scores import Row
from seqfw.training.run import StoredRun

_SHARES = ("accuracy", "agreement", "f1", "exact", "exact_match")
"""Metrics whose names end so are shown as percentages."""
_FEW_EXAMPLES = 200
_NEARLY_ALL = 0.98


@dataclass(frozen=True)
class Findings:
    data: str
    """What the model was measured against."""
    metrics: dict[str, float | None]
    tables: dict[str, list[Row]]
    history: list[Row]
    overlap: str
    """In words, what the data shares with the training data."""
    warnings: list[str]
    """Those of reading and scoring it."""

    @property
    def metric(self) -> str:
        return next(iter(self.metrics), "")

    @property
    def value(self) -> float | None:
        return self.metrics.get(self.metric)

    @property
    def significance(self) -> Row:
        return (self.tables.get("significance") or [{}])[0]

    @property
    def is_share(self) -> bool:
        return self.metric.endswith(_SHARES) and self.value is not None and 0 <= self.value <= 1

    @property
    def loses(self) -> bool:
        """To the baseline."""
        simplest, better = self.significance.get("baseline_score"), self.significance.get("better")
        if self.value is None or simplest is None or not (better or self.is_share):
            return False
        return bool(self.value > simplest if better == "lower" else self.value < simplest)

    def shown(self, number: float) -> str:
        return f"{number:.1%}" if self.is_share else f"{number:.4g}"


def cautions(run: StoredRun, found: Findings) -> Iterator[str]:
    if run.manifest.status != "trained":
        yield "Training has not ended. This is the run so far."
    if found.overlap:
        yield f"{found.overlap}, so the scores may be better than new data would get."
    if found.loses:
        yield f"The model does worse than the simplest baseline, {found.significance['baseline']}."
    yield from found.warnings
    yield from (f"In training: {warning}" for warning in run.manifest.warnings if warning not in found.warnings)


def sentences(run: StoredRun, found: Findings) -> Iterator[str]:
    if not found.metrics:
        yield "There is no score, as no dev data was scored. Give --test FILE."
        return
    name, value, significance = found.metric.replace("_", " "), found.value, found.significance
    shown = "undefined" if value is None else found.shown(value)
    yield f"Measured against {found.data}, the model's {name} is {shown}."
    if value is None:
        return
    if (simplest := significance.get("baseline_score")) is not None:
        yield f"The simplest baseline, {significance['baseline']}, gets {found.shown(simplest)}."
    if examples := significance.get("examples"):
        if margin := significance["margin"]:
            doubt = f"{found.shown(margin).replace('%', ' points')} higher or lower"
            yield f"The model's figure rests on {examples:,} examples, so on more such data it could be {doubt}."
        elif examples < _FEW_EXAMPLES:
            yield f"The model's figure rests on {examples:,} examples, which is too few to say how sure it is."
        if margin and simplest is not None and abs(value - simplest) < margin:
            yield "So the model is not clearly different from the baseline."
    if advice := _advice(run, found):
        yield advice


def _advice(run: StoredRun, found: Findings) -> str:
    """There is none where nothing is known to help, or where the score is too good or too doubtful to go by."""
    is_good = found.is_share and (found.value or 0) >= _NEARLY_ALL
    if is_good or found.loses or not run.description.learnt or found.overlap.endswith("training file"):
        return ""
    if run.manifest.measured_against == TEACHER:
        return "A student gains most from more unlabelled texts, and from a better teacher."
    examples = run.manifest.examples
    return (
        _commonest_confusion(found.tables)
        or _unfinished_learning(found.history)
        or (run.spec.task.advice_for(run.description, examples) if examples else run.spec.task.advice)
    )


def _commonest_confusion(tables: Mapping[str, list[Row]]) -> str:
    """Where one label taken for another makes up much of the mistakes."""
    labels = {row.get("label") for row in tables.get("by_label", [])}
    confusions = [row for row in tables.get("confusions", []) if {"gold", "predicted", "count"} <= row.keys()]
    total = sum(row["count"] for row in confusions)
    if total < 10 or len(labels) <= 2:
        return ""
    gold, predicted, count = (confusions[0][key] for key in ("gold", "predicted", "count"))
    if count <= 0.3 * total or not {gold, predicted} <= labels:
        return ""
    return (
        f"{count:,} of its {total:,} mistakes take '{gold}' for '{predicted}', so more examples of those two would "
        "most likely improve it. `seqfw review` finds labels that may be wrong."
    )


def _unfinished_learning(history: Sequence[Row]) -> str:
    """The last epoch moved the dev score much further the way that it had been going."""
    curve = [next(iter(row["dev"].values())) for row in history if row.get("dev")]
    curve = [value for value in curve if value is not None]
    is_steady = len(curve) > 2 and curve in (sorted(curve), sorted(curve, reverse=True))
    if is_steady and abs(curve[-1] - curve[-2]) > 0.02 * abs(curve[-1]):
        return "Its dev score was still changing fast when training ended, so try more train.epochs."
    return ""
