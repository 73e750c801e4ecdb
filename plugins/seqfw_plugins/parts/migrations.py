"""Brings the shared parts of formats 1 and 2 up to date."""

from seqfw.migrations import OldRun

_TRANSFORMER_WEIGHTS = {
    r"attentions\.(\d+)\.norm": r"layers.\1.attention_norm",
    r"attentions\.(\d+)\.(input|output)": r"layers.\1.attention.\2",
    r"crossings\.(\d+)\.norm": r"layers.\1.crossing_norm",
    r"crossings\.(\d+)\.input": r"layers.\1.crossing.query",
    r"crossings\.(\d+)\.output": r"layers.\1.crossing.output",
    r"feed_forwards\.(\d+)\.norm": r"layers.\1.output_norm",
    r"feed_forwards\.(\d+)\.input": r"layers.\1.feed_forward.up",
    r"feed_forwards\.(\d+)\.output": r"layers.\1.feed_forward.down",
}


def migrate(run: OldRun) -> None:
    if run.parts("transformer"):
        for old, new in _TRANSFORMER_WEIGHTS.items():
            run.rename_weights(rf"\b{old}(?=\.(weight|bias)$)", new)
    for bag in ("bow", "tfidf"):
        run.add_options(bag, {"few_texts": 0})
        run.add_fitted(bag, {"added": {}})
    run.add_fitted("concat", {"sizes": []})
