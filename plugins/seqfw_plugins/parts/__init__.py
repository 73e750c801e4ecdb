"""The parts of a model that any task may use."""

from seqfw.plugin import Host, Registration, hookimpl
from seqfw_plugins.parts.hosts import HOSTS


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration(
            "tokenizer",
            "words",
            "seqfw_plugins.parts.tokenizers.words:Words",
            "Words and punctuation; Chinese by character",
        ),
        Registration(
            "tokenizer",
            "compounds",
            "seqfw_plugins.parts.tokenizers.compounds:Compounds",
            "As words, but U.S., Inc. and well-known stay whole",
        ),
        Registration(
            "tokenizer",
            "whitespace",
            "seqfw_plugins.parts.tokenizers.whitespace:Whitespace",
            "Whatever lies between spaces",
        ),
        Registration(
            "tokenizer",
            "characters",
            "seqfw_plugins.parts.tokenizers.characters:Characters",
            "Each character, spaces too",
        ),
        Registration(
            "tokenizer",
            "subwords",
            "seqfw_plugins.parts.tokenizers.subwords:Subwords",
            "Pieces of words, learnt from the data; they keep the spacing",
        ),
        Registration(
            "representation",
            "one-hot",
            "seqfw_plugins.parts.representations.one_hot:OneHot",
            "One dimension for each word",
        ),
        Registration(
            "representation",
            "bow",
            "seqfw_plugins.parts.representations.bow:BagOfWords",
            "Counts of word and character n-grams, for a whole text",
        ),
        Registration(
            "representation",
            "tfidf",
            "seqfw_plugins.parts.representations.tfidf:TfIdf",
            "N-grams weighted by how rare they are, for a whole text",
        ),
        Registration(
            "representation",
            "embedding",
            "seqfw_plugins.parts.representations.embedding:Embedding",
            "A learnt vector for each word",
        ),
        Registration(
            "representation",
            "pairs",
            "seqfw_plugins.parts.representations.pairs:Pairs",
            "A learnt vector for each token together with the next",
        ),
        Registration(
            "representation",
            "char-cnn",
            "seqfw_plugins.parts.representations.char_cnn:CharCnn",
            "A vector for each token, from its spelling",
        ),
        Registration(
            "representation",
            "concat",
            "seqfw_plugins.parts.representations.concat:Concat",
            "Several representations side by side",
        ),
        Registration("cell", "rnn", "seqfw_plugins.parts.cells.rnn:Rnn", "The simple recurrent cell"),
        Registration("cell", "lstm", "seqfw_plugins.parts.cells.lstm:Lstm", "Long short-term memory"),
        Registration("cell", "gru", "seqfw_plugins.parts.cells.gru:Gru", "The gated recurrent unit, in both its forms"),
        Registration(
            "encoder",
            "recurrent",
            "seqfw_plugins.parts.encoders.recurrent:Recurrent",
            "Any cell, stacked, in one direction or both",
        ),
        Registration("encoder", "cnn", "seqfw_plugins.parts.encoders.cnn:Cnn", "Convolutions of several widths"),
        Registration(
            "encoder",
            "transformer",
            "seqfw_plugins.parts.encoders.transformer:Transformer",
            "Self-attention and feed-forward layers",
        ),
        Registration(
            "decoder",
            "recurrent",
            "seqfw_plugins.parts.decoders.recurrent:Recurrent",
            "Step by step: any cell, with or without attention",
        ),
        Registration(
            "decoder",
            "transformer",
            "seqfw_plugins.parts.decoders.transformer:Transformer",
            "Step by step: causal self-attention, with a cache",
        ),
        Registration(
            "attention",
            "additive",
            "seqfw_plugins.parts.attentions.additive:Additive",
            "Bahdanau's: a small network scores each state",
        ),
        Registration(
            "attention",
            "multiplicative",
            "seqfw_plugins.parts.attentions.multiplicative:Multiplicative",
            "Luong's: a bilinear score",
        ),
        Registration(
            "search", "greedy", "seqfw_plugins.parts.searches.greedy:Greedy", "The likeliest token at each step"
        ),
        Registration(
            "search", "beam", "seqfw_plugins.parts.searches.beam:Beam", "The few best hypotheses at each step"
        ),
        Registration(
            "search",
            "sample",
            "seqfw_plugins.parts.searches.sample:Sample",
            "Draws tokens, with temperature, top-k and top-p",
        ),
    ]


@hookimpl
def seqfw_hosts() -> list[Host]:
    return HOSTS


@hookimpl
def seqfw_migrations() -> list[str]:
    return [".migrations:migrate"]
