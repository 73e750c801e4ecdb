"""A number for a text or a pair: an affine map of its vector, fitted by least squares."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from seqfw import SeqfwError
from seqfw.data import Array, Example
from seqfw.interfaces import Dataset, Session, Slots
from seqfw.tasks import Scores
from seqfw_plugins.parts.solving import fit_linear
from seqfw_plugins.parts.whole_text import Batch, WholeTextHead, WholeTextOptions
from seqfw_plugins.regress.task import RegressTask

_SAMPLE = 300


class Regress(WholeTextHead):
    class Options(WholeTextOptions):
        pairs: Literal["together", "apart"] = "apart"
        """Whether a pretrained encoder reads a pair as one text, or reads each and has their vectors compared."""
        solver: Literal["gradient", "ridge"] = "gradient"
        """`ridge` solves a ridge regression over `bow` or `tfidf`. Once scored, it learns the held-out examples too."""
        cost: float = Field(0.5, gt=0)
        """For `ridge`. A higher one fits the training data more closely."""

    task = RegressTask()
    checkpoint_task = "regress"
    checkpoint_reads_pairs = True  # most checkpoints with one output are rerankers

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        # The model learns standardised values, so that one setting suits any unit.
        self.mean, self.scale = self.fitted("values", lambda: [0.0, 1.0] if self.imported else _spread(data))
        self.sigmoid = self.fitted("sigmoid", lambda: bool(self.imported and self.imported.sigmoid))
        self.add_output(1)

    def forward(self, *texts: Tensor) -> dict[str, Tensor]:
        logits, others = self.infer(texts)
        return {"value": self._value(logits) * self.scale + self.mean, **others}

    def _value(self, logits: Tensor) -> Tensor:
        return (logits.sigmoid() if self.sigmoid else logits).squeeze(1)

    def targets(self, examples: Iterable[Example]) -> Array:
        return np.array([(example["value"] - self.mean) / self.scale for example in examples], np.float32)

    def loss(self, batch: Batch) -> Tensor:
        texts, values = batch
        return functional.mse_loss(self._value(self.logits(texts)), values)

    def fit(self, session: Session) -> Scores | None:
        if self.options.solver == "gradient":
            if self.options.pairs == "apart" and len(self.texts) == 2 and not (session.resumed or session.inherited):
                self._start_from_the_cosine(list(session.data.train))
            return session.train_by_gradient()
        from seqfw_plugins.parts.linear.ridge import solve_ridge  # numba takes a while to import

        return fit_linear(self, session, solve_ridge)

    @torch.no_grad()
    def _start_from_the_cosine(self, examples: list[Example]) -> None:
        """A sentence encoder's cosine is a good first answer, which a random layer would spoil in the first steps."""
        sample = examples[:: len(examples) // _SAMPLE + 1]
        if not isinstance(self.output, nn.Linear) or not getattr(self.stack.representation, "reads_pairs", False):
            return
        pairs = ([self.stack.tokenize([example[name]]) for name in self.texts] for example in sample)
        cosines = np.array([float(self.features(pair)[0][-1]) for pair in pairs])
        design = np.c_[cosines, np.ones(len(sample))]
        slope, intercept = np.linalg.lstsq(design, self.targets(sample), rcond=0.01)[0]
        self.output.weight.zero_()
        self.output.weight[0, -1] = slope
        self.output.bias.fill_(intercept)

    def facts(self) -> dict[str, Any]:
        return super().facts() | ({} if self.imported else {"mean": self.mean, "standard deviation": self.scale})


def _spread(data: Dataset) -> list[float]:
    """The mean and the standard deviation."""
    values = np.array(list(data.column("value")))
    if values.min() == values.max():
        raise SeqfwError(
            f"Every value of the training data is {values[0]:g}, so there is nothing to learn. "
            "If that is the wrong column, name the right one with data.value."
        )
    return [float(values.mean()), float(values.std())]
