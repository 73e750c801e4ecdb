"""One label for a text or a pair: the softmax of an affine map of its vector."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from seqfw import SeqfwError
from seqfw.data import Array, Example
from seqfw.interfaces import Dataset, Session, Slots, Trace
from seqfw.tasks import Scores
from seqfw_plugins.heads.solving import fit_linear
from seqfw_plugins.heads.whole_text import Batch, WholeTextHead, WholeTextOptions, label_facts
from seqfw_plugins.tasks.classify import ClassifyTask


class Classify(WholeTextHead):
    class Options(WholeTextOptions):
        solver: Literal["gradient", "svm"] = "gradient"
        """`svm` solves a support vector machine over `bow` or `tfidf`, and calibrates its probabilities.
        Of `[train]` it uses only the seed. Once scored, it learns from the held-out examples too."""
        cost: float = Field(0.7, gt=0)
        """The SVM's C. A higher one fits the training data more closely."""

    task = ClassifyTask()
    checkpoint_task = "classify"

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data, solved=options.solver == "svm")
        self.counts: dict[str, int] = dict(self.fitted("labels", lambda: self._count_labels(data)))
        self.labels = list(self.counts)
        self.strings = {"label": self.labels}
        self.add_output(len(self.labels))

    def forward(self, *texts: Tensor) -> dict[str, Tensor]:
        logits, others = self.infer(texts)
        scores = logits.softmax(1)
        return {"label": scores.argmax(1), "scores": scores, **others}

    def targets(self, examples: Iterable[Example]) -> Array:
        index = {label: number for number, label in enumerate(self.labels)}
        return np.array([index[example["label"]] for example in examples], np.int64)

    def loss(self, batch: Batch) -> Tensor:
        texts, labels = batch
        return functional.cross_entropy(self.logits(texts), labels)

    def fit(self, session: Session) -> Scores | None:
        if self.options.solver == "gradient":
            return session.descend()
        from seqfw_plugins.linear.svm import solve_one_label  # numba takes a while to import

        return fit_linear(self, session, solve_one_label)

    def trace(self, inputs: Sequence[Tensor], outputs: Mapping[str, Tensor]) -> Trace:
        if self.stack.per_token or not self.stack.sparse or len(inputs) > 1:
            return super().trace(inputs, outputs)
        tokens = self.stack.tokenizer(inputs[0])
        indices, values = (part[0] for part in self.stack(tokens))
        first, second = outputs["scores"][0].topk(2).indices.tolist()
        rows = self.output.get_parameter("weight")[indices]
        weights = values * (rows[:, first] - rows[:, second])
        names = self.stack.representation.feature_names(tokens)
        column = f"for {self.labels[first]}, against {self.labels[second]}"
        heaviest = [place for place in weights.abs().argsort(descending=True)[:20] if values[place]]
        table = [{"n-gram": names.get(int(indices[i]), f"#{indices[i]}"), column: float(weights[i])} for i in heaviest]
        return Trace(tables={"n-grams that weighed most": table})

    def facts(self) -> dict[str, Any]:
        return super().facts() | label_facts(self.counts)

    def _count_labels(self, data: Dataset) -> list[tuple[str, int]]:
        if self.imported:
            return [(label, 0) for label in self.imported.labels]
        counts = Counter(data.column("label"))
        if len(counts) == 1:
            raise SeqfwError(
                f"The training data has only one label, '{next(iter(counts))}'. A classifier needs two or more. "
                "If that is the wrong column, name the right one with data.label."
            )
        return sorted(counts.items())
