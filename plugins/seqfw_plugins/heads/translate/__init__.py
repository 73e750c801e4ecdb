from seqfw_plugins.heads.translate.head import Translate

__all__ = ["Translate"]
