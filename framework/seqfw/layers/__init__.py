"""Tensor code that components share."""

from seqfw.interfaces.tokenizer import length_mask
from seqfw.layers.affine import affine
from seqfw.layers.corpus import Corpus
from seqfw.layers.dropout import Dropout
from seqfw.layers.lookup import Lookup
from seqfw.layers.recurrence import unroll
from seqfw.layers.stack import TextStack
from seqfw.layers.vocabulary import Vocabulary
from seqfw.layers.windows import in_windows

__all__ = ["Corpus", "Dropout", "Lookup", "TextStack", "Vocabulary", "affine", "in_windows", "length_mask", "unroll"]
