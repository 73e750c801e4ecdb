"""Word vectors from raw text, and the command that explores them."""

from pathlib import Path

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration(
            "head",
            "vectors",
            "seqfw_plugins.vectors.head:Vectors",
            "Word vectors from raw text",
            task="seqfw_plugins.vectors.task:VectorsTask",
        ),
        Registration("objective", "cbow", "seqfw_plugins.vectors.objectives.cbow:Cbow", "A window predicts its word"),
        Registration(
            "objective", "skipgram", "seqfw_plugins.vectors.objectives.skipgram:SkipGram", "A word predicts its window"
        ),
        Registration(
            "objective",
            "glove",
            "seqfw_plugins.vectors.objectives.glove:Glove",
            "Fits the logarithms of co-occurrence counts",
        ),
        Registration("command", "vectors", "seqfw_plugins.vectors.command:command", "Explore word vectors."),
    ]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return sorted(Path(__file__).with_name("recipes").glob("*.toml"))
