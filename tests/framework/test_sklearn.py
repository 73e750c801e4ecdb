"""The estimators, under scikit-learn's own checks."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_checks

import toys
from seqfw.sklearn import TextClassifier, TextRegressor
from seqfw.tasks import AnswerForm, ByLabel, Scores
from seqfw_plugins.classify.task import ClassifyTask

TEXTS, LABELS = map(list, zip(*toys.reviews(40), strict=True))


class OfNumbers:
    """The checks give rows of numbers, which these estimators are given as texts."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(spelt(X), y, sample_weight)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = False
        return tags

    def _answers(self, texts):
        return super()._answers(spelt(texts))


def spelt(rows):
    return [" ".join(f"c{n}v{value:.1f}" for n, value in enumerate(row)) for row in np.asarray(rows, float)]


class Classifier(OfNumbers, TextClassifier):
    pass


class Regressor(OfNumbers, TextRegressor):
    pass


@pytest.mark.parametrize("estimator", [Classifier, Regressor])
@pytest.mark.parametrize(
    "check",
    [
        "check_supervised_y_no_nan",
        "check_requires_y_none",
        "check_sample_weights_shape",
        "check_sample_weights_not_overwritten",
        "check_sample_weight_equivalence_on_dense_data",
        "check_all_zero_sample_weights_error",
        "check_estimators_unfitted",
        "check_no_attributes_set_in_init",
        "check_dont_overwrite_parameters",
    ],
)
def test_scikit_learns_checks(estimator, check):
    getattr(estimator_checks, check)(estimator.__name__, estimator())


@pytest.mark.parametrize("missing", [np.nan, None, pd.NA])
def test_a_missing_target_is_refused(missing):
    for estimator, y in ((TextClassifier(), LABELS), (TextRegressor(), list(range(40)))):
        with pytest.raises(ValueError, match="y contains NaN"):
            estimator.fit(TEXTS, [*y[1:], missing])


def test_a_fit_that_fails_changes_nothing():
    model = TextClassifier()
    with pytest.raises(ValueError, match="must hold texts"):
        model.fit([1, 2], ["x", "y"])
    with pytest.raises(NotFittedError):
        model.predict(["great"])
    before = model.fit(TEXTS, LABELS).predict_proba(TEXTS)
    with pytest.raises(ValueError, match="must hold texts"):
        model.fit([1, 2], ["x", "y"])
    assert model.classes_.tolist() == ["neg", "pos"] and (model.predict_proba(TEXTS) == before).all()


def test_fractional_weights_count_in_proportion():
    model = TextRegressor().fit(["same"] * 200, [0, 10] * 100, sample_weight=[0.002, 0.007] * 100)
    assert model.predict(["same"])[0] == pytest.approx(70 / 9, abs=0.3)


def test_the_answers_keys_are_those_that_the_task_declares(monkeypatch):
    monkeypatch.setattr(ClassifyTask, "answer", AnswerForm("odds", {"odds": ByLabel("scores")}))
    monkeypatch.setattr(ClassifyTask, "evaluate", lambda *_: Scores({"accuracy": 1.0}))  # it reads the usual keys
    assert TextClassifier().fit(TEXTS, LABELS).score(TEXTS, LABELS) > 0.9
    with pytest.raises(ValueError, match="do not suit a TextRegressor"):
        TextRegressor("classify").fit(TEXTS, [0, 1] * 20).predict(TEXTS)
