from seqfw_plugins.heads.lm.head import LanguageModel

__all__ = ["LanguageModel"]
