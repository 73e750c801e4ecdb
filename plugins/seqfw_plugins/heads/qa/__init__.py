from seqfw_plugins.heads.qa.head import Qa

__all__ = ["Qa"]
