"""One label for a text: the softmax of an affine map of its vector."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from seqfw import SeqfwError, plugin
from seqfw.data import Example
from seqfw.interfaces import Batches, Column, Dataset, Head, Session, Slots, Tokens, Trace
from seqfw.layers import Dropout, Pooling, PoolingKind, TextStack, adopt, affine, needs_training
from seqfw.tasks import Scores
from seqfw_plugins.tasks.classify import ClassifyTask


class Classify(Head):
    class Options(plugin.Options):
        pooling: PoolingKind = "max"
        """How the tokens' vectors become the text's."""
        dropout: float = Field(0.0, ge=0, lt=1)
        """On the text's vector, if it is dense."""
        solver: Literal["gradient", "svm"] = "gradient"
        """`svm` solves a support vector machine over `bow` or `tfidf`, and calibrates its probabilities.
        Of `[train]` it uses only the seed. Once scored, it learns from the held-out examples too."""
        cost: float = Field(0.7, gt=0)
        """The SVM's C. A higher one fits the training data more closely."""

    task = ClassifyTask()

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        learnt = [*data.train, *data.dev] if options.solver == "svm" and data.held_out else data.train
        # The mean of sparse vectors can be taken after the affine map, so they need no dense form.
        per_text = not getattr(slots["representation"] and slots["representation"].cls, "per_token", True)
        sparse = per_text or options.solver == "svm" or options.pooling == "mean"
        self.stack = TextStack(slots, Column(learnt, ("text",)), per_text=True, sparse=sparse)
        ready = self.stack.representation.trained_output("classify") if self.building and not data.train else None
        counts = self.fitted("labels", lambda: [(label, 0) for label in ready.labels] if ready else _count_labels(data))
        self.counts: dict[str, int] = dict(counts)
        self.labels = list(self.counts)
        self.strings = {"label": self.labels}
        if options.solver == "svm" and (self.stack.per_token or not self.stack.sparse):
            raise SeqfwError(
                f"head.solver=svm needs one sparse vector for a text, which {slots['representation']} does not "
                "give. Set head.solver=gradient, or start from a recipe such as classify-lstm."
            )
        size = self.stack.size
        self.pooling = Pooling(options.pooling if self.stack.per_token else "mean", size, self.stack.last)
        self.register_load_state_dict_pre_hook(_move_attention)  # type: ignore[no-untyped-call]
        self.dropout = Dropout(options.dropout)
        self.output = affine(size, len(self.labels), self.stack.sparse)
        if ready:
            adopt(self.output, ready)

    @classmethod
    def needs_data(cls, options: plugin.Options, slots: Slots) -> bool:
        return needs_training(slots)

    def forward(self, text: Tensor) -> dict[str, Tensor]:
        scores = self.logits(self.stack.tokenizer(text)).softmax(1)
        return {"label": scores.argmax(1), "scores": scores}

    def logits(self, tokens: Tokens) -> Tensor:
        vectors = self.stack(tokens)
        if self.stack.sparse:
            logits: Tensor = self.output(vectors)
            return self.pooling(logits, tokens) if self.stack.per_token else logits
        return self.output(self.dropout(self.pooling(vectors, tokens) if self.stack.per_token else vectors))  # type: ignore[no-any-return]

    def batches(self, examples: Iterable[Example]) -> Batches:
        texts = self.stack.tokenize_all(Column(examples, ("text",)))
        targets = self._targets(examples)
        return Batches(texts.lengths, lambda rows: (texts.batch(rows), torch.from_numpy(targets[rows])))

    def loss(self, batch: tuple[Tokens, Tensor]) -> Tensor:
        return functional.cross_entropy(self.logits(batch[0]), batch[1])

    def fit(self, session: Session) -> Scores | None:
        if self.options.solver == "gradient":
            return session.descend()
        from seqfw_plugins.heads.classify.linear import fit_linear  # numba takes a while to import

        data = session.data
        examples = list(chain(data.train, data.dev if data.held_out else ()))
        return fit_linear(self.stack, self.output, examples, self._targets(examples), self.options.cost, session)

    def _targets(self, examples: Iterable[Example]) -> np.ndarray:
        index = {label: number for number, label in enumerate(self.labels)}
        return np.array([index[example["label"]] for example in examples], np.int64)

    def trace(self, inputs: Sequence[Tensor], outputs: Mapping[str, Tensor]) -> Trace:
        if self.stack.per_token or not self.stack.sparse:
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
        commonest = [f"{label} ({count:,})" for label, count in Counter(self.counts).most_common(20)]
        more = ", …" if len(self.counts) > 20 else ""
        return {f"{len(self.counts)} labels": ", ".join(commonest) + more}


def _move_attention(head: nn.Module, weights: dict[str, Tensor], prefix: str, *unused: Any) -> None:
    """Runs of format 1 kept the pooling's attention in the head itself."""
    for name in [name for name in weights if name.startswith(f"{prefix}attention.")]:
        weights[f"{prefix}pooling.{name.removeprefix(prefix)}"] = weights.pop(name)


def _count_labels(data: Dataset) -> list[tuple[str, int]]:
    counts = Counter(data.column("label"))
    if len(counts) == 1:
        raise SeqfwError(
            f"The training data has only one label, '{next(iter(counts))}'. A classifier needs two or more. "
            "If that is the wrong column, name the right one with data.label."
        )
    return sorted(counts.items())
