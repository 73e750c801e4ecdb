"""What the heads share that give a whole text, or a pair of texts, a few numbers: an affine map of one vector."""

import logging
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Literal, Protocol, cast

import torch
from pydantic import Field
from torch import Tensor

from seqfw import SeqfwError, plugin
from seqfw.data import Array, Example, hold
from seqfw.interfaces import Batches, Column, Dataset, Head, Slots, Sparse, Tokens, Trace, TrainedOutput
from seqfw.layers import Corpus, Dropout, Pooling, TextStack, affine
from seqfw.tasks import Input
from seqfw_plugins.parts.joined import Joined
from seqfw_plugins.parts.linear.occurrences import logits_of
from seqfw_plugins.parts.linear.pruned import PrunedLinear
from seqfw_plugins.parts.pair_features import inherit_pair_weights, pair_features, pair_size
from seqfw_plugins.parts.representations.bow import BagOfWords
from seqfw_plugins.parts.tokenizers.boundaries import BoundaryTokenizer
from seqfw_plugins.parts.trained_output import adopt, needs_training, trained_output

log = logging.getLogger("seqfw.classify")

_MANY_MILLIONS = 50
_MANY_WEIGHTS = 1_000_000
"""More than this are most of a file, so a solver's are rounded to a byte."""
_FEWEST_KEPT = 4
_SHORT_TEXT = 200
CHUNK = 32

Batch = tuple[tuple[Tokens, ...], Tensor]
"""The text and perhaps its pair, and the targets."""


class ReadsPairs(Protocol):
    reads_pairs: bool

    def pair(self, first: Tokens, second: Tokens) -> tuple[Tensor, Tensor]:
        """One vector [batch, size] for two texts that are read together, and whether [batch] either was cut."""


class WholeTextOptions(plugin.Options):
    pooling: Pooling.Kind = "max"
    """How the tokens' vectors become the text's."""
    dropout: float = Field(0.0, ge=0, lt=1)
    """On the text's vector, if it is dense."""
    pairs: Literal["together", "apart"] = "together"
    """Whether a pretrained encoder reads a pair as one text, or reads each and has their vectors compared."""

    def without_effect(self) -> dict[str, str]:
        solver = dict(self)["solver"]
        return {"cost" if solver == "gradient" else "dropout": f"head.solver is {solver}"}


class ManyLabelsOptions(WholeTextOptions):
    max_weights: int | None = Field(6_500_000, ge=1)
    """Where the SVM would have over twice as many, each n-gram keeps only its strongest labels, 4 at least.
    For texts of over 200 characters, the number falls in proportion to their mean length."""

    def without_effect(self) -> dict[str, str]:
        found = super().without_effect()
        return found | ({"max_weights": found["cost"]} if "cost" in found else {})


class WholeTextHead(Head):
    """A subclass calls `add_output` in `__init__`. Its option `solver` is `gradient`, or one for sparse vectors."""

    checkpoint_task: str
    """What a checkpoint must have been trained for, to be taken with no training data."""
    checkpoint_reads_pairs = False
    """Whether such a checkpoint is given a pair, where `data.text_pair` does not say."""
    mirrored = False
    """Whether there are two outputs, and the first one's weights are minus the second's."""

    def __init__(self, options: WholeTextOptions, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        solved = self.is_solved(options)
        paired = self.fitted("paired", lambda: data.optional.get("text_pair", self.checkpoint_reads_pairs))
        self.texts = ("text", "text_pair") if paired else ("text",)
        self.inputs = tuple(map(Input, self.texts))

        learnt = hold(chain(data.train, data.dev)) if solved and data.held_out else data.train
        per_text = not getattr(slots["representation"] and slots["representation"].cls, "per_token", True)
        # The mean of sparse vectors can be taken after the affine map, so they need no dense form.
        sparse = per_text or solved or (options.pooling == "mean" and not paired)
        self.stack = TextStack(slots, Column(learnt, self.texts), per_text=True, sparse=sparse)
        if solved and (self.stack.per_token or not self.stack.sparse):
            raise SeqfwError(
                f"head.solver={self.options.solver} needs one sparse vector for a text, which "
                f"{slots['representation']} does not give. Set head.solver=gradient, or start from another recipe."
            )
        self.pooling = Pooling(options.pooling if self.stack.per_token else "mean", self.stack.size, self.stack.last)
        self.dropout = Dropout(options.dropout)
        together = self.fitted("together", lambda: options.pairs == "together" or not data.train)
        self.reads_together = paired and together and getattr(self.stack.representation, "reads_pairs", False)

        self.imported: TrainedOutput | None = None
        if self.building and not data.train:
            self.imported = trained_output(self.stack.representation, self.checkpoint_task)

    def fit_labels(self, count: Callable[[list[str]], list[tuple[str, int]]]) -> dict[str, int]:
        """Sets `labels`, and returns their counts. `count` is given the earlier run's, which keep their places."""

        def grow(earlier: list[tuple[str, int]]) -> list[tuple[str, int]]:
            counts = dict(earlier)
            return list((counts | dict(count(list(counts)))).items())

        counts = dict(self.fitted("labels", lambda: count([]), grow=grow))
        self.labels = list(counts)
        return counts

    def add_output(self, size: int, max_weights: int | None = None) -> None:
        """Past `max_weights`, each feature keeps only its strongest outputs."""
        compared = len(self.texts) == 2 and not self.reads_together
        width = pair_size(self.stack.size, self.stack.sparse) if compared else self.stack.size
        self.kept: int = self.fitted("kept", lambda: _kept(width, size, max_weights, self.stack.corpus))
        if self.building and not self.kept and (millions := width * size / 1e6) > _MANY_MILLIONS:
            log.warning(
                f"{width:,} features for each of {size:,} labels make {millions:,.0f} million weights: a file of "
                f"{millions * (1 if self.is_solved(self.options) else 4):,.0f} MB, and more in memory while it trains. "
                "Fewer features make it smaller, as with representation.max_features."
            )
        self.output = PrunedLinear(width, size, self.kept) if self.kept else affine(width, size, self.stack.sparse)
        self.is_rounded = self.is_solved(self.options) and (self.kept > 0 or width * size > _MANY_WEIGHTS)
        if self.is_rounded:  # by which the estimate of the file's size knows them
            self.output.get_parameter("weight").data.zero_()
        if self.imported:
            adopt(self.output, self.imported)

    @abstractmethod
    def targets(self, examples: Iterable[Example]) -> Array:
        """What `loss` gets of each example."""

    @classmethod
    def is_solved(cls, options: Any) -> bool:
        return bool(options.solver != "gradient")

    def inherit(self, name: str, weights: Tensor, earlier: Tensor) -> None:
        has_blocks = self.stack.sparse and len(self.texts) == 2
        if has_blocks and name in ("output.weight", "output.places"):
            inherit_pair_weights(weights, earlier)
        else:
            super().inherit(name, weights, earlier)

    @classmethod
    def needs_data(cls, options: plugin.Options, slots: Slots) -> bool:
        return needs_training(slots)

    def joined(self, texts: Sequence[Tensor]) -> Joined | None:
        """The texts as one row, if the parts can read that."""
        tokenizer, bag = self.stack.tokenizer, self.stack.representation
        if len(texts) == 1 and isinstance(tokenizer, BoundaryTokenizer) and isinstance(bag, BagOfWords):
            return tokenizer.joined(texts[0]) if tokenizer.joins and bag.adds_up else None
        return None

    def infer(self, texts: Sequence[Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        """Code points → the logits, and the output `truncated` if a text may be cut."""
        if joined := self.joined(texts):
            return logits_of(joined, cast(BagOfWords, self.stack.representation), self.output, self.mirrored), {}
        tokens = [self.stack.tokenizer(text) for text in texts]
        if self.reads_together:
            vectors, truncated = cast(ReadsPairs, self.stack.representation).pair(*tokens)
            return self.output(vectors), {"truncated": truncated.long()}
        cuts = [cut for text in tokens if (cut := self.stack.representation.is_truncated(text)) is not None]
        return self.logits(tokens), {"truncated": torch.stack(cuts).long().amax(0)} if cuts else {}

    def trace(self, inputs: Sequence[Tensor], outputs: Mapping[str, Tensor]) -> Trace:
        if self.joined(inputs):  # which shows no tokens
            self.stack.tokenizer(inputs[0])
        return super().trace(inputs, outputs)

    def logits(self, texts: Sequence[Tokens]) -> Tensor:
        """[batch, size]"""
        features = self.features(texts)
        logits: Tensor = self.output(features if isinstance(features, Sparse) else self.dropout(features))
        return self.pooling(logits, texts[0]) if self.stack.sparse and self.stack.per_token else logits

    def tokenized(self, examples: Sequence[Example]) -> Iterator[list[Tokens]]:
        """Their texts, `CHUNK` examples at a time."""
        for first in range(0, len(examples), CHUNK):
            yield [self.stack.tokenize(Column(examples[first : first + CHUNK], (name,))) for name in self.texts]

    def features(self, texts: Sequence[Tokens]) -> Tensor | Sparse:
        """What the affine map reads."""
        if self.reads_together:
            return cast(ReadsPairs, self.stack.representation).pair(*texts)[0]
        vectors = [self.stack(tokens) for tokens in texts]
        if self.stack.per_token and not self.stack.sparse:
            vectors = list(map(self.pooling, vectors, texts))
        return pair_features(vectors[0], vectors[1], self.stack.size) if len(texts) == 2 else vectors[0]

    def batches(self, examples: Iterable[Example]) -> Batches:
        columns = [self.stack.tokenize_all(Column(examples, (name,))) for name in self.texts]
        targets = torch.from_numpy(self.targets(examples))
        lengths: Any = sum(column.lengths for column in columns)
        return Batches(lengths, lambda rows: (tuple(column.batch(rows) for column in columns), targets[rows]))

    def facts(self) -> dict[str, Any]:
        return {"inputs": " and ".join(self.texts)} if len(self.texts) == 2 else {}


def _kept(features: int, outputs: int, max_weights: int | None, corpus: Corpus) -> int:
    """0 where all are kept. A kept weight needs its place beside it, so keeping most would save nothing."""
    if not max_weights:
        return 0
    length = corpus.tokenized.characters.lengths.mean()  # in a long text, many n-grams make up for each other
    kept = max(int(max_weights / features / max(length / _SHORT_TEXT, 1)), _FEWEST_KEPT)
    return kept if 2 * kept <= outputs else 0


def label_facts(counts: dict[str, int]) -> dict[str, str]:
    commonest = sorted(counts.items(), key=lambda item: -item[1])[:20]
    listed = ", ".join(f"{label} ({count:,})" for label, count in commonest)
    return {f"{len(counts)} labels": listed + ", …" * (len(counts) > 20)}
