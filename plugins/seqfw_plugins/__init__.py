"""The built-in components. They register through the same hooks as anyone's."""

from pathlib import Path

from seqfw.plugin import Host, Registration, hookimpl
from seqfw_plugins import tables
from seqfw_plugins.hosts import HOSTS

# kind → name → its module and class in the kind's folder, and a summary. A head's task lies in tasks/, under
# the same module's name, and its class's name ends in Task.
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
        "parquet": ("parquet:ParquetReader", "Parquet"),
        "folders": ("folders:FoldersReader", "A folder of texts for each label"),
        "brat": ("brat:BratReader", "brat's .txt and .ann files"),
        "label-studio": ("label_studio:LabelStudioReader", "Label Studio's JSON"),
        "spacy": ("spacy:SpacyReader", "spaCy's lists of a text and its entities, in JSON"),
        "token-lists": ("token_lists:TokenListsReader", "A list of tokens and one of tags for each example"),
        "token-rows": ("token_rows:TokenRowsReader", "A table with a token on each row, and a sentence column"),
        "token-bars": ("token_bars:TokenBarsReader", "A sentence a line, with a bar between each token and its tag"),
        "translations": ("translations:TranslationsReader", "Objects that are keyed by language"),
        "chat": ("chat:ChatReader", "Chat messages, with roles"),
        "tmx": ("tmx:TmxReader", "A translation memory in TMX"),
        "po": ("po:PoReader", "A gettext catalogue"),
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
        "pretrained": ("pretrained:Pretrained", "An encoder from the Hugging Face hub, with its own tokenizer"),
        "generator": ("generator:Generator", "GPT-2, Llama or T5 from the Hugging Face hub, with its own tokenizer"),
        "concat": ("concat:Concat", "Several representations side by side"),
    },
    "architecture": {
        "bert": ("bert:Bert", "BERT, MiniLM, E5 and BGE"),
        "distilbert": ("distilbert:DistilBert", "DistilBERT"),
        "roberta": ("roberta:Roberta", "RoBERTa and DistilRoBERTa"),
        "xlm-roberta": ("xlm_roberta:XlmRoberta", "XLM-R, for a hundred languages"),
        "mpnet": ("mpnet:MpNet", "MPNet"),
        "modernbert": ("modernbert:ModernBert", "ModernBERT"),
        "gpt2": ("gpt2:Gpt2", "GPT-2 and DistilGPT2"),
        "llama": ("llama:Llama", "Llama and SmolLM"),
        "t5": ("t5:T5", "T5 and Flan-T5"),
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
        "classify": ("classify:Classify", "One label for a text or a pair"),
        "classify-few": ("few:FewShot", "One label for a text, from a few examples of each"),
        "multilabel": ("multilabel:Multilabel", "Any number of labels for a text or a pair"),
        "regress": ("regress:Regress", "A number for a text or a pair"),
        "tag": ("tag:Tag", "Named entities, or words and their parts of speech"),
        "translate": ("translate:Translate", "Text to text"),
        "lm": ("lm:LanguageModel", "Continues a text"),
        "qa": ("qa:Qa", "Finds a question's answer in a passage"),
        "embed": ("embed:Embed", "A vector for a text, for search and clustering"),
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


_SHARED_TASKS = {"classify-few": "classify:Classify"}
_LATER = (
    *("multilabel", "regress", "embed", "classify-few", "generator", "lm-pretrained", "translate-pretrained"),
    "classify-small",
    *("parquet", "folders", "brat", "label-studio", "spacy", "token", "translations", "chat", "tmx", "po"),
)
"""How the names begin that came after the first release. A plugin may have taken one first, and then keeps it."""


def _is_later(name: str) -> bool:
    return any(name == later or name.startswith(f"{later}-") for later in _LATER)


@hookimpl
def seqfw_components() -> list[Registration]:
    importing, purpose = f"{__name__}.importing", "Make one file, or a run, of a pretrained model."
    components = [
        Registration("command", "vectors", f"{__name__}.vectors.command:command", "Explore word vectors."),
        Registration("command", "import", f"{importing}.command:command", purpose, yields=True),
        Registration("verb", "import_model", f"{importing}.importer:import_checkpoint", purpose, yields=True),
        *tables.seqfw_components(),
    ]
    for kind, named in _COMPONENTS.items():
        folder = f"{__name__}.{'searches' if kind == 'search' else kind + 's'}"
        for name, (target, summary) in named.items():
            task = f"{__name__}.tasks.{_SHARED_TASKS.get(name, target)}Task" if kind == "head" else None
            yields = kind == "architecture" or _is_later(name)
            components.append(Registration(kind, name, f"{folder}.{target}", summary, task=task, yields=yields))
    return components


@hookimpl
def seqfw_recipes() -> list[Registration]:
    paths = sorted(Path(__file__).with_name("recipes").glob("*.toml"))
    return [Registration("recipe", path.stem, path, yields=_is_later(path.stem)) for path in paths]


@hookimpl
def seqfw_hosts() -> list[Host]:
    return HOSTS
