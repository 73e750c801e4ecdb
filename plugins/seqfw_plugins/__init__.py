"""The built-in components. They register through the same hooks as anyone's."""

from pathlib import Path

from seqfw.plugin import Registration, hookimpl

# kind → name → its module and class in the kind's folder, and a summary
_COMPONENTS = {
    "reader": {
        "table": ("table:TableReader", "CSV, TSV and .xlsx"),
        "jsonl": ("jsonl:JsonlReader", "JSON Lines"),
        "fasttext": ("fasttext:FastTextReader", "Lines with a __label__"),
        "conll": ("conll:ConllReader", "One token and its tag a line"),
        "conllu": ("conllu:ConlluReader", "Universal Dependencies' CoNLL-U"),
        "parallel": ("parallel:ParallelReader", "Two line-aligned files"),
        "text": ("text:TextReader", "Plain text"),
        "squad": ("squad:SquadReader", "SQuAD's JSON"),
        "series": ("series:SeriesReader", "A table of numbers in time order"),
    },
    "tokenizer": {
        "words": ("words:Words", "Words and punctuation; Chinese by character"),
        "compounds": ("compounds:Compounds", "As words, but U.S., Inc. and well-known stay whole"),
        "whitespace": ("whitespace:Whitespace", "Whatever lies between spaces"),
        "characters": ("characters:Characters", "Each character, spaces too"),
        "subwords": ("subwords:Subwords", "Pieces of words, learnt from the data; they keep the spacing"),
    },
    "representation": {
        "one-hot": ("one_hot:OneHot", "One dimension for each word"),
        "bow": ("bow:BagOfWords", "Counts of word and character n-grams, for a whole text"),
        "tfidf": ("tfidf:TfIdf", "N-grams weighted by how rare they are, for a whole text"),
        "embedding": ("embedding:Embedding", "A learnt vector for each word"),
        "pairs": ("pairs:Pairs", "A learnt vector for each token together with the next"),
        "char-cnn": ("char_cnn:CharCnn", "A vector for each token, from its spelling"),
        "contextual": ("contextual:Contextual", "The states of your own language models, as ELMo and GPT use them"),
        "pretrained": ("pretrained:Pretrained", "A BERT-family encoder, with its WordPiece tokenizer"),
        "concat": ("concat:Concat", "Several representations side by side"),
    },
    "cell": {
        "rnn": ("rnn:Rnn", "The simple recurrent cell"),
        "lstm": ("lstm:Lstm", "Long short-term memory"),
        "gru": ("gru:Gru", "The gated recurrent unit, in both its forms"),
    },
    "encoder": {
        "recurrent": ("recurrent:Recurrent", "Any cell, stacked, in one direction or both"),
        "cnn": ("cnn:Cnn", "Convolutions of several widths"),
        "transformer": ("transformer:Transformer", "Self-attention and feed-forward layers"),
    },
    "head": {
        "classify": ("classify:Classify", "One label for a text"),
        "tag": ("tag:Tag", "Named entities, or words and their parts of speech"),
        "translate": ("translate:Translate", "Text to text"),
        "lm": ("lm:LanguageModel", "Continues a text"),
        "qa": ("qa:Qa", "Finds a question's answer in a passage"),
        "vectors": ("vectors:Vectors", "Word vectors from raw text"),
        "forecast": ("forecast:Forecast", "Continues a series of numbers"),
    },
    "decoder": {
        "softmax": ("softmax:Softmax", "Tags: each token by itself"),
        "crf": ("crf:Crf", "Tags: a linear-chain CRF, decoded by Viterbi"),
        "span": ("span:Span", "Spans: a start and an end score for each token"),
        "recurrent": ("recurrent:Recurrent", "Step by step: any cell, with or without attention"),
        "transformer": ("transformer:Transformer", "Step by step: causal self-attention, with a cache"),
        "ngram": ("ngram:Ngram", "Step by step: counts with modified Kneser-Ney smoothing"),
    },
    "attention": {
        "additive": ("additive:Additive", "Bahdanau's: a small network scores each state"),
        "multiplicative": ("multiplicative:Multiplicative", "Luong's: a bilinear score"),
    },
    "objective": {
        "cbow": ("cbow:Cbow", "A window predicts its word"),
        "skipgram": ("skipgram:SkipGram", "A word predicts its window"),
        "glove": ("glove:Glove", "Fits the logarithms of co-occurrence counts"),
    },
    "search": {
        "greedy": ("greedy:Greedy", "The likeliest token at each step"),
        "beam": ("beam:Beam", "The few best hypotheses at each step"),
        "sample": ("sample:Sample", "Draws tokens, with temperature, top-k and top-p"),
    },
}


@hookimpl
def seqfw_components() -> list[Registration]:
    components = [
        Registration(kind, name, f"{__name__}.{kind}{'es' if kind == 'search' else 's'}.{target}", summary)
        for kind, named in _COMPONENTS.items()
        for name, (target, summary) in named.items()
    ]
    vectors = Registration("command", "vectors", f"{__name__}.vectors.command:command", "Explore word vectors.")
    return [*components, vectors]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return sorted(Path(__file__).with_name("recipes").glob("*.toml"))
