"""Hugging Face checkpoints: their architectures, their tokenizers, and the command that imports them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration("representation", "pretrained", ".encoder.representation:Pretrained", "A Hugging Face encoder"),
        Registration("representation", "generator", ".generator.representation:Generator", "GPT-2, Llama or T5"),
        Registration("representation", "pieces", ".table.representation:Pieces", "A checkpoint's pieces, made small"),
        Registration("architecture", "bert", ".architectures.bert:Bert", "BERT, MiniLM, E5 and BGE"),
        Registration("architecture", "distilbert", ".architectures.distilbert:DistilBert", "DistilBERT"),
        Registration("architecture", "roberta", ".architectures.roberta:Roberta", "RoBERTa and DistilRoBERTa"),
        Registration("architecture", "xlm-roberta", ".architectures.xlm_roberta:XlmRoberta", "XLM-R, multilingual"),
        Registration("architecture", "mpnet", ".architectures.mpnet:MpNet", "MPNet"),
        Registration("architecture", "modernbert", ".architectures.modernbert:ModernBert", "ModernBERT"),
        Registration("architecture", "gpt2", ".architectures.gpt2:Gpt2", "GPT-2 and DistilGPT2"),
        Registration("architecture", "llama", ".architectures.llama:Llama", "Llama 3 and SmolLM"),
        Registration("architecture", "qwen2", ".architectures.qwen2:Qwen2", "Qwen 2 and 2.5"),
        Registration("architecture", "qwen3", ".architectures.qwen3:Qwen3", "Qwen 3, and its embedders"),
        Registration("architecture", "t5", ".architectures.t5:T5", "T5 and Flan-T5"),
        Registration("architecture", "bart", ".architectures.bart:Bart", "BART and DistilBART"),
        Registration("architecture", "bart-states", ".architectures.bart:BartStates", "BART, under a classifier"),
        Registration("architecture", "marian", ".architectures.marian:Marian", "Marian and OPUS-MT"),
        Registration("command", "import", ".importing.command:command", "Make a file or a run of a pretrained model."),
    ]


@hookimpl
def seqfw_import_model(checkpoint: str, output: Path, options: Mapping[str, Any]) -> bool:
    from seqfw_plugins.pretrained.importing.importer import import_checkpoint  # torch takes a while to import

    import_checkpoint(checkpoint, output, **options)
    return True


@hookimpl
def seqfw_migrations() -> list[str]:
    return [".migrations:migrate"]
