"""The small models in which `seqfw plugins check` tries each kind of component."""

from typing import Any

from seqfw.plugin import Host

_TRAIN = {"epochs": 5, "learning_rate": 0.01, "precision": "fp32", "patience": "none"}
_GENTLE = {"train": _TRAIN | {"learning_rate": 0.003}}
_TEXT = {"representation": {"type": "embedding", "dim": 24}, "train": _TRAIN}
_ENCODED = _TEXT | {"encoder": {"type": "recurrent", "hidden": 24, "bidirectional": True}}
_DECODER = {"type": "recurrent", "dim": 24, "hidden": 32, "dropout": 0.0}
_CLASSIFY = _TEXT | {"head": "classify"}
_LM = {"tokenizer": "words", "head": {"type": "lm", "decoder": _DECODER, "steps": 10, "max_length": 8}}


def _for_head(head: Any) -> dict[str, Any]:
    """One with no loss of its own may be learning word vectors, which need a far higher rate."""
    from seqfw.interfaces import Head

    descends = (head.loss, head.training_step) != (Head.loss, Head.training_step)
    return {"train": _TRAIN | {"optimizer": "muon", "learning_rate": 0.003 if descends else 0.05}}


_PLACES: dict[str, tuple[str, Any]] = {
    "Tokenizer": ("tokenizer", _CLASSIFY | {"encoder": {"type": "cnn", "filters": 16}}),
    "Representation": ("representation", _CLASSIFY),
    "Encoder": ("encoder", _CLASSIFY | _GENTLE),
    "Cell": ("encoder.cell", _ENCODED | {"head": "classify"}),
    "Attention": ("head.decoder.attention", _ENCODED | {"head": {"type": "translate", "decoder": _DECODER}}),
    "Search": ("head.search", _LM | {"train": _TRAIN}),
    "Objective": ("head.objective", {"head": {"type": "vectors", "dim": 16}, "train": {"learning_rate": 0.05}}),
    "TagDecoder": ("head.decoder", _ENCODED | {"head": "tag"}),
    "SpanDecoder": ("head.decoder", _ENCODED | {"head": "qa"}),
    "StepDecoder": ("head.decoder", _LM | _GENTLE),
    "Head": ("head", _for_head),
}
HOSTS = [Host(f"seqfw.interfaces:{interface}", place, spec) for interface, (place, spec) in _PLACES.items()]
