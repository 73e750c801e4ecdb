"""The kinds of component. Subclass one, and register it with `seqfw.plugin`."""

from seqfw.control import Fused
from seqfw.interfaces.architecture import Architecture, CheckpointHead, GeneratorArchitecture
from seqfw.interfaces.attention import MASKED, Attention
from seqfw.interfaces.batches import Batches, pack
from seqfw.interfaces.cell import Cell
from seqfw.interfaces.component import Component
from seqfw.interfaces.dataset import Column, Dataset
from seqfw.interfaces.encoder import Encoder
from seqfw.interfaces.exporter import Exporter
from seqfw.interfaces.head import Head, Slots, Trace
from seqfw.interfaces.objective import Objective, Stream
from seqfw.interfaces.representation import Representation, Sparse, TrainedOutput
from seqfw.interfaces.run import Run
from seqfw.interfaces.search import Decoding, Search
from seqfw.interfaces.session import Session
from seqfw.interfaces.span_decoder import SpanDecoder
from seqfw.interfaces.step_decoder import IGNORED, Memory, StepDecoder
from seqfw.interfaces.tag_decoder import Grammar, TagDecoder
from seqfw.interfaces.tokenizer import Tokenizer, Tokens
from seqfw.spec.train import TrainOptions

__all__ = [
    "IGNORED",
    "MASKED",
    "Architecture",
    "Attention",
    "Batches",
    "Cell",
    "CheckpointHead",
    "Column",
    "Component",
    "Dataset",
    "Decoding",
    "Encoder",
    "Exporter",
    "Fused",
    "GeneratorArchitecture",
    "Grammar",
    "Head",
    "Memory",
    "Objective",
    "Representation",
    "Run",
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
    "pack",
]
