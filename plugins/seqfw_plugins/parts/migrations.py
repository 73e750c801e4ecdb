"""Brings the shared parts of formats 1 and 2 up to date."""

from seqfw.migrations import OldRun


def migrate(run: OldRun) -> None:
    for bag in ("bow", "tfidf"):
        run.add_options(bag, {"few_texts": 0})
        run.add_fitted(bag, {"added": {}})
    run.add_fitted("concat", {"sizes": []})
