"""Language models, which continue a text."""

from pathlib import Path

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration(
            "head",
            "lm",
            "seqfw_plugins.lm.head:LanguageModel",
            "Continues a text",
            task="seqfw_plugins.lm.task:LanguageModelTask",
        ),
        Registration(
            "representation",
            "contextual",
            "seqfw_plugins.lm.contextual:Contextual",
            "The states of your own language models, as ELMo and GPT use them",
        ),
        Registration(
            "decoder",
            "ngram",
            "seqfw_plugins.lm.ngram:Ngram",
            "Step by step: counts with modified Kneser-Ney smoothing",
        ),
    ]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return sorted(Path(__file__).with_name("recipes").glob("*.toml"))
