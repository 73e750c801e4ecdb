"""Runs of letters and digits. Each punctuation mark, symbol and Chinese character is a token by itself."""

from seqfw_plugins.parts.tokenizers.boundaries import BoundaryTokenizer


class Words(BoundaryTokenizer):
    """Takes each character for what Unicode says it is."""
