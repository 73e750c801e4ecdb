"""Estimators for scikit-learn's pipelines, cross-validation and searches. They need the extra `sklearn`."""

import shutil
import tempfile
import weakref
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import assert_all_finite, check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from seqfw import api
from seqfw.data.frames import plain
from seqfw.errors import SeqfwError
from seqfw.prediction.answers import Answer, ByLabel
from seqfw.registry import Registry
from seqfw.spec import load_spec
from seqfw.training.run import StoredRun
from seqfw.workflows.runs import open_run

__all__ = ["TextClassifier", "TextRegressor"]

Spec = str | PathLike[str] | Mapping[str, Any]

_MOST_COPIES = 10
"""Weights make the data at most this many times as large."""


class _InputError(SeqfwError, ValueError):
    """scikit-learn's tools expect a ValueError."""


class _TextEstimator(BaseEstimator):  # type: ignore[misc]
    """`X` is a list, a Series or a column of texts; or two columns, for pairs."""

    spec: Spec
    overrides: Mapping[str, Any] | None
    threads: int | None
    model_: StoredRun

    def export(self, path: str | PathLike[str], *, int8: bool = False) -> Path:
        """Writes the fitted model as one ONNX file."""
        check_is_fitted(self)
        return api.export(self.model_.folder.path, path, int8=int8)

    def _trained(self, texts: Any, targets: list[Any], sample_weight: Any) -> StoredRun:
        """It changes nothing of the estimator, so one whose refit fails answers as before."""
        check_consistent_length(rows := _rows(texts), targets)
        copies = _copies(sample_weight, len(rows))
        # Sorted, so that the order of the rows does not change the model.
        examples = sorted((*row, y) for row, y, count in zip(rows, targets, copies, strict=True) for _ in range(count))
        overrides = dict(self.overrides or {})
        head = load_spec(self.spec, overrides, Registry()).head
        if head.cls.is_solved(head.options):  # it has no epochs to choose among, and scikit-learn does the scoring
            overrides.setdefault("data.dev_share", 0)
        folder = Path(tempfile.mkdtemp(prefix="seqfw-"))
        try:
            api.build_and_describe(self.spec, examples, (), folder, overrides, False, (), self.threads)
            api.train(folder, threads=self.threads)
            model = open_run(folder, (), "auto", self.threads)
        except BaseException as error:
            shutil.rmtree(folder, ignore_errors=True)
            if isinstance(error, SeqfwError):
                raise _InputError(str(error)) from None
            raise
        weakref.finalize(model, shutil.rmtree, folder, ignore_errors=True)
        return model

    def _answers(self, texts: Any) -> list[Answer]:
        check_is_fitted(self)
        return self.model_.predict([row if len(row) > 1 else row[0] for row in _rows(texts)])

    def _first(self, keys: Iterable[str]) -> str:
        """`keys` are those that the task declares with the kind of value that this estimator gives."""
        if (key := next(iter(keys), None)) is None:
            raise _InputError(f"A {self.model_.description.head} model's answers do not suit a {type(self).__name__}.")
        return key

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags


class TextClassifier(ClassifierMixin, _TextEstimator):  # type: ignore[misc]
    """One label for each text. `spec` is a recipe, a file or a table. `overrides` maps dotted keys to values."""

    def __init__(
        self, spec: Spec = "classify", overrides: Mapping[str, Any] | None = None, threads: int | None = None
    ) -> None:
        self.spec, self.overrides, self.threads = spec, overrides, threads

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_classification_targets(y := _targets(y))
        classes, indexes = np.unique(y, return_inverse=True)
        names = [str(label).strip() for label in classes]
        if len(set(filter(None, names))) < len(names):
            raise _InputError("A label is empty, or two differ only in their outer spaces. Mend y.")
        if len(names) == 1:
            raise _InputError("y has only one class, so there is nothing to learn.")
        model = self._trained(X, [names[index] for index in indexes], sample_weight)
        if unknown := set(model.labels) - set(names):
            raise _InputError(f"The model has the label '{min(unknown)}', and y does not. Give it some examples.")
        self.model_, self.classes_, self._names = model, classes, names
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """[texts, classes] In the order of `classes_`."""
        answers, rules = self._answers(X), self.model_.description.form.keys
        key = self._first(key for key, rule in rules.items() if isinstance(rule, ByLabel))
        scores = [[answer[key].get(name, 0) for name in self._names] for answer in answers]
        probabilities = np.array(scores, np.float64).reshape(-1, len(self._names))
        return probabilities / probabilities.sum(1, keepdims=True)  # type: ignore[no-any-return]

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]  # type: ignore[no-any-return]


class TextRegressor(RegressorMixin, _TextEstimator):  # type: ignore[misc]
    """A number for each text. Its parameters are those of `TextClassifier`."""

    def __init__(
        self, spec: Spec = "regress", overrides: Mapping[str, Any] | None = None, threads: int | None = None
    ) -> None:
        self.spec, self.overrides, self.threads = spec, overrides, threads

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.model_ = self._trained(X, _targets(y, float).tolist(), sample_weight)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        answers, task = self._answers(X), self.model_.spec.task
        name = self._first(field.name for field in task.fields if field.kind == "number")
        blank = dict.fromkeys(task.inputs, "")
        return np.array([task.as_example(blank, answer)[name] for answer in answers], np.float64)


def _targets(y: Any, dtype: type | None = None) -> NDArray[Any]:
    if y is None:
        raise _InputError("The estimator requires y to be passed, but the target y is None.")
    # Among strings, NumPy would turn a NaN into the label "nan".
    if any(value is None for value in plain(np.asarray(y, object).ravel())):
        raise _InputError("Input y contains NaN. Leave out the rows that have no target.")
    targets: NDArray[Any] = column_or_1d(y, dtype=dtype, warn=True)
    assert_all_finite(targets, input_name="y")
    return targets


def _copies(sample_weight: Any, count: int) -> NDArray[np.int64]:
    """How often each row is learnt. Weights that are not small whole numbers are scaled, and rounded at random."""
    if sample_weight is None:
        return np.ones(count, np.int64)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (count,):
        raise _InputError(f"sample_weight has the shape {weights.shape}, and X has {count} rows.")
    if weights.min() < 0 or not weights.any():
        raise _InputError("No weight in sample_weight may be negative, and at least one must be above zero.")
    scale = 1 / weights[weights > 0].min() if (weights % 1).any() else 1
    weights = weights * min(scale, _MOST_COPIES / weights.mean())
    return np.floor(weights + np.random.default_rng(0).random(count)).astype(np.int64)  # type: ignore[no-any-return]


def _rows(texts: Any) -> list[list[str]]:
    """A missing value is an empty text."""
    array = np.asarray(texts, object)
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2 or array.shape[1] not in (1, 2):
        raise _InputError("X must be a list or a column of texts, or two columns for pairs.")
    rows = [["" if cell is None else cell for cell in row] for row in plain(array)]
    if wrong := [cell for row in rows for cell in row if not isinstance(cell, str)]:
        raise _InputError(f"X must hold texts, and it has {wrong[0]!r:.40}. Choose the column of texts.")
    return rows
