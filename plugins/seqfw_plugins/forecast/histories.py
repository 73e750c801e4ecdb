"""The ends of the training series, which a run keeps so that a test file need only continue them."""

import base64
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from seqfw.data import Array, Example
from seqfw.tasks import Input
from seqfw_plugins.forecast.seasons import naive_error
from seqfw_plugins.forecast.series.alignment import in_column_order
from seqfw_plugins.forecast.series.clock import Clock

_MOST_VALUES = 1_000_000
"""With more, none are kept."""


def keep_histories(
    examples: Iterable[Example], history: Input, labels: Sequence[str], window: int, season: int
) -> dict[str, Any]:
    """By id, as JSON. An example's `held_out` rows belong to its history too."""
    kept, size = {}, 0
    targets = [history.columns.index(name) for name in labels]
    for example in examples:
        whole = example | {
            "series": np.concatenate([example["series"], example.get("held_out", example["series"][:0])])
        }
        values = in_column_order(whole, history.columns)
        values = values[: np.flatnonzero(~np.isnan(values[:, targets]).all(1)).max(initial=-1) + 1]
        size += values[-window:].size
        kept[example.get("id", "")] = {
            "rows": len(values),
            "clock": example.get("clock"),
            "naive_error": naive_error(values[:, targets], season).tolist(),
            "values": base64.b64encode(values[-window:].astype("<f4").tobytes()).decode(),
        }
    return kept if size <= _MOST_VALUES else {}


def rows_before(kept: dict[str, Any], example: Example, columns: int, window: int) -> Array | None:
    """What lies before the example's first row. None where the dates show that it does not continue the history."""
    values = np.frombuffer(base64.b64decode(kept["values"]), "<f4").reshape(-1, columns)
    if not kept["clock"] or "clock" not in example:
        return values
    ours, theirs = Clock(*kept["clock"]), Clock(*example["clock"])
    if ours.in_words() != theirs.in_words() and theirs.step:
        return None
    skipped = np.flatnonzero(ours.times(kept["rows"] + np.arange(window)) == theirs.times(0))
    return np.pad(values, ((0, skipped[0]), (0, 0)), constant_values=np.nan) if len(skipped) else None
