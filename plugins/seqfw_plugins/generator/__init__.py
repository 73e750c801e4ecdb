from seqfw_plugins.generator.representation import Generator

__all__ = ["Generator"]
