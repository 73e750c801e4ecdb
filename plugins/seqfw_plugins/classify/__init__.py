"""One label for a text, or for a pair of texts."""

from pathlib import Path

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration(
            "head",
            "classify",
            "seqfw_plugins.classify.head:Classify",
            "One label for a text or a pair",
            task="seqfw_plugins.classify.task:ClassifyTask",
        ),
        Registration(
            "head",
            "classify-few",
            "seqfw_plugins.classify.few.head:FewShot",
            "One label for a text, from a few examples of each",
            task="seqfw_plugins.classify.task:ClassifyTask",
        ),
    ]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return sorted(Path(__file__).with_name("recipes").glob("*.toml"))


@hookimpl
def seqfw_migrations() -> list[str]:
    return [".migrations:migrate"]
