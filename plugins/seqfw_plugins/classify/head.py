"""One label for a text or a pair: the softmax of an affine map of its vector."""

import dataclasses
import logging
import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from seqfw import SeqfwError
from seqfw.data import Array, Example, text_key
from seqfw.interfaces import Dataset, Session, Slots, Sparse, Tokens, Trace
from seqfw.tasks import Predictor, Scores
from seqfw_plugins.classify.labels import Bag, Discount, LabelOptions, OtherLabel, count_labels, label_weights
from seqfw_plugins.classify.task import ClassifyTask
from seqfw_plugins.parts.joined import Joined
from seqfw_plugins.parts.linear.problem import Problem, Solution
from seqfw_plugins.parts.solving import fit_linear
from seqfw_plugins.parts.whole_text import CHUNK, Batch, ManyLabelsOptions, WholeTextHead, label_facts

log = logging.getLogger("seqfw.classify")

_FEW = 50
"""With fewer examples than this for most labels, a pretrained model does much better."""
_ENOUGH_FOR_NAIVE_BAYES = 200

Power = Annotated[float, Field(ge=0, le=4)]


class Classify(WholeTextHead):
    class Options(LabelOptions, ManyLabelsOptions):
        solver: Literal["gradient", "svm"] = "gradient"
        """`svm` solves a support vector machine over `bow` or `tfidf`, and calibrates its probabilities.
        Of `[train]` it uses only the seed. Once scored, it learns from the held-out examples too."""
        cost: float = Field(0.45, gt=0)
        """The SVM's C. A higher one fits the training data more closely."""
        cost_decay_after: int | None = Field(None, ge=1)
        """Where labels have more examples than this, the cost falls with the square root of their number."""
        naive_bayes: Power | Annotated[list[Power], Field(min_length=1)] | Literal["auto"] = "auto"
        """How strongly the SVM favours the n-grams that tell labels apart by themselves. 0 is a plain SVM. Of a list,
        cross-validation chooses one. `auto` is 1, or a choice of 1 and 0 where labels have under 200 examples;
        with under 50, it doubles the cost too."""
        balance: float = Field(0.0, ge=0, le=1)
        """Gives rare labels more weight. At 1, each label counts as much as any other, however many examples it has."""
        temperature: float = Field(2.0, gt=0)
        """Softens a teacher's scores, so that a student learns which labels came close too."""

        def without_effect(self) -> dict[str, str]:
            found = super().without_effect()
            if self.solver == "gradient":
                found |= dict.fromkeys(("cost_decay_after", "naive_bayes"), found["cost"])
            return found

    task = ClassifyTask()
    checkpoint_task = "classify"
    importance: Tensor

    @classmethod
    def needs_dev(cls, options: Any) -> bool:
        return bool(options.other) and options.solver == "gradient"

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        self.counts = self.fit_labels(partial(self._count, data))
        self.strings = {"label": self.labels}
        self.add_output(len(self.labels), options.max_weights if options.solver == "svm" else None)
        self.mirrored = options.solver == "svm" and len(self.labels) == 2
        self.register_buffer("importance", label_weights(self.counts, options.balance), persistent=False)
        self.other = OtherLabel(options, self.labels) if options.other else None
        discounts = bool(self.other) and isinstance(self.stack.representation, Bag)
        self.discount = Discount() if self.fitted("discounts", lambda: discounts) and discounts else None
        if self.building and self.needs_dev(options) and not data.dev:
            raise SeqfwError("head.other is fitted on dev data, and there is none. Give --dev FILE, or more examples.")
        self.taught = self.fitted("taught", lambda: any("scores" in example for example in data.train))

    def forward(self, *texts: Tensor) -> dict[str, Tensor]:
        logits, others = self.infer(texts)
        if self.discount:
            read = [joined] if (joined := self.joined(texts)) else [self.stack.tokenizer(text) for text in texts]
            logits = self.discount(logits, self._known_share(read))
        scores = (self.other(logits) if self.other else logits).softmax(1)
        return {"label": scores.argmax(1), "scores": scores, **others}

    def targets(self, examples: Iterable[Example]) -> Array:
        """Each label's index; or, to learn from a teacher by gradient descent, each example's distribution."""
        index = {label: number for number, label in enumerate(self.labels)}
        if not self.taught or self.options.solver == "svm":
            return np.fromiter((index[example["label"]] for example in examples), np.int64)
        distributions = [example.get("scores", {example["label"]: 1}) for example in examples]
        targets = np.zeros((len(distributions), len(index)), np.float32)
        for row, scores in zip(targets, distributions, strict=True):
            row[[index[label] for label in scores]] = list(scores.values())
        targets **= 1 / self.options.temperature
        targets /= targets.sum(1, keepdims=True)
        return targets

    def loss(self, batch: Batch) -> Tensor:
        texts, targets = batch
        logits = self.logits(texts)
        logits = logits / self.options.temperature if self.taught else logits
        return functional.cross_entropy(logits, targets, self.importance if self.options.balance else None)

    def validate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        if self.other:  # fitted here, it is stored with each epoch's weights
            fitting = [example for example in examples if example["label"] != self.options.other]
            logits = [self.logits(texts).cpu() for texts in self.tokenized(fitting)]
            self._fit_other(torch.cat([torch.zeros(0, len(self.labels)), *logits]), fitting, [0] * len(fitting))
        return super().validate(model, examples)

    def _fit_other(self, logits: Tensor, examples: Sequence[Example], copies: Sequence[int]) -> None:
        """`logits` come from weights that did not learn the `examples`, though their `copies` were counted."""
        assert self.other
        if self.discount and examples:
            counted = torch.tensor(copies, device=self.importance.device).split(CHUNK)
            known = torch.cat(list(map(self._known_share, self.tokenized(examples), counted)))
            self.discount.fit(known)
            logits = self.discount(logits.to(known.device), known).cpu()
        self.other.fit(logits)

    def _known_share(self, texts: Sequence[Tokens | Joined], copies: Tensor | None = None) -> Tensor:
        bag = self.stack.representation
        assert isinstance(bag, Bag)
        return torch.stack([bag.known_share(tokens, copies) for tokens in texts]).mean(0)

    def fit(self, session: Session) -> Scores | None:
        if self.options.solver == "gradient":
            return session.train_by_gradient()
        return fit_linear(self, session, partial(self._solve, data=session.data))

    def _solve(self, problem: Problem, data: Dataset) -> Solution:
        from seqfw_plugins.parts.linear.svm import solve_one_label  # numba takes a while to import

        powers, cost = self.options.naive_bayes, problem.cost
        typical = statistics.median(self.counts.values())
        if powers == "auto":
            powers = [1.0, 0.0] if typical < _ENOUGH_FOR_NAIVE_BAYES else 1.0
            cost *= 2 if typical < _FEW else 1
        if typical > (self.options.cost_decay_after or math.inf):
            cost *= math.sqrt(self.options.cost_decay_after / typical)
        problem = dataclasses.replace(problem, cost=cost, importance=self.importance.cpu().numpy()[problem.y])
        solution, held_out, logits = solve_one_label(problem, np.atleast_1d(powers).tolist())
        if self.other and problem.is_last:
            fitting = problem.y[held_out] != self.other.index
            groups = problem.groups_of(held_out[fitting]).tolist()
            self._fit_other(torch.from_numpy(logits[fitting]), *self._examples_of(groups, data))
        return solution

    def _examples_of(self, groups: Sequence[int], data: Dataset) -> tuple[list[Example], list[int]]:
        """For each of a problem's groups, an example, and the number of its copies."""
        copies: dict[int, list[Example]] = {group: [] for group in groups}
        for example in chain(data.train, data.dev if data.held_out else ()):
            copies.get(text_key([self.task.group(example)]), []).append(example)
        return [copies[group][0] for group in groups], [len(copies[group]) for group in groups]

    def trace(self, inputs: Sequence[Tensor], outputs: Mapping[str, Tensor]) -> Trace:
        if self.stack.per_token or not self.stack.sparse or len(inputs) > 1:
            return super().trace(inputs, outputs)
        tokens = self.stack.tokenizer(inputs[0])
        indices, values = (part[0] for part in self.stack(tokens))
        first, second = outputs["scores"][0].topk(2).indices.tolist()
        terms = self.output(Sparse(indices[:, None], values[:, None])) - self.output.get_parameter("bias")
        weights = terms[:, first] - terms[:, second]
        names = self.stack.representation.feature_names(tokens)
        column = f"for {self.labels[first]}, against {self.labels[second]}"
        heaviest = [place for place in weights.abs().argsort(descending=True)[:20] if values[place]]
        table = [{"n-gram": names.get(int(indices[i]), f"#{indices[i]}"), column: float(weights[i])} for i in heaviest]
        return Trace(tables={"n-grams that weighed most": table})

    def facts(self) -> dict[str, Any]:
        return super().facts() | label_facts(self.counts)

    def _count(self, data: Dataset, known: Sequence[str]) -> list[tuple[str, int]]:
        if self.imported:
            if self.options.other or self.options.labels:
                raise SeqfwError("A checkpoint has its own labels. head.other and head.labels need --train FILE.")
            return [(label, 0) for label in self.imported.labels]
        counts = count_labels(data.train, self.options, known)
        typical = statistics.median(count for _, count in counts)
        if self.options.solver == "svm" and 1 < typical < _FEW and not self.options.labels:
            log.warning(
                f"Most labels have {typical:.0f} examples or fewer. The recipe `classify-few` learns more from so few."
            )
        return counts
