"""RoBERTa: BERT, with positions that are counted from the padding token's id."""

from pydantic import Field, PositiveInt
from torch import Tensor

from seqfw.interfaces import CheckpointHead
from seqfw_plugins.pretrained.architectures.bert import Bert


class Roberta(Bert):
    class Options(Bert.Options):
        vocab_size: PositiveInt = 50265
        pad_token_id: int = Field(1, ge=0)

    prefix = "roberta"
    names = {**Bert.names, "pooler": "classifier.dense"}
    outputs = {**Bert.outputs, "SequenceClassification": "classifier.out_proj"}

    def __init__(self, options: Options, head: CheckpointHead | None) -> None:
        super().__init__(options, head)
        self.padding = options.pad_token_id
        self.max_length -= self.padding + 1

    def position_ids(self, ids: Tensor, mask: Tensor) -> Tensor:
        """The padding token takes no position, even where a text spells it."""
        counted = (mask & (ids != self.padding)).long()
        return counted.cumsum(1) * counted + self.padding
