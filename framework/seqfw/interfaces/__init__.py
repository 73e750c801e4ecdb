"""The kinds of component. Subclass one, and register it with `seqfw.plugin`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from seqfw.data.batches import Batches
from seqfw.interfaces.attention import MASKED, Attention, AttentionWeights
from seqfw.interfaces.cell import Cell, Fused
from seqfw.interfaces.component import Component
from seqfw.interfaces.encoder import Encoder
from seqfw.interfaces.exporter import Exporter
from seqfw.interfaces.head import Dataset, Head, Slots, Trace
from seqfw.interfaces.objective import LINE_END, RARE, Objective, Stream
from seqfw.interfaces.reader import Reader
from seqfw.interfaces.representation import Representation, Sparse, TrainedOutput
from seqfw.interfaces.search import Decoding, Search
from seqfw.interfaces.span_decoder import SpanDecoder
from seqfw.interfaces.step_decoder import IGNORED, Memory, StepDecoder
from seqfw.interfaces.tag_decoder import Grammar, TagDecoder
from seqfw.interfaces.tokenizer import Tokenizer, Tokens
from seqfw.runtime.description import Input
from seqfw.runtime.predictor import Answer, Predictor
from seqfw.scores import Scores
from seqfw.training.options import TrainOptions

__all__ = [
    "IGNORED",
    "LINE_END",
    "MASKED",
    "RARE",
    "Answer",
    "Attention",
    "AttentionWeights",
    "Batches",
    "Cell",
    "Component",
    "Dataset",
    "Decoding",
    "Encoder",
    "Exporter",
    "Fused",
    "Grammar",
    "Head",
    "Input",
    "Memory",
    "Objective",
    "Predictor",
    "Reader",
    "Representation",
    "Scores",
    "Search",
    "Session",
    "Slots",
    "SpanDecoder",
    "Sparse",
    "StepDecoder",
    "Stream",
    "TagDecoder",
    "Tokenizer",
    "Tokens",
    "Trace",
    "TrainOptions",
    "TrainedOutput",
]

if TYPE_CHECKING:
    from seqfw.training.session import Session
else:

    def __getattr__(name: str) -> Any:
        """The trainer imports these interfaces, so it cannot be imported before they are."""
        if name != "Session":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return import_module("seqfw.training.session").Session
