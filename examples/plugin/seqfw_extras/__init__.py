"""Registers the package's components. Each module is imported when its name is used."""

from pathlib import Path

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration("cell", "peephole", "seqfw_extras.peephole:Peephole", "An LSTM whose gates see its memory"),
        Registration("representation", "shape", "seqfw_extras.shape:Shape", "Capitals, digits and length"),
        Registration("decoder", "chain", "seqfw_extras.chain:Chain", "Tags: each given the one before"),
        Registration("head", "keyword", "seqfw_extras.keyword:Keyword", "The word that a text is about"),
    ]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return [Path(__file__).with_name("keyword.toml")]
