"""A request's label and its entities, from one model."""

from pathlib import Path

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [Registration("head", "intent", ".head:Intent", "One label and its entities", task=".task:IntentTask")]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return sorted(Path(__file__).with_name("recipes").glob("*.toml"))
