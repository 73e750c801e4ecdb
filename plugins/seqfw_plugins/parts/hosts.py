"""Pieces of the small specs in which each task lets `seqfw plugins check` try a component."""

from typing import Any

TRAIN = {"epochs": 5, "learning_rate": 0.01, "precision": "fp32", "patience": "none"}
GENTLE_TRAIN = TRAIN | {"learning_rate": 0.003}
TEXT: dict[str, Any] = {"representation": {"type": "embedding", "dim": 24}, "train": TRAIN}
ENCODED = TEXT | {"encoder": {"type": "recurrent", "hidden": 24, "bidirectional": True}}
DECODER = {"type": "recurrent", "dim": 24, "hidden": 32, "dropout": 0.0}
