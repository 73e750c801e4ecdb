from seqfw_plugins.representations.generator.representation import Generator

__all__ = ["Generator"]
