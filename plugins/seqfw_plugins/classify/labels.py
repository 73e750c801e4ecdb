"""A classifier's labels, and the one for texts that fit no other."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, runtime_checkable

import torch
from pydantic import Field
from torch import Tensor, nn

from seqfw import SeqfwError, plugin
from seqfw.data import Example
from seqfw.interfaces import MASKED, Tokens
from seqfw_plugins.parts.joined import Joined

log = logging.getLogger("seqfw.classify")

_ENOUGH_TO_JUDGE = 50


class LabelOptions(plugin.Options):
    labels: list[str] = []
    """Labels that the model has, whether or not the data shows them."""
    other: str | None = Field(None, min_length=1)
    """A label for texts that fit no other. The data need not have examples of it."""
    other_share: float = Field(0.04, gt=0, lt=1)
    """The share of held-out texts that get `other` although they fit a label. A larger one catches more strays."""

    def without_effect(self) -> dict[str, str]:
        return super().without_effect() | ({} if self.other else {"other_share": "head.other is not set"})


def count_labels(
    examples: Iterable[Example], options: LabelOptions, known: Sequence[str] = ()
) -> list[tuple[str, int]]:
    """Each label with its number of examples. `known` are those of the run that this one starts from."""
    counts = Counter(example["label"] for example in examples)
    labels = list(dict.fromkeys([*options.labels, *sorted(counts), *filter(None, [options.other])]))
    choices = [label for label in dict.fromkeys([*labels, *known]) if label != options.other or counts[label]]
    if len(choices) < 2:
        raise SeqfwError(
            f"The training data has only one label, '{(choices or labels)[0]}'. A classifier needs two or more. "
            "If that is the wrong column, name the right one with data.label."
        )
    if len(counts) == 1 and known:
        raise SeqfwError(
            f"The new data has only the label '{next(iter(counts))}'. Add some examples of the others, to tell it from."
        )
    _warn_of_joined_labels(counts)
    if counts.total() >= _ENOUGH_TO_JUDGE and len(counts) > 0.9 * counts.total():
        log.warning(
            f"{counts.total():,} examples have {len(counts):,} labels, such as '{next(iter(counts)):.40}'. That is "
            "most likely a column of ids: name the labels' column with data.label."
        )
    elif single := [label for label in labels if counts[label] == 1]:
        listed = ", ".join(f"'{label}'" for label in single[:10]) + ", …" * (len(single) > 10)
        log.warning(f"Some labels have only one example, which is too few to learn or to score: {listed}.")
    return [(label, counts[label]) for label in labels]


def _warn_of_joined_labels(counts: Counter[str]) -> None:
    def is_joined(label: str) -> bool:
        parts = [part.strip(" '\"[]") for part in re.split("[,;|#，、]", label)]
        return len(parts) > 1 and sum(part in counts or f"['{part}']" in counts for part in parts) > 1

    if joined := list(filter(is_joined, counts)):
        log.warning(
            f"{len(joined):,} labels are made of others, such as '{joined[0]:.60}', and each is taken for a class "
            "of its own. If a text can have several labels, use the recipe `multilabel`."
        )


def label_weights(counts: Mapping[str, int], balance: float) -> Tensor:
    """[labels] Each is its count to the power of −balance, scaled so that the examples' mean weight is 1."""
    sizes = torch.tensor(list(counts.values())).clamp(min=1).float()
    weights = sizes**-balance
    return weights * sizes.sum() / (weights * sizes).sum()


class OtherLabel(nn.Module):
    """Gives `other` a logit of at least a threshold, so that it wins where no label's logit reaches that."""

    threshold: Tensor
    elsewhere: Tensor

    def __init__(self, options: LabelOptions, labels: Sequence[str]) -> None:
        super().__init__()
        self.index, self.share = list(labels).index(str(options.other)), options.other_share
        self.register_buffer("threshold", torch.zeros(()))
        self.register_buffer("elsewhere", (torch.arange(len(labels)) != self.index) * MASKED, persistent=False)

    def forward(self, logits: Tensor) -> Tensor:
        return torch.maximum(logits, self.threshold + self.elsewhere)

    def fit(self, logits: Tensor) -> None:
        """`logits` [texts, labels] are for texts that fit a label, and that the model has not learnt."""
        if not len(logits):
            raise SeqfwError(
                "head.other needs held-out examples to find its threshold. Give two or more for each label."
            )
        best = logits.index_fill(1, torch.tensor(self.index), MASKED).amax(1)
        self.threshold.copy_(best.quantile(self.share))


@runtime_checkable
class Bag(Protocol):
    """A representation that leaves out what it does not know, and can say how much that is."""

    def known_share(self, tokens: Tokens | Joined, copies: Tensor | None = None) -> Tensor: ...


class Discount(nn.Module):
    """Draws a text's logits towards their mean where less of it is known than of the best-known tenth of texts.

    A bag of n-grams leaves out what it does not know, so one familiar word would otherwise speak for a whole text.
    """

    enough: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("enough", torch.ones(()))

    def forward(self, logits: Tensor, known: Tensor) -> Tensor:
        """`known` [texts] is the share of each that is known."""
        factor = (known / self.enough).clamp(max=1).square()
        return (logits - logits.mean(1, keepdim=True)) * factor[:, None]

    def fit(self, known: Tensor) -> None:
        if len(known):
            self.enough.copy_(known.quantile(0.9).clamp(min=1e-6))
