from seqfw_plugins.heads.classify.head import Classify

__all__ = ["Classify"]
