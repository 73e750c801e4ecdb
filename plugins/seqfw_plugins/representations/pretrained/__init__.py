from seqfw_plugins.representations.pretrained.representation import Pretrained

__all__ = ["Pretrained"]
