"""Word vectors from raw text, and the command that explores them."""

from pathlib import Path

from seqfw.plugin import Host, Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration("head", "vectors", ".head:Vectors", "Word vectors from raw text", task=".task:VectorsTask"),
        Registration("objective", "cbow", ".objectives.cbow:Cbow", "A window predicts its word"),
        Registration("objective", "skipgram", ".objectives.skipgram:SkipGram", "A word predicts its window"),
        Registration("objective", "glove", ".objectives.glove:Glove", "Fits the logarithms of co-occurrence counts"),
        Registration("command", "vectors", ".command:command", "Explore word vectors."),
    ]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return sorted(Path(__file__).with_name("recipes").glob("*.toml"))


@hookimpl
def seqfw_hosts() -> list[Host]:
    model = {"head": {"type": "seqfw:vectors", "dim": 16}, "train": {"learning_rate": 0.05}}
    return [Host("seqfw.interfaces:Objective", "head.objective", model)]
