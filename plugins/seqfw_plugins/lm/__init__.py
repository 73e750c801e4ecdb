"""Language models, which continue a text."""

from pathlib import Path

from seqfw.plugin import Host, Registration, hookimpl
from seqfw_plugins.parts.hosts import DECODER, GENTLE_TRAIN, TRAIN


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration("head", "lm", ".head:LanguageModel", "Continues a text", task=".task:LanguageModelTask"),
        Registration("representation", "contextual", ".contextual:Contextual", "Your own language models, as in ELMo"),
        Registration("decoder", "ngram", ".ngram:Ngram", "Step by step: counts with modified Kneser-Ney smoothing"),
    ]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return sorted(Path(__file__).with_name("recipes").glob("*.toml"))


@hookimpl
def seqfw_hosts() -> list[Host]:
    model = {"tokenizer": "words", "head": {"type": "seqfw:lm", "decoder": DECODER, "steps": 10, "max_length": 8}}
    return [
        Host("seqfw.interfaces:Search", "head.search", model | {"train": TRAIN}),
        Host("seqfw.interfaces:StepDecoder", "head.decoder", model | {"train": GENTLE_TRAIN}),
    ]
