"""Labelled spans of a text: entities, or words with their parts of speech."""

from pathlib import Path

from seqfw.plugin import Host, Registration, hookimpl
from seqfw_plugins.parts.hosts import ENCODED


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration("head", "tag", ".head:Tag", "Named entities, or parts of speech", task=".task:TagTask"),
        Registration("reader", "conll", ".readers.conll:ConllReader", "One token and its tag a line"),
        Registration("reader", "conllu", ".readers.conllu:ConlluReader", "Universal Dependencies' CoNLL-U"),
        Registration("reader", "brat", ".readers.brat:BratReader", "brat's .txt and .ann files"),
        Registration("reader", "spacy", ".readers.spacy:SpacyReader", "spaCy's texts and entities, in JSON"),
        Registration("reader", "token-lists", ".readers.token_lists:TokenListsReader", "Lists of tokens and of tags"),
        Registration("reader", "token-rows", ".readers.token_rows:TokenRowsReader", "A table with a token a row"),
        Registration("reader", "token-bars", ".readers.token_bars:TokenBarsReader", "Lines of tokens, bars and tags"),
        Registration("reader", "snips", ".readers.snips:SnipsReader", "A folder with seq.in, seq.out and label"),
        Registration("reader", "snips-files", ".readers.snips:SnipsFilesReader", "Line-aligned words, tags and labels"),
        Registration("decoder", "softmax", ".decoders.softmax:Softmax", "Tags: each token by itself"),
        Registration("decoder", "constrained", ".decoders.constrained:Constrained", "Tags: a well-formed softmax"),
        Registration("decoder", "crf", ".decoders.crf:Crf", "Tags: a linear-chain CRF, decoded by Viterbi"),
    ]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return sorted(Path(__file__).with_name("recipes").glob("*.toml"))


@hookimpl
def seqfw_migrations() -> list[str]:
    return [".migrations:migrate"]


@hookimpl
def seqfw_hosts() -> list[Host]:
    return [Host("seqfw.interfaces:TagDecoder", "head.decoder", ENCODED | {"head": "seqfw:tag"})]
