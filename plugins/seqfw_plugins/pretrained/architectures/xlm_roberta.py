"""XLM-R: RoBERTa's layers and names, over a vocabulary for a hundred languages."""

from pydantic import PositiveInt

from seqfw_plugins.pretrained.architectures.roberta import Roberta


class XlmRoberta(Roberta):
    class Options(Roberta.Options):
        vocab_size: PositiveInt = 30522
