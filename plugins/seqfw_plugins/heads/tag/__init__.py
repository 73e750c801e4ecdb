from seqfw_plugins.heads.tag.head import Tag

__all__ = ["Tag"]
