"""Tiny tokenizers, trained on the spot, against the `tokenizers` library."""

import json
import random
import re
import struct
import sys
from functools import cache
from pathlib import Path

import onnx_ir as ir
import onnxruntime
import pytest
from tokenizers import AddedToken, Regex, Tokenizer, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre
from transformers.models.qwen2.tokenization_qwen2 import PRETOKENIZE_REGEX

import toys
from seqfw import SeqfwError, plugin
from seqfw.interfaces.component import Fitted, fitting
from seqfw.layers import word_keys
from seqfw.migrations import OldRun
from seqfw.tensors.unicode import Alphabet, alphabet
from seqfw.training import storage
from seqfw_onnx import optimization
from seqfw_onnx.tracing import trace
from seqfw_plugins.pretrained.migrations import migrate
from seqfw_plugins.pretrained.tokenizer import HubTokenizer, Template

CORPUS = [
    "The film was great, and they'll say it's the plot they've seen; I'm sure we'd agree you're right, aren't you?",
    "aaaa aaa aa banana bandana 2024 12 3.14 well-known ``quoted''  two   three    spaces\n\nand\tlines",
    "Café naïve Việt người ﬁne ½ İstanbul 电影很好 한국어 น้ำดื่ม हिंदी ज़रूर اللُّغَة 😀 👍🏽",
]
ODD = [*"  \t\r\n\xa0\u3000'▁\u0301\u0323\u0302\u031b\u200d\ufffd𠀀龘…Ａ"]
ODD += ["e\u0301", "\u1112\u1161\u11ab", "\r\n", "a\0b"]
SPECIAL = ["[UNK]", "[CLS]", "[SEP]"]
GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
GPT4_PARTS = [
    "'S",
    "'ſ",
    "'Re",
    "'LL",
    "'lL",
    "'ve",
    "1234567",
    "٣²",
    "!\n",
    "\n ",
    " \n",
    "\r\n\t",
    "  ",
    "\x85",
    "-a",
    "\xa0a",
]


def texts(*extra):
    draw = random.Random(0)
    parts = [line[start : start + size] for line in CORPUS for start in range(len(line)) for size in (1, 4)]
    parts += ODD * 8 + list(extra) * 30
    mixed = ["".join(draw.choices(parts, k=draw.randint(1, 10))) for _ in range(400)]
    return ["", " ", "a" * 101, "a" * 7, *CORPUS, *mixed]


def charsmap(entries):
    """SentencePiece's format: a double-array trie, here with a block of 256 units for each node."""
    units, forms, blocks = [256 << 10] + [0] * 511, b"", {b"": 256}
    for key, form in entries.items():
        key = key.encode()
        for end in range(1, len(key) + 1):
            place = blocks[key[: end - 1]] ^ key[end - 1]
            if key[:end] not in blocks:
                blocks[key[:end]] = len(units)
                units[place] = (place ^ len(units)) << 10 | key[end - 1]
                units += [0] * 256
        units[place] |= 0x100
        units[blocks[key]] = 1 << 31 | len(forms)
        forms += form.encode() + b"\0"
    return struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + forms


def precompiled():
    spaces = dict.fromkeys("\t\r\n\xa0\u3000\u200d", " ")
    composed = {"e\u0301": "é", "e\u0323": "ẹ", "e\u0323\u0302": "ệ", "\u1112\u1161": "하"}
    return norm.Precompiled(charsmap({"ﬁ": "fi", "…": "...", "Ａ": "A", **spaces, **composed}))


@cache
def trained(model):
    if model == "bpe":
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre.ByteLevel(add_prefix_space=False)
        trainer = trainers.BpeTrainer(vocab_size=420, special_tokens=SPECIAL, initial_alphabet=pre.ByteLevel.alphabet())
    elif model == "character bpe":
        tokenizer = Tokenizer(models.BPE(unk_token="[UNK]"))
        tokenizer.pre_tokenizer = pre.Metaspace()
        trainer = trainers.BpeTrainer(vocab_size=260, special_tokens=SPECIAL)
    elif model == "wordpiece":
        tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
        tokenizer.pre_tokenizer = pre.BertPreTokenizer()
        trainer = trainers.WordPieceTrainer(vocab_size=260, special_tokens=SPECIAL)
    else:
        tokenizer = Tokenizer(models.Unigram())
        tokenizer.pre_tokenizer = pre.Metaspace()
        trainer = trainers.UnigramTrainer(vocab_size=160, special_tokens=SPECIAL, unk_token="[UNK]")
    tokenizer.train_from_iterator(CORPUS * 2, trainer)
    return tokenizer.to_str()


def library(model, added=(), **parts):
    tokenizer = Tokenizer.from_str(trained(model))
    for name, part in parts.items():
        setattr(tokenizer, name, part)
    tokenizer.add_tokens(list(added))
    return tokenizer


def with_model_options(model, **options):
    layout = json.loads(trained(model))
    layout["model"] |= options
    return Tokenizer.from_str(json.dumps(layout))


def ours(theirs):
    return HubTokenizer(plugin.Options(), (), False, lambda: theirs)


def outputs(tokenizer, characters):
    tokens = tokenizer(characters)
    return tokenizer.indexes(tokens), tokens.starts, tokens.ends, tokens.lengths


def rows(columns):
    by_text = zip(*(column.tolist() for column in columns), strict=True)
    return [list(zip(ids, starts, ends, strict=True))[:length] for ids, starts, ends, length in by_text]


def expected(theirs, given):
    encodings = theirs.encode_batch(given, add_special_tokens=False)
    return [[(i, start, max(end, 1)) for i, (start, end) in zip(e.ids, e.offsets, strict=True)] for e in encodings]


def assert_agrees(theirs, given):
    found = rows(outputs(ours(theirs), toys.points(given)))
    for text, row, wanted in zip(given, found, expected(theirs, given), strict=True):
        assert row == wanted, ascii(text)


def like_gpt4(expression, **options):
    tokenizer = with_model_options("bpe", **options)
    tokenizer.normalizer = norm.NFC()
    splitters = [pre.Split(Regex(expression), "isolated"), pre.ByteLevel(False, use_regex=False)]
    tokenizer.pre_tokenizer = pre.Sequence(splitters)
    return tokenizer


def llama3():
    """Every third merge is gone, so some pieces can only be whole words."""
    merges = [pair for rank, pair in enumerate(json.loads(trained("bpe"))["model"]["merges"]) if rank % 3]
    return like_gpt4(PRETOKENIZE_REGEX.replace(r"|\p{N}|", r"|\p{N}{1,3}|"), merges=merges, ignore_merges=True)


def with_byte_fallback():
    pieces = json.loads(trained("character bpe"))["model"]["vocab"]
    pieces |= {f"<0x{byte:02X}>": len(pieces) + byte for byte in range(256)}
    tokenizer = with_model_options("character bpe", vocab=pieces, byte_fallback=True)
    tokenizer.pre_tokenizer = pre.Metaspace(prepend_scheme="first", split=False)
    return tokenizer


def roberta(**options):
    return processors.RobertaProcessing(("[SEP]", 2), ("[CLS]", 1), **options)


PIPELINES = {
    "bert uncased": lambda: library("wordpiece", normalizer=norm.BertNormalizer()),
    "bert cased": lambda: library("wordpiece", normalizer=norm.BertNormalizer(lowercase=False)),
    "short words": lambda: with_model_options("wordpiece", max_input_chars_per_word=4),
    "whitespace": lambda: library("wordpiece", normalizer=norm.NFD(), pre_tokenizer=pre.Whitespace()),
    "digits": lambda: library("wordpiece", pre_tokenizer=pre.Sequence([pre.WhitespaceSplit(), pre.Digits()])),
    "roberta": lambda: library("bpe", post_processor=roberta(add_prefix_space=False)),
    "prefix space": lambda: library("bpe", pre_tokenizer=pre.ByteLevel(), post_processor=roberta()),
    "each digit": lambda: library("bpe", pre_tokenizer=pre.Sequence([pre.Digits(True), pre.ByteLevel()])),
    "split": lambda: library(
        "bpe",
        normalizer=norm.NFC(),
        pre_tokenizer=pre.Sequence([pre.Split(Regex(GPT2), "isolated"), pre.ByteLevel(False, use_regex=False)]),
    ),
    "qwen": lambda: like_gpt4(PRETOKENIZE_REGEX),
    "llama 3": llama3,
    "characters": lambda: library("character bpe"),
    "fused unknowns": lambda: with_model_options("character bpe", fuse_unk=True),
    "byte fallback": with_byte_fallback,
    "one word": lambda: library("bpe", pre_tokenizer=pre.ByteLevel(use_regex=False)),
    "xlm-r": lambda: library(
        "unigram", normalizer=precompiled(), pre_tokenizer=pre.Sequence([pre.WhitespaceSplit(), pre.Metaspace()])
    ),
    "e5": lambda: library("unigram", normalizer=norm.Sequence([precompiled(), norm.Replace(Regex(" {2,}"), " ")])),
    "albert": lambda: library(
        "unigram",
        normalizer=norm.Sequence(
            [norm.Replace("``", '"'), norm.Replace("''", '"'), norm.NFKD(), norm.StripAccents(), norm.Lowercase()]
        ),
    ),
    "deberta": lambda: library(
        "unigram",
        normalizer=norm.Sequence([norm.Replace(Regex(r"\s{2,}|[\n\r\t]"), " "), norm.NFKC(), norm.Strip(False, True)]),
    ),
    "first word": lambda: library(
        "unigram", normalizer=norm.Strip(), pre_tokenizer=pre.Metaspace(prepend_scheme="first", split=False)
    ),
    "no prefix": lambda: library(
        "unigram",
        normalizer=norm.Sequence([norm.Nmt(), norm.Replace(Regex(r"\s+"), " "), norm.Replace("a", "an")]),
        pre_tokenizer=pre.Sequence([pre.Punctuation(), pre.Metaspace(prepend_scheme="never")]),
    ),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_ids_and_offsets_are_the_librarys(name):
    assert_agrees(PIPELINES[name](), texts())


@pytest.mark.parametrize("name", ["qwen", "llama 3"])
def test_words_are_cut_where_gpt4s_expression_cuts(name):
    """A tiny vocabulary has no merge across most wrong cuts, so its ids would hide them."""
    theirs, draw = PIPELINES[name](), random.Random(0)
    given = ["".join(draw.choices([*GPT4_PARTS, *"a1.' \n\t电"], k=draw.randint(1, 8))) for _ in range(3000)]
    tokens, opens = ours(theirs).cut(toys.points(given))
    for text, starts, chosen in zip(given, tokens.starts, opens, strict=True):
        words = theirs.pre_tokenizer.pre_tokenize_str(text)
        assert starts[chosen > 0].tolist() == [start for _, (start, _) in words], ascii(text)


@pytest.mark.parametrize("model", ["wordpiece", "bpe", "unigram"])
def test_added_tokens_are_cut_out_before_and_after_normalising(model):
    added = [
        AddedToken("<Raw>", normalized=False),
        AddedToken("<left>", lstrip=True),
        AddedToken("<right>", rstrip=True),
        AddedToken("<both>", lstrip=True, rstrip=True, normalized=False),
        *("NaNa", "nanan"),
    ]
    given = texts("<Raw>", "<raw>", "<LEFT>", "<right>", "<both>", "  ", "nan")
    assert_agrees(library(model, added, normalizer=norm.Lowercase()), given)


@pytest.mark.parametrize("trim", [True, False])
def test_runs_of_spaces_may_be_added_tokens(trim):
    added = ["  ", "   ", "     ", AddedToken("<raw>", normalized=False)]
    processor = processors.ByteLevel(trim_offsets=trim)
    assert_agrees(library("bpe", added, post_processor=processor), texts(" ", "   ", "<raw>"))


def test_a_merge_may_make_a_pair_of_lower_rank():
    merges = [("ab", "a"), ("a", "b"), ("b", "b")]
    pieces = [*pre.ByteLevel.alphabet(), "aba", "ab", "bb"]
    theirs = Tokenizer(models.BPE({p: i for i, p in enumerate(pieces)}, merges))
    theirs.pre_tokenizer = pre.ByteLevel()
    assert_agrees(theirs, ["abab", "ababab bbb abbabab"])


@pytest.mark.parametrize("model", ["wordpiece", "bpe", "unigram"])
def test_a_special_tokens_spelling_is_ordinary_text(model):
    [row] = rows(outputs(ours(library(model)), toys.points(["a [SEP]"])))
    assert SPECIAL.index("[SEP]") not in [index for index, _, _ in row] and row[-1][2] == len("a [SEP]")


def test_a_piece_that_is_trimmed_to_nothing_is_not_padding():
    theirs = PIPELINES["prefix space"]()
    assert theirs.encode("龘", add_special_tokens=False).offsets[0] == (0, 0)
    tokens = ours(theirs)(toys.points(["龘", "a"]))
    assert tokens.mask.sum(1).tolist() == tokens.lengths.tolist()


def test_ids_come_from_the_keys_alone():
    tokenizer = ours(theirs := library("unigram"))
    cut = tokenizer(toys.points(CORPUS)).head(5)
    assert tokenizer.indexes(cut).tolist() == [theirs.encode(text).ids[:5] for text in CORPUS]
    assert (tokenizer.unknown, ours(library("bpe")).unknown) == (SPECIAL.index("[UNK]"), None)


@pytest.mark.parametrize("name", ["bert uncased", "roberta", "xlm-r"])
def test_a_long_text_with_a_long_word(name):
    assert_agrees(PIPELINES[name](), [" ".join(CORPUS) * 200 + "banana电影" * 200 + " " + "a" * 2001, "short"])


def test_the_alphabet_keeps_what_the_vocabulary_never_saw():
    tokenizer = ours(library("bpe"))
    characters = toys.points(["龘𠀀🫠\ue000\ufffd𐐀\U000e0067"])
    assert Alphabet(alphabet("".join(tokenizer.characters())))(characters).equal(characters)


@pytest.mark.parametrize(
    "processor",
    [
        None,
        processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1)),
        roberta(),
        processors.Sequence(
            [
                processors.ByteLevel(),
                processors.TemplateProcessing(
                    "$A [SEP] [CLS]", "[CLS] [CLS] $A [SEP] $B:2 [UNK]:2", [(s, i) for i, s in enumerate(SPECIAL)]
                ),
            ]
        ),
        processors.TemplateProcessing("[CLS] $A", "[CLS] $A [CLS]:1 $B:1", [("[CLS]", 1)]),
    ],
    ids=["none", "bert", "roberta", "template", "llama 3"],
)
def test_the_template_frames_one_text_and_a_pair(processor):
    theirs = library("bpe", post_processor=processor)
    template = ours(theirs).template
    first, second = (tuple(theirs.encode(text, add_special_tokens=False).ids) for text in ("the film", "was great"))
    assert theirs.encode("the film").ids == [*template.before, *first, *template.after]
    early = template.pair_before + first + template.pair_between
    late = template.second_before + second + template.pair_after
    pair = theirs.encode("the film", "was great")
    assert (pair.ids, pair.type_ids) == ([*early, *late], [0] * len(early) + [template.second_segment] * len(late))


def opened(values):
    token = fitting.set(Fitted(values, building=False))
    try:
        return HubTokenizer(plugin.Options(), (), False, lambda: pytest.fail("A stored run loads no checkpoint."))
    finally:
        fitting.reset(token)


@pytest.mark.parametrize("name", ["bert uncased", "roberta", "split", "e5"])
def test_a_stored_tokenizer_needs_no_library(tmp_path, monkeypatch, name):
    theirs, fitted = PIPELINES[name](), Fitted()
    token = fitting.set(fitted)
    built = ours(theirs)
    fitting.reset(token)
    storage.save(tmp_path / "fitted", fitted.values)
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    tokenizer = opened(storage.load(tmp_path / "fitted"))
    assert rows(outputs(tokenizer, toys.points(CORPUS))) == expected(theirs, CORPUS)
    assert tokenizer.template == built.template


def test_a_tokenizer_of_format_1_keeps_its_keys():
    stored = storage.load(Path(__file__).parents[2] / "release" / "format1" / "pretrained" / "fitted.safetensors")
    migrate(OldRun({"representation": {"type": "pretrained"}}, stored, {}, frozenset()))
    tokenizer = opened({"pipeline": stored["representation.wordpiece/pipeline"]})
    tokens = tokenizer(toys.points(["Unáble, zzz\ufffd𠀀"]))
    assert tokens.keys[0].equal(word_keys(["un", "##able", ",", "zzz", "\ufffd", "𠀀"]))
    assert (tokenizer.indexes(tokens)[0] == tokenizer.unknown).tolist() == [False] * 3 + [True] * 3
    assert tokenizer.template == Template((2,), (3,), (2,), (3,), (3,), 1)


EXPORTED = {
    "bpe": lambda: library(
        "bpe", [AddedToken("an", lstrip=True)], normalizer=norm.NFC(), pre_tokenizer=pre.ByteLevel()
    ),
    "unigram": lambda: library(
        "unigram",
        normalizer=norm.Sequence(
            [precompiled(), norm.Replace("``", '"'), norm.Replace(Regex(" +"), " "), norm.Strip()]
        ),
    ),
    "wordpiece": lambda: library("wordpiece", pre_tokenizer=pre.Whitespace()),
    "trimmed": PIPELINES["prefix space"],
    **{name: PIPELINES[name] for name in ("fused unknowns", "byte fallback")},
}


@pytest.mark.parametrize(
    "name", ["bpe", "unigram", *(pytest.param(name, marks=pytest.mark.slow) for name in list(EXPORTED)[2:])]
)
def test_the_exported_graph_is_standard_and_agrees_with_the_library(name):
    tokenizer = ours(theirs := EXPORTED[name]())
    model = trace(tokenizer, lambda characters: outputs(tokenizer, characters), (toys.points(CORPUS),), [[0, 1]])
    optimization.finish(model)
    assert {node.domain for node in model.graph.all_nodes()} == {""}
    session = onnxruntime.InferenceSession(ir.to_proto(model).SerializeToString(), providers=["CPUExecutionProvider"])
    for given in (texts(), [""], [" "], ["a"], ["", ""]):
        found = session.run(None, {session.get_inputs()[0].name: toys.points(given).numpy()})
        assert rows(found) == expected(theirs, given)


def with_pair(pair):
    return library("bpe", post_processor=processors.TemplateProcessing("$A", pair, [("[SEP]", 2)]))


def lacking_bytes(unknown="a"):
    tokenizer = Tokenizer(models.BPE({"a": 0, "b": 1, "ab": 2, "Ġ": 3}, [("a", "b")], unk_token=unknown))
    tokenizer.pre_tokenizer = pre.ByteLevel(add_prefix_space=False)
    return tokenizer


def test_a_byte_with_no_piece_is_left_out_as_the_library_does():
    theirs, given = lacking_bytes(None), ["axb b", "x", "a é ab", "ba\x04b"]
    found = rows(outputs(ours(theirs), toys.points(given)))
    assert [[token[0] for token in row] for row in found] == [theirs.encode(text).ids for text in given]


REFUSED = {
    "WordLevel": lambda: Tokenizer(models.WordLevel({"a": 0}, "a")),
    "BPE over characters with no unknown token": lambda: library("bpe", pre_tokenizer=pre.Metaspace()),
    "Unigram over bytes": lambda: library("unigram", pre_tokenizer=pre.ByteLevel()),
    "Digits after ByteLevel": lambda: library("bpe", pre_tokenizer=pre.Sequence([pre.ByteLevel(), pre.Digits()])),
    "dropout=0.5": lambda: with_model_options("bpe", dropout=0.5),
    "end_of_word_suffix='</w>'": lambda: with_model_options("bpe", end_of_word_suffix="</w>"),
    "no piece for the byte": lacking_bytes,
    "byte_fallback=True": lambda: with_model_options("unigram", byte_fallback=True),
    "no unk_id": lambda: with_model_options("unigram", unk_id=None),
    "continuing_subword_prefix='@@'": lambda: with_model_options("wordpiece", continuing_subword_prefix="@@"),
    "Prepend": lambda: library("unigram", normalizer=norm.Prepend("▁")),
    "regex '[0-9]'": lambda: library("unigram", normalizer=norm.Replace(Regex("[0-9]"), "0")),
    r"Split, on '\d'": lambda: library("unigram", pre_tokenizer=pre.Split(Regex(r"\d"), "isolated")),
    "behavior='Removed'": lambda: library("unigram", pre_tokenizer=pre.Punctuation("removed")),
    "UnicodeScripts": lambda: library("unigram", pre_tokenizer=pre.UnicodeScripts()),
    "single_word": lambda: library("bpe", [AddedToken("word", single_word=True)]),
    "texts are B A": lambda: with_pair("$B $A"),
    "[SEP] has the type id 1": lambda: with_pair("[SEP]:1 $A $B:1"),
    "no vocabulary": lambda: Tokenizer(models.WordPiece()),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_not_implemented_is_refused_by_name(name):
    with pytest.raises(SeqfwError, match=re.escape(name)):
        ours(REFUSED[name]())
