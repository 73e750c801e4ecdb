"""One label for a text, or for a pair of texts."""

from pathlib import Path

from seqfw.plugin import Host, Registration, hookimpl
from seqfw_plugins.parts.hosts import ENCODED, GENTLE_TRAIN, TEXT


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration("head", "classify", ".head:Classify", "One label for a text or a pair", task=".task:ClassifyTask"),
        Registration(
            "head",
            "classify-few",
            ".few.head:FewShot",
            "One label for a text, from a few examples of each",
            task=".task:ClassifyTask",
        ),
    ]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return sorted(Path(__file__).with_name("recipes").glob("*.toml"))


@hookimpl
def seqfw_migrations() -> list[str]:
    return [".migrations:migrate"]


@hookimpl
def seqfw_hosts() -> list[Host]:
    classifier = TEXT | {"head": "seqfw:classify"}
    return [
        Host("seqfw.interfaces:Tokenizer", "tokenizer", classifier | {"encoder": {"type": "cnn", "filters": 16}}),
        Host("seqfw.interfaces:Representation", "representation", classifier),
        Host("seqfw.interfaces:Encoder", "encoder", classifier | {"train": GENTLE_TRAIN}),
        Host("seqfw.interfaces:Cell", "encoder.cell", classifier | ENCODED),
    ]
