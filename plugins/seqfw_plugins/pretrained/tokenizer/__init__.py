from seqfw_plugins.pretrained.tokenizer.template import Template
from seqfw_plugins.pretrained.tokenizer.tokenizer import HubTokenizer

__all__ = ["HubTokenizer", "Template"]
