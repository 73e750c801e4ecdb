"""Brings classifiers of formats 1 and 2 up to date."""

from seqfw.migrations import OldRun


def migrate(run: OldRun) -> None:
    run.add_options("classify", {"naive_bayes": 1.0})
    run.rename_option("classify", "plenty", "cost_decay_after")
    run.add_fitted("classify", {"paired": False, "together": True, "kept": 0, "discounts": False, "taught": False})
    if run.parts("classify"):
        run.rename_weights(r"^attention\.", "pooling.attention.")
    run.add_fitted("classify-few", {"descriptions": {}})
    if run.parts("classify-few"):
        run.rename_weights(r"^by_likeness\.", "by_similarity.")
