"""The span of a passage that answers a question."""

from pathlib import Path

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration(
            "head",
            "qa",
            "seqfw_plugins.qa.head:Qa",
            "Finds a question's answer in a passage",
            task="seqfw_plugins.qa.task:QaTask",
        ),
        Registration("reader", "squad", "seqfw_plugins.qa.squad:SquadReader", "SQuAD's JSON"),
        Registration(
            "decoder", "span", "seqfw_plugins.qa.decoder:Span", "Spans: a start and an end score for each token"
        ),
    ]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return sorted(Path(__file__).with_name("recipes").glob("*.toml"))
