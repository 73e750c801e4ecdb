"""Brings classifiers of formats 1 and 2 up to date."""

from seqfw.migrations import OldRun


def migrate(run: OldRun) -> None:
    run.add_fitted("classify", {"paired": False, "together": True, "kept": 0, "discounts": False, "taught": False})
    if run.parts("classify"):
        run.rename_weights(r"^attention\.", "pooling.attention.")
