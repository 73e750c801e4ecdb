"""The `[train]` table of a spec."""

from typing import Literal

from pydantic import Field

from seqfw.options import Options


class TrainOptions(Options):
    """The `[train]` table of a spec."""

    epochs: int = Field(10, ge=1)
    """Passes over the training data."""
    min_steps: int = Field(0, ge=0)
    """The fewest updates. Where `epochs` would give fewer, each epoch goes through the data several times."""
    minutes: float | None = Field(None, gt=0)
    """A time budget, evaluation included. It overrides `epochs`, `min_steps` and `patience`."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Decides the dev split, the first weights, the batches and dropout."""
    batch_size: int = Field(32, ge=1)
    """The most examples in a batch."""
    batch_tokens: int = Field(8192, ge=1)
    """The most tokens in a batch, padding included."""
    optimizer: Literal["adamw", "muon"] = "adamw"
    """`muon` orthogonalises the updates of the inner matrices. A step costs more, and far fewer are needed."""
    learning_rate: float = Field(3e-3, gt=0)
    """The peak of the schedule."""
    head_learning_rate: float | None = Field(None, gt=0)
    """Another peak for the weights after the representation, which start from nothing where that is pretrained."""
    warmup: float = Field(0.05, ge=0, le=1)
    """The share of training over which the rate rises to its peak."""
    decay: float = Field(0.7, ge=0, le=1)
    """The last share of training, over which the rate falls to zero."""
    weight_decay: float = Field(0.01, ge=0)
    """Decoupled decay of the weight matrices."""
    clip: float | None = Field(1.0, gt=0)
    """The gradient's largest norm."""
    patience: int | None = Field(5, ge=1)
    """Stop after this many epochs that are worse on dev than the best."""
    keep: Literal["best", "last"] = "best"
    """Which epoch's weights are kept. On a small dev set, chance often favours an epoch that is worse than the last."""
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """`auto` trains in bf16 where the processor or GPU has instructions for it."""

    def rate_at(self, progress: float) -> float:
        """The learning rate, which rises in a line, stays at its peak, and falls in a line to zero."""
        rising = (progress + 1e-4) / self.warmup if self.warmup else 1
        falling = (1 - progress) / self.decay if self.decay else 1
        return self.learning_rate * max(min(rising, falling, 1), 0)
