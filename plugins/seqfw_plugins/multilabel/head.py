"""Any number of labels for a text or a pair. Each has a sigmoid of its own, and a threshold."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from seqfw import SeqfwError
from seqfw.data import Array, Example, grouped_folds, text_key
from seqfw.interfaces import Dataset, Session, Slots
from seqfw.tasks import Answer, Predictor, Scores, View
from seqfw_plugins.multilabel.task import MultilabelTask
from seqfw_plugins.multilabel.thresholds import fit_thresholds
from seqfw_plugins.parts.linear.problem import Problem, Solution
from seqfw_plugins.parts.solving import fit_linear
from seqfw_plugins.parts.whole_text import Batch, ManyLabelsOptions, WholeTextHead, label_facts

_FOLDS = 5


class Multilabel(WholeTextHead):
    class Options(ManyLabelsOptions):
        solver: Literal["gradient", "svm"] = "gradient"
        """`svm` solves a calibrated support vector machine for each label, over `bow` or `tfidf`. Once scored, it
        learns from the held-out examples too."""
        cost: float = Field(0.1, gt=0)
        """The SVM's C. A higher one fits the training data more closely."""
        threshold: float | None = Field(None, gt=0, lt=1)
        """A label is given above this probability. By default each label gets its own, from held-out examples."""
        labels: list[str] = []
        """Labels that the model has, whether or not the data shows them."""

    task = MultilabelTask()
    checkpoint_task = "multilabel"
    thresholds: Tensor

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        self.counts = self.fit_labels(lambda _: self._count_labels(data))
        self.add_output(len(self.labels), options.max_weights if options.solver == "svm" else None)
        self.register_buffer("thresholds", torch.full((len(self.labels),), options.threshold or 0.5))
        if self.building and not self.imported:  # most labels are rare, and a sigmoid is slow to learn that
            shares = torch.tensor(list(self.counts.values())) / (sum(1 for _ in data.train) + 1)
            self.output.get_parameter("bias").data = shares.logit(1e-4)

    def forward(self, *texts: Tensor) -> dict[str, Tensor]:
        logits, others = self.infer(texts)
        scores = logits.sigmoid()
        return {"scores": scores, "chosen": (scores > self.thresholds).long(), **others}

    def targets(self, examples: Iterable[Example]) -> Array:
        """[examples, labels] Whether each has each."""
        index = {label: number for number, label in enumerate(self.labels)}
        targets = np.zeros((sum(1 for _ in examples), len(index)), bool)
        for row, example in enumerate(examples):
            targets[row, [index[label] for label in example["labels"] if label in index]] = True
        return targets

    def loss(self, batch: Batch) -> Tensor:
        texts, targets = batch
        return functional.binary_cross_entropy_with_logits(self.logits(texts), targets.float())

    def validate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        """Fits the thresholds too, so that they are stored with each epoch's weights."""
        probabilities = self._probabilities(examples)
        self._fit_thresholds(probabilities, self.targets(examples))
        return self.task.score(examples, self._fair_answers(examples, probabilities))

    def fit(self, session: Session) -> Scores | None:
        if self.options.solver != "gradient":
            return fit_linear(self, session, self._solve)
        scores, dev = session.train_by_gradient(), session.data.dev
        if not scores or self.options.threshold:
            return scores
        return self.task.score_with_baseline(dev, self._fair_answers(dev, self._probabilities(dev)))

    @torch.no_grad()
    def _probabilities(self, examples: Sequence[Example]) -> Array:
        """[examples, labels]"""
        return torch.cat([self.logits(texts).float().sigmoid().cpu() for texts in self.tokenized(examples)]).numpy()

    def _fair_answers(self, examples: Sequence[Example], probabilities: Array) -> list[Answer]:
        """Each is chosen by thresholds that were fitted on the other folds of the examples."""
        targets, chosen = self.targets(examples), probabilities > (self.options.threshold or 0.5)
        if not self.options.threshold:
            groups = np.array([text_key([self.task.group(example)]) for example in examples])
            for fold in grouped_folds(groups, _FOLDS, seed=0):
                others = (np.delete(part, fold, 0) for part in (probabilities, targets))
                chosen[fold] = probabilities[fold] > fit_thresholds(*others)
        return [
            {"labels": list(compress(self.labels, given)), "scores": dict(zip(self.labels, scores, strict=True))}
            for given, scores in zip(chosen, probabilities.tolist(), strict=True)
        ]

    def _solve(self, problem: Problem) -> Solution:
        from seqfw_plugins.parts.linear.svm import solve_each_label  # numba takes a while to import

        solution, held_out, probabilities = solve_each_label(problem)
        if problem.is_last:
            self._fit_thresholds(probabilities, problem.y[held_out])
        return solution

    def _fit_thresholds(self, probabilities: Array, targets: Array) -> None:
        if self.options.threshold:  # under `train --from`, the earlier run's were copied in
            self.thresholds.fill_(self.options.threshold)
        else:
            self.thresholds.copy_(torch.from_numpy(fit_thresholds(probabilities, targets)))

    def _count_labels(self, data: Dataset) -> list[tuple[str, int]]:
        if self.imported:
            return [(label, 0) for label in self.imported.labels]
        counts = Counter(label for labels in data.column("labels") for label in labels)
        if not counts:
            raise SeqfwError("No training example has a label. If that is the wrong column, set data.labels.")
        return [(label, counts[label]) for label in dict.fromkeys([*self.options.labels, *sorted(counts)])]

    def annotated_view(self, view: View) -> View:
        thresholds = dict(zip(self.labels, self.thresholds.tolist(), strict=True))
        return dataclasses.replace(view, thresholds=thresholds) if view.kind == "bars" else view

    def facts(self) -> dict[str, Any]:
        return super().facts() | label_facts(self.counts)
