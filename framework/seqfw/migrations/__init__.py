"""Brings what earlier releases stored up to date, as it is opened. No other code asks which release wrote it."""

from seqfw.migrations.runs import OldPart, OldRun

__all__ = ["OldPart", "OldRun"]
