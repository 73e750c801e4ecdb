from seqfw_plugins.heads.few.head import FewShot

__all__ = ["FewShot"]
