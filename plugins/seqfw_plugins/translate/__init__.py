"""Text to text: translations, summaries and replies."""

from pathlib import Path

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration(
            "head",
            "translate",
            "seqfw_plugins.translate.head:Translate",
            "Text to text",
            task="seqfw_plugins.translate.task:TranslateTask",
        ),
        Registration(
            "reader", "parallel", "seqfw_plugins.translate.readers.parallel:ParallelReader", "Two line-aligned files"
        ),
        Registration(
            "reader",
            "translations",
            "seqfw_plugins.translate.readers.translations:TranslationsReader",
            "Objects that are keyed by language",
        ),
        Registration("reader", "chat", "seqfw_plugins.translate.readers.chat:ChatReader", "Chat messages, with roles"),
        Registration("reader", "tmx", "seqfw_plugins.translate.readers.tmx:TmxReader", "A translation memory in TMX"),
        Registration("reader", "po", "seqfw_plugins.translate.readers.po:PoReader", "A gettext catalogue"),
    ]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return sorted(Path(__file__).with_name("recipes").glob("*.toml"))


@hookimpl
def seqfw_migrations() -> list[str]:
    return [".migrations:migrate"]
