"""Brings taggers of formats 1 and 2 up to date."""

from seqfw.migrations import OldRun


def migrate(run: OldRun) -> None:
    run.add_fitted("tag", {"multiline": []})
