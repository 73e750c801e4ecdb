"""Registers the package's components. Each module is imported when its name is used."""

from pathlib import Path

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration("cell", "peephole", ".peephole:Peephole", "An LSTM whose gates see its memory"),
        Registration("representation", "shape", ".shape:Shape", "Capitals, digits and length"),
        Registration("decoder", "chain", ".chain:Chain", "Tags: each given the one before"),
        Registration("head", "keyword", ".keyword:Keyword", "The word that a text is about"),
    ]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return [Path(__file__).with_name("keyword.toml")]
