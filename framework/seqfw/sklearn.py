"""Estimators for scikit-learn's pipelines, cross-validation and searches. They need the extra `sklearn`."""

import shutil
import tempfile
import weakref
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from seqfw import api
from seqfw.data.frames import plain
from seqfw.errors import SeqfwError
from seqfw.registry import Registry
from seqfw.spec import load_spec
from seqfw.tasks.answers import Answer

__all__ = ["TextClassifier", "TextRegressor"]

Spec = str | PathLike[str] | Mapping[str, Any]


class _TextEstimator(BaseEstimator):  # type: ignore[misc]
    """`X` is a list, a Series or a column of texts; or two columns, for pairs."""

    spec: Spec
    overrides: Mapping[str, Any] | None
    threads: int | None

    def export(self, path: str | PathLike[str], *, int8: bool = False) -> Path:
        """Writes the fitted model as one ONNX file."""
        check_is_fitted(self)
        return api.export(self.model_.folder.path, path, int8=int8)

    def _fit(self, texts: Any, targets: list[Any]) -> Self:
        check_consistent_length(rows := _rows(texts), targets)
        overrides = dict(self.overrides or {})
        head = load_spec(self.spec, overrides, Registry()).head
        if head.cls.is_solved(head.options):  # it has no epochs to choose among, and scikit-learn does the scoring
            overrides.setdefault("data.dev_share", 0)
        folder = Path(tempfile.mkdtemp(prefix="seqfw-"))
        try:
            examples = [(*row, target) for row, target in zip(rows, targets, strict=True)]
            api.build_and_describe(self.spec, examples, (), folder, overrides, False, (), self.threads)
            api.train(folder, threads=self.threads)
            self.model_ = api.open_run(folder, (), "auto", self.threads)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        weakref.finalize(self.model_, shutil.rmtree, folder, ignore_errors=True)
        return self

    def _answers(self, texts: Any) -> list[Answer]:
        check_is_fitted(self)
        return self.model_.predict([row if len(row) > 1 else row[0] for row in _rows(texts)])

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

    def fit(self, X: Any, y: Any) -> Self:
        check_classification_targets(y := column_or_1d(y, warn=True))
        self.classes_, indexes = np.unique(y, return_inverse=True)
        self._names = [str(label).strip() for label in self.classes_]
        if len(set(filter(None, self._names))) < len(self._names):
            raise SeqfwError("A label is empty, or two differ only in their outer spaces. Mend y.")
        self._fit(X, [self._names[index] for index in indexes])
        if unknown := set(self.model_.labels) - set(self._names):
            raise SeqfwError(f"The model has the label '{min(unknown)}', and y does not. Give it some examples.")
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """[texts, classes] In the order of `classes_`."""
        scores = [[answer["scores"].get(name, 0) for name in self._names] for answer in self._answers(X)]
        probabilities = np.array(scores, np.float64).reshape(-1, len(self._names))
        return probabilities / probabilities.sum(1, keepdims=True)  # type: ignore[no-any-return]

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]  # type: ignore[no-any-return]


class TextRegressor(RegressorMixin, _TextEstimator):  # type: ignore[misc]
    """A number for each text. Its parameters are those of `TextClassifier`."""

    def __init__(
        self, spec: Spec = "seqfw:regress", overrides: Mapping[str, Any] | None = None, threads: int | None = None
    ) -> None:
        self.spec, self.overrides, self.threads = spec, overrides, threads

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(X, column_or_1d(y, dtype=float, warn=True).tolist())

    def predict(self, X: Any) -> NDArray[np.float64]:
        return np.array([answer["value"] for answer in self._answers(X)], np.float64)


def _rows(texts: Any) -> list[list[str]]:
    """A missing value is an empty text."""
    array = np.asarray(texts, object)
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2 or array.shape[1] not in (1, 2):
        raise SeqfwError("X must be a list or a column of texts, or two columns for pairs.")
    rows = [["" if cell is None else cell for cell in row] for row in plain(array)]
    if wrong := [cell for row in rows for cell in row if not isinstance(cell, str)]:
        raise SeqfwError(f"X must hold texts, and it has {wrong[0]!r:.40}. Choose the column of texts.")
    return rows
