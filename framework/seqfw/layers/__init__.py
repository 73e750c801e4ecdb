"""Tensor code that components share."""

from seqfw.interfaces.batches import to_device
from seqfw.interfaces.corpus import Corpus, Words
from seqfw.interfaces.encoder import at_last
from seqfw.interfaces.tokenized import Tokenized
from seqfw.interfaces.tokenizer import length_mask
from seqfw.interfaces.vocabulary import Vocabulary
from seqfw.layers.alignment import token_at
from seqfw.layers.attention import CachedAttention, SelfAttention, SourceAttention, attend
from seqfw.layers.composition import Composition
from seqfw.layers.dropout import Dropout
from seqfw.layers.linear import affine
from seqfw.layers.pooling import Pooling
from seqfw.layers.positions import Rotary, causal_bias, step_positions
from seqfw.layers.recurrence import flip, unroll, unroll_both_ways
from seqfw.layers.stack import TextStack, densifier, required
from seqfw.layers.transformer import Activation, FeedForward, GeneratorLayer, LayerStack, TransformerLayer
from seqfw.layers.windows import in_windows
from seqfw.tensors.counting import KeyCounter, add_counts, add_keys
from seqfw.tensors.hashing import POWERS, word_keys
from seqfw.tensors.lookup import Lookup
from seqfw.tensors.unicode import REPLACEMENT, CodePointTable, Kind

__all__ = [
    "POWERS",
    "REPLACEMENT",
    "Activation",
    "CachedAttention",
    "CodePointTable",
    "Composition",
    "Corpus",
    "Dropout",
    "FeedForward",
    "GeneratorLayer",
    "KeyCounter",
    "Kind",
    "LayerStack",
    "Lookup",
    "Pooling",
    "Rotary",
    "SelfAttention",
    "SourceAttention",
    "TextStack",
    "Tokenized",
    "TransformerLayer",
    "Vocabulary",
    "Words",
    "add_counts",
    "add_keys",
    "affine",
    "at_last",
    "attend",
    "causal_bias",
    "densifier",
    "flip",
    "in_windows",
    "length_mask",
    "required",
    "step_positions",
    "to_device",
    "token_at",
    "unroll",
    "unroll_both_ways",
    "word_keys",
]
