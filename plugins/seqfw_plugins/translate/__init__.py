"""Text to text: translations, summaries and replies."""

from pathlib import Path

from seqfw.plugin import Host, Registration, hookimpl
from seqfw_plugins.parts.hosts import DECODER, ENCODED


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration("head", "translate", ".head:Translate", "Text to text", task=".task:TranslateTask"),
        Registration("reader", "parallel", ".readers.parallel:ParallelReader", "Two line-aligned files"),
        Registration("reader", "translations", ".readers.translations:TranslationsReader", "Objects keyed by language"),
        Registration("reader", "chat", ".readers.chat:ChatReader", "Chat messages, with roles"),
        Registration("reader", "tmx", ".readers.tmx:TmxReader", "A translation memory in TMX"),
        Registration("reader", "po", ".readers.po:PoReader", "A gettext catalogue"),
    ]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return sorted(Path(__file__).with_name("recipes").glob("*.toml"))


@hookimpl
def seqfw_migrations() -> list[str]:
    return [".migrations:migrate"]


@hookimpl
def seqfw_hosts() -> list[Host]:
    head = {"type": "seqfw:translate", "decoder": DECODER}
    return [Host("seqfw.interfaces:Attention", "head.decoder.attention", ENCODED | {"head": head})]
