"""Texts that are read as one row get what the padded form gives them."""

import math
import random

import pytest
import torch
from torch.testing import assert_close

import seqfw
import toys
from seqfw.layers import Corpus, affine, word_keys
from seqfw_plugins.parts.linear.pruned import PrunedLinear


def random_texts(count, seed):
    generator = random.Random(seed)
    pieces = ["a", "ab", "Ba", "b", " ", " ", "  ", ".", "猫", "\u0301", "\n", "\0", "\0" * 16]
    return ["".join(generator.choices(pieces, k=generator.randrange(30))).rstrip("\0") for _ in range(count)]


TEXTS = ["", " ", "a" * 300, *("a" * size for size in range(10, 35)), *random_texts(60, seed=1), ""]


def parts(by, table):
    tokenizer = toys.component("tokenizer", {"type": by, "lowercase": True}, [], False)
    table = {"type": "tfidf", "tf": "occurrences", "few_texts": 0, **table}
    return tokenizer, toys.component("representation", table, Corpus(random_texts(50, seed=0), tokenizer))


def pruned(size):
    output = PrunedLinear(size, 20, 4)
    output.weight.data.normal_()
    output.places.data.random_(20)
    return output


@pytest.mark.parametrize("by", ["words", "whitespace", "characters"])
@pytest.mark.parametrize(
    "table",
    [
        {"words": [1, 2], "characters": [3, 5], "marks": True},
        {"words": [1, 2], "characters": [3, 5], "marks": True, "few_texts": 100},
        {"words": [2, 4], "characters": [1, 2]},
        {"words": "none", "characters": [1, 16], "marks": True},
        {"type": "bow", "tf": "count"},
    ],
    ids=str,
)
def test_the_row_gives_what_padding_does(by, table):
    tokenizer, bag = parts(by, table)
    tokens, joined = tokenizer(toys.points(TEXTS)), tokenizer.joined(toys.points(TEXTS), bag.margin)
    for output in (affine(bag.size, 2, True), affine(bag.size, 7, True), pruned(bag.size)):
        output.bias.data.normal_()
        found = output.of_lines(bag.occurrences(joined), joined.texts, joined.size)
        assert_close(found, output(bag(tokens)), atol=1e-4, rtol=1e-4)
    assert_close(bag.known_share(joined), bag.known_share(tokens))


def test_the_row_has_each_text_s_keys_after_its_margin():
    tokenizer, _ = parts("words", {})
    joined = tokenizer.joined(toys.points(["Ab, c", "", "d" * 300]), 1)
    ab, comma, c, d = word_keys(["ab", ",", "c", "d" * 300]).tolist()
    assert joined.keys.tolist() == [0, ab, comma, c, 0, 0, d]
    assert joined.texts.flatten().tolist() == [0, 1] + [2] * 19


def test_the_norm_takes_each_occurrence_by_itself():
    tokenizer, bag = parts("words", {"type": "bow", "norm": "l2"})
    values = bag(tokenizer(toys.points(["a b a a"]))).values
    assert_close(values[values > 0].sort().values, torch.tensor([1, 3]) / math.sqrt(4))


def test_other_counts_and_tokenizers_with_rules_of_their_own_keep_their_padding():
    assert [parts("words", {"tf": tf})[1].margin for tf in ("count", "frequency", "log", "binary")] == [None] * 4
    assert not toys.component("tokenizer", "subwords", ["a ab"], False).joins


@pytest.mark.parametrize(
    ("header", "repeats", "tf"),
    [
        (("text", "label"), 1, "occurrences"),
        (("text", "label"), 100, "binary"),
        (("text", "text_pair", "label"), 1, "binary"),
    ],
)
def test_long_texts_and_pairs_count_each_ngram_once(tmp_path, header, repeats, tf):
    rows = [(*[f"{text} " * repeats] * (len(header) - 1), label) for text, label in toys.reviews(40)]
    run = toys.train(tmp_path, "classify", toys.write_csv(tmp_path / "a.csv", rows, header))
    assert seqfw.load(run).head.stack.representation.tf == tf


def test_a_pruned_model_with_a_label_for_strays_exports(tmp_path):
    rows = [(f"w{label} {text}", f"l{label}") for label in range(10) for text, _ in toys.reviews(8, seed=label)]
    run = toys.train(tmp_path, "classify", rows, {"head.max_weights": 1, "head.other": "other"})
    model, texts = seqfw.load(run), [*TEXTS[:12], "w3 great", "e\u0301 w4"]
    assert model.head.kept and model.head.discount
    seqfw.export(run, tmp_path / "a.onnx")
    for text, answer in zip(texts, seqfw.load(tmp_path / "a.onnx").predict(texts), strict=True):
        assert answer["scores"] == pytest.approx(model.predict([text])[0]["scores"], abs=1e-5)
