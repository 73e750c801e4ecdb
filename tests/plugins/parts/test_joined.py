"""Texts that are read as one row get what the padded form gives them."""

import math
import random

import pytest
import torch
from torch.testing import assert_close

import seqfw
import toys
from seqfw.layers import Corpus, affine, word_keys
from seqfw.tensors.unicode import Alphabet, alphabet
from seqfw_plugins.parts.joined import MARK, UNIT, totals
from seqfw_plugins.parts.linear.occurrences import logits_of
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
    assert_row_gives_what_padding_does(tokenizer, bag, TEXTS)
    assert_row_gives_what_padding_does(tokenizer, bag, [""])


def assert_row_gives_what_padding_does(tokenizer, bag, texts):
    tokens, joined = tokenizer(toys.points(texts)), tokenizer.joined(toys.points(texts))
    mirrored = affine(bag.size, 2, True)
    mirrored.weight.data[:, 0] = -mirrored.weight.data[:, 1]
    for output in (*(affine(bag.size, size, True) for size in (1, 2, 7, 20)), mirrored, pruned(bag.size)):
        output.bias.data.normal_()
        found = logits_of(joined, bag, output, mirrored=output is mirrored)
        assert_close(found, output(bag(tokens)), atol=1e-4, rtol=1e-4)
    assert_close(bag.known_share(joined), bag.known_share(tokens))


def test_ngrams_that_a_later_run_added_keep_a_norm_of_their_own(tmp_path):
    first = toys.train(tmp_path, "classify", toys.reviews(40))
    (tmp_path / "train.csv").unlink()  # or all would be counted anew
    later = toys.write_csv(
        tmp_path / "later.csv", [(f"{text} zebra quartz", label) for text, label in toys.reviews(40)]
    )
    seqfw.train(seqfw.build("classify", start_from=first, train=later, output=tmp_path / "later"))
    stack = seqfw.load(tmp_path / "later").head.stack
    assert len(stack.representation.blocks) == 4
    assert_row_gives_what_padding_does(stack.tokenizer, stack.representation, ["a great zebra", "", "quartz", "bad"])


def test_a_text_s_sums_are_exactly_those_that_it_has_alone():
    tokenizer, bag = parts("words", {"words": [1, 2], "characters": [3, 5]})
    _, marks = bag.occurrences(tokenizer.joined(toys.points(["a" * 3000, "ab b"])))
    steps = torch.rand(1, len(marks[1])) * 1000 * UNIT
    assert totals(steps, [marks[1]])[1] == totals(steps[:, -6:], [marks[1][-6:]])[0]


def test_the_row_has_each_text_s_keys_between_two_marks():
    tokenizer, _ = parts("words", {})
    words = tokenizer.joined(toys.points(["Ab, c", "", "d" * 300])).words
    ab, comma, c, d = word_keys(["ab", ",", "c", "d" * 300]).tolist()
    assert words.units.tolist() == [0, ab, comma, c, 0, 0, 0, 0, d, 0]
    assert words.marks.tolist() == (words.units == 0).tolist()


def test_a_negative_code_point_is_never_taken_for_a_mark():
    assert Alphabet(alphabet("a"))(torch.tensor([[97, MARK, -9]])).tolist() == [[97, 0, 0]]


def test_the_norm_takes_each_occurrence_by_itself():
    tokenizer, bag = parts("words", {"type": "bow", "norm": "l2"})
    values = bag(tokenizer(toys.points(["a b a a"]))).values
    assert_close(values[values > 0].sort().values, torch.tensor([1, 3]) / math.sqrt(4))


def test_other_counts_and_tokenizers_with_rules_of_their_own_keep_their_padding():
    assert not any(parts("words", {"tf": tf})[1].adds_up for tf in ("count", "frequency", "log", "binary"))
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


@pytest.mark.parametrize("head", ["multilabel", "regress"])
def test_the_other_recipes_of_ngrams_read_one_row_too(tmp_path, head):
    rows = [{"text": text, "labels": [label], "value": len(label + text)} for text, label in toys.reviews(40)]
    overrides = {"representation.tf": "auto"} if head == "regress" else {}  # by default it counts each n-gram once
    model = seqfw.load(toys.train(tmp_path, head, toys.write_jsonl(tmp_path / "a.jsonl", rows), overrides))
    assert model.head.joined([toys.points(["great"])])


def test_a_pruned_model_with_a_label_for_strays_exports(tmp_path):
    rows = [(f"w{label} {text}", f"l{label}") for label in range(10) for text, _ in toys.reviews(8, seed=label)]
    run = toys.train(tmp_path, "classify", rows, {"head.max_weights": 1, "head.other": "other"})
    model, texts = seqfw.load(run), [*TEXTS[:12], "w3 great", "e\u0301 w4"]
    assert model.head.kept and model.head.discount
    seqfw.export(run, tmp_path / "a.onnx")
    for text, answer in zip(texts, seqfw.load(tmp_path / "a.onnx").predict(texts), strict=True):
        assert answer["scores"] == pytest.approx(model.predict([text])[0]["scores"], abs=1e-5)
