from seqfw_plugins.hub.tokenizer.template import Template
from seqfw_plugins.hub.tokenizer.tokenizer import HubTokenizer

__all__ = ["HubTokenizer", "Template"]
