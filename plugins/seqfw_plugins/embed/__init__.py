"""A vector for a text, for search."""

from pathlib import Path

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [Registration("head", "embed", ".head:Embed", "A vector for a text, for search", task=".task:EmbedTask")]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return sorted(Path(__file__).with_name("recipes").glob("*.toml"))
