"""The span of a passage that answers a question."""

from pathlib import Path

from seqfw.plugin import Host, Registration, hookimpl
from seqfw_plugins.parts.hosts import ENCODED


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration("head", "qa", ".head:Qa", "Finds a question's answer in a passage", task=".task:QaTask"),
        Registration("reader", "squad", ".squad:SquadReader", "SQuAD's JSON"),
        Registration("decoder", "span", ".decoder:Span", "Spans: a start and an end score for each token"),
    ]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return sorted(Path(__file__).with_name("recipes").glob("*.toml"))


@hookimpl
def seqfw_hosts() -> list[Host]:
    return [Host("seqfw.interfaces:SpanDecoder", "head.decoder", ENCODED | {"head": "seqfw:qa"})]
