"""Any number of labels for a text, or for a pair of texts."""

from pathlib import Path

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [Registration("head", "multilabel", ".head:Multilabel", "Any number of labels", task=".task:MultilabelTask")]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return sorted(Path(__file__).with_name("recipes").glob("*.toml"))
