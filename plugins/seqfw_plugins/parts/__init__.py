"""The parts of a model that any task may use."""

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration("tokenizer", "words", ".tokenizers.words:Words", "Words and punctuation; Chinese by character"),
        Registration("tokenizer", "compounds", ".tokenizers.compounds:Compounds", "As words, but U.S. stays whole"),
        Registration("tokenizer", "whitespace", ".tokenizers.whitespace:Whitespace", "Whatever lies between spaces"),
        Registration("tokenizer", "characters", ".tokenizers.characters:Characters", "Each character, spaces too"),
        Registration("tokenizer", "subwords", ".tokenizers.subwords:Subwords", "Learnt pieces that keep the spacing"),
        Registration("representation", "one-hot", ".representations.one_hot:OneHot", "One dimension for each word"),
        Registration("representation", "bow", ".representations.bow:BagOfWords", "A text's counts of n-grams"),
        Registration("representation", "tfidf", ".representations.tfidf:TfIdf", "A text's n-grams, weighted by rarity"),
        Registration("representation", "embedding", ".representations.embedding:Embedding", "A vector for each word"),
        Registration("representation", "pairs", ".representations.pairs:Pairs", "A vector for a token and the next"),
        Registration("representation", "char-cnn", ".representations.char_cnn:CharCnn", "A vector from a spelling"),
        Registration("representation", "concat", ".representations.concat:Concat", "Several, side by side"),
        Registration("cell", "rnn", ".cells.rnn:Rnn", "The simple recurrent cell"),
        Registration("cell", "lstm", ".cells.lstm:Lstm", "Long short-term memory"),
        Registration("cell", "gru", ".cells.gru:Gru", "The gated recurrent unit, in both its forms"),
        Registration("encoder", "recurrent", ".encoders.recurrent:Recurrent", "Any cell, stacked, one way or both"),
        Registration("encoder", "cnn", ".encoders.cnn:Cnn", "Convolutions of several widths"),
        Registration("encoder", "transformer", ".encoders.transformer:Transformer", "Layers of self-attention"),
        Registration("decoder", "recurrent", ".decoders.recurrent:Recurrent", "Step by step: a cell, and attention"),
        Registration("decoder", "transformer", ".decoders.transformer:Transformer", "Step by step: self-attention"),
        Registration("attention", "additive", ".attentions.additive:Additive", "Bahdanau's: a small network's score"),
        Registration("attention", "multiplicative", ".attentions.multiplicative:Multiplicative", "Luong's: bilinear"),
        Registration("search", "greedy", ".searches.greedy:Greedy", "The likeliest token at each step"),
        Registration("search", "beam", ".searches.beam:Beam", "The few best hypotheses at each step"),
        Registration("search", "sample", ".searches.sample:Sample", "Draws tokens, with temperature, top-k and top-p"),
    ]


@hookimpl
def seqfw_migrations() -> list[str]:
    return [".migrations:migrate"]
