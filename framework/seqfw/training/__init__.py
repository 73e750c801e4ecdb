"""Builds, trains and opens runs. Plugins get a `Session` or a `Run`, and need only this besides."""

from seqfw.training.run import copy_of_run

__all__ = ["copy_of_run"]
