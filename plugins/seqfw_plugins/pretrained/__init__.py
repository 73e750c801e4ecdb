"""Hugging Face checkpoints: their architectures, their tokenizers, and the command that imports them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration(
            "representation",
            "pretrained",
            "seqfw_plugins.pretrained.encoder.representation:Pretrained",
            "An encoder from the Hugging Face hub, with its own tokenizer",
        ),
        Registration(
            "representation",
            "generator",
            "seqfw_plugins.pretrained.generator.representation:Generator",
            "GPT-2, Llama or T5 from the Hugging Face hub, with its own tokenizer",
        ),
        Registration(
            "architecture", "bert", "seqfw_plugins.pretrained.architectures.bert:Bert", "BERT, MiniLM, E5 and BGE"
        ),
        Registration(
            "architecture", "distilbert", "seqfw_plugins.pretrained.architectures.distilbert:DistilBert", "DistilBERT"
        ),
        Registration(
            "architecture",
            "roberta",
            "seqfw_plugins.pretrained.architectures.roberta:Roberta",
            "RoBERTa and DistilRoBERTa",
        ),
        Registration(
            "architecture",
            "xlm-roberta",
            "seqfw_plugins.pretrained.architectures.xlm_roberta:XlmRoberta",
            "XLM-R, for a hundred languages",
        ),
        Registration("architecture", "mpnet", "seqfw_plugins.pretrained.architectures.mpnet:MpNet", "MPNet"),
        Registration(
            "architecture", "modernbert", "seqfw_plugins.pretrained.architectures.modernbert:ModernBert", "ModernBERT"
        ),
        Registration(
            "architecture", "gpt2", "seqfw_plugins.pretrained.architectures.gpt2:Gpt2", "GPT-2 and DistilGPT2"
        ),
        Registration("architecture", "llama", "seqfw_plugins.pretrained.architectures.llama:Llama", "Llama and SmolLM"),
        Registration("architecture", "t5", "seqfw_plugins.pretrained.architectures.t5:T5", "T5 and Flan-T5"),
        Registration(
            "command",
            "import",
            "seqfw_plugins.pretrained.importing.command:command",
            "Make one file, or a run, of a pretrained model.",
        ),
    ]


@hookimpl
def seqfw_import_model(checkpoint: str, output: Path, options: Mapping[str, Any]) -> bool:
    from seqfw_plugins.pretrained.importing.importer import import_checkpoint  # torch takes a while to import

    import_checkpoint(checkpoint, output, **options)
    return True


@hookimpl
def seqfw_migrations() -> list[str]:
    return [".migrations:migrate"]
