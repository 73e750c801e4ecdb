from seqfw_plugins.heads.vectors.head import Vectors

__all__ = ["Vectors"]
