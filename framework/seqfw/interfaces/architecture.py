"""An architecture is one family of pretrained models: its config, its tensor code and its weights' names."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw.control import Tensors
from seqfw.interfaces.attention import MASKED
from seqfw.interfaces.component import Component
from seqfw.interfaces.step_decoder import Memory
from seqfw.options import Options

CheckpointHead = Literal["SequenceClassification", "TokenClassification", "QuestionAnswering"]
"""What a checkpoint was trained for, as the name of its class in transformers ends."""


class TrimmedTable(nn.Module):
    """Stands for a table of vectors by id, and holds only the rows that are `kept`, bool [ids]."""

    rows: Tensor

    def __init__(self, table: nn.Embedding, kept: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(table.weight.detach()[kept], requires_grad=False)
        self.register_buffer("rows", (kept.cumsum(0) * kept).int(), persistent=False)  # from 1, and 0 for none

    def forward(self, ids: Tensor) -> Tensor:
        rows = self.rows.gather(0, ids.flatten()).reshape_as(ids)
        return functional.embedding((rows.long() - 1).clamp(min=0), self.weight)

    def by_id(self, logits: Tensor) -> Tensor:
        """[..., rows] → [..., ids]. An id with no row is never chosen."""
        return functional.pad(logits, (1, 0), value=MASKED).index_select(-1, self.rows)


class Family(Component):
    """What both kinds of architecture declare. Register one under the `model_type` of its checkpoints' config.json.

    Its `Options` are the keys of that file that it reads. A key that they lack is refused by name, unless it is one of
    the usual ones that change no answer. A `Literal` refuses, by name, the values that you do not implement.
    """

    size: int
    """The states' width. Set it in `__init__`."""
    vocabulary: int
    """The number of ids that it has a vector for. Set it in `__init__`."""
    max_length: int
    """The most ids that it reads at once. Set it in `__init__`."""
    prefix: ClassVar[str]
    """What a checkpoint with a head puts before the names of the encoder's weights, such as `bert`."""
    names: ClassVar[Mapping[str, str]]
    """For each module with weights, its name in a checkpoint, without the prefix. `{}` stands for a number."""

    def convert(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """Rearranges a checkpoint's weights, where `names` cannot say how they map to the modules."""
        return weights

    def keep_rows(self, kept: Tensor) -> None:
        """Trims its table `words`, and any other of a generator's, to the ids that are `kept`, bool [vocabulary]."""
        for name in ("words", "source_words", "scorer"):
            if isinstance(table := getattr(self, name, None), nn.Embedding):
                setattr(self, name, TrimmedTable(table, kept))


class Architecture(Family, ABC):
    """An encoder: ids → states. With a `head`, build the layers that such a checkpoint has before its output layer."""

    outputs: ClassVar[Mapping[CheckpointHead, str]] = {
        "SequenceClassification": "classifier",
        "TokenClassification": "classifier",
        "QuestionAnswering": "qa_outputs",
    }
    """The name of each head's output layer in a checkpoint."""

    def __init__(self, options: Options, head: CheckpointHead | None) -> None:
        super().__init__(options)

    @abstractmethod
    def forward(self, ids: Tensor, mask: Tensor, segments: Tensor) -> Tensor:
        """All are [batch, steps], and the states [batch, steps, size].

        `mask` is false at padding, which may lie anywhere but first, and takes no position.
        """

    def pool(self, states: Tensor, mask: Tensor) -> Tensor:
        """[batch, size] What the output layer of a SequenceClassification checkpoint reads."""
        return states[:, 0]


class GeneratorArchitecture(Family, ABC):
    """Ids → the next token's logits, with a cache. If it is `tied`, the table `words` scores the tokens too."""

    has_encoder: ClassVar[bool] = False
    """Whether it reads a source with `encode`, and not as the start of its own text."""
    reads_sentences: ClassVar[bool] = False
    """Whether its checkpoints learnt single sentences, so that a longer text is given to them a sentence at a time."""
    words: nn.Embedding

    def __init__(self, options: Options, tied: bool) -> None:
        super().__init__(options)
        self.source_words: nn.Embedding | None = None
        """The encoder's own table, if it does not read `words`."""

    def add_tables(self, vocabulary: int, size: int, tied: bool) -> None:
        """Sets `vocabulary` and `size`, and makes the frozen tables `words` and, unless they are `tied`, `scorer`."""
        self.vocabulary, self.size = vocabulary, size
        self.words = nn.Embedding.from_pretrained(torch.empty(vocabulary, size))
        self.scorer = None if tied else nn.Embedding.from_pretrained(torch.empty(vocabulary, size))

    def encode(self, ids: Tensor, mask: Tensor) -> Tensor:
        """[batch, steps] twice, with the padding last → the source's states [batch, steps, size]."""
        raise NotImplementedError

    @abstractmethod
    def start(self, batch: int, memory: Memory | None) -> tuple[Tensors, Tensors]:
        """The empty caches, and the constants that every step gets. All are batch first."""

    @abstractmethod
    def forward(self, ids: Tensor, mask: Tensor, caches: Tensors, constants: Tensors) -> tuple[list[Tensor], Tensors]:
        """Reads `ids` [batch, steps] after what is cached. `mask` covers both, and is false at padding.

        Returns the states [batch, steps, size] of each depth, the last ready for `logits`; and the longer caches.
        """

    def logits(self, states: Tensor) -> Tensor:
        """[..., size] → [..., vocabulary]"""
        table = self.scorer or self.words
        logits = functional.linear(states, table.weight)
        return table.by_id(logits) if isinstance(table, TrimmedTable) else logits
