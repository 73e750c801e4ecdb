"""Labelled spans of a text: entities, or words with their parts of speech."""

from pathlib import Path

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration(
            "head",
            "tag",
            "seqfw_plugins.tag.head:Tag",
            "Named entities, or words and their parts of speech",
            task="seqfw_plugins.tag.task:TagTask",
        ),
        Registration("reader", "conll", "seqfw_plugins.tag.readers.conll:ConllReader", "One token and its tag a line"),
        Registration(
            "reader", "conllu", "seqfw_plugins.tag.readers.conllu:ConlluReader", "Universal Dependencies' CoNLL-U"
        ),
        Registration("reader", "brat", "seqfw_plugins.tag.readers.brat:BratReader", "brat's .txt and .ann files"),
        Registration(
            "reader",
            "spacy",
            "seqfw_plugins.tag.readers.spacy:SpacyReader",
            "spaCy's lists of a text and its entities, in JSON",
        ),
        Registration(
            "reader",
            "token-lists",
            "seqfw_plugins.tag.readers.token_lists:TokenListsReader",
            "A list of tokens and one of tags for each example",
        ),
        Registration(
            "reader",
            "token-rows",
            "seqfw_plugins.tag.readers.token_rows:TokenRowsReader",
            "A table with a token on each row, and a sentence column",
        ),
        Registration(
            "reader",
            "token-bars",
            "seqfw_plugins.tag.readers.token_bars:TokenBarsReader",
            "A sentence a line, with a bar between each token and its tag",
        ),
        Registration("decoder", "softmax", "seqfw_plugins.tag.decoders.softmax:Softmax", "Tags: each token by itself"),
        Registration(
            "decoder", "crf", "seqfw_plugins.tag.decoders.crf:Crf", "Tags: a linear-chain CRF, decoded by Viterbi"
        ),
    ]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return sorted(Path(__file__).with_name("recipes").glob("*.toml"))


@hookimpl
def seqfw_migrations() -> list[str]:
    return [".migrations:migrate"]
