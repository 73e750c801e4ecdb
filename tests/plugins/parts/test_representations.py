import math
from collections import Counter
from functools import cache

import pytest
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from torch.testing import assert_close

import toys
from seqfw.interfaces import Sparse
from seqfw.layers import Corpus

TEXTS = ["the cat sat on the mat", "the dog sat", "the cat saw the dog and the cat ran", "the 猫 喜欢 猫"]
UNSEEN = ["the cat saw a bird", "bird", "", "dog dog dog"]


@cache
def tokenizer(name="whitespace"):
    return toys.component("tokenizer", name, [], False)


def fit(table, texts=TEXTS, by="whitespace"):
    return toys.component("representation", table, Corpus(texts, tokenizer(by)))


def dense(representation, texts, by="whitespace"):
    vectors = representation(tokenizer(by)(toys.points(texts)))
    if not isinstance(vectors, Sparse):
        return vectors
    zeros = torch.zeros(*vectors.indices.shape[:-1], representation.size)
    return zeros.scatter_add(-1, vectors.indices, vectors.values)


def named(representation, text):
    names = representation.feature_names(tokenizer()(toys.points([text])))
    return {names[i]: value for i, value in enumerate(dense(representation, [text])[0].tolist()) if value}


def test_one_hot_words_are_orthogonal_and_unknown_ones_are_zero():
    [vectors] = dense(fit("one-hot"), ["cat dog cat bird"])
    assert (vectors @ vectors.T).tolist() == [[1, 0, 1, 0], [0, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 0]]


def test_a_bag_counts_words():
    text = "我 喜欢 猫 我 喜欢 狗"
    assert named(fit("bow", [text]), text) == {"我": 2, "喜欢": 2, "猫": 1, "狗": 1}


@pytest.mark.parametrize(("longest", "same"), [(1, True), (2, False)])
def test_a_bag_of_unigrams_loses_the_order(longest, same):
    texts = ["狗咬人", "人咬狗"]
    vectors = dense(fit({"type": "bow", "words": [1, longest]}, texts, "words"), texts, "words")
    assert vectors.sum(1).tolist() == [3 if same else 5] * 2
    assert torch.equal(*vectors) == same


@pytest.mark.parametrize("tf", ["count", "frequency"])
def test_the_plain_tfidf_formula(tf):
    tfidf = fit({"type": "tfidf", "tf": tf, "smooth": False, "plus_one": False, "norm": "none"})
    documents = Counter(word for text in TEXTS for word in set(text.split()))
    for words in map(str.split, TEXTS):
        total = len(words) if tf == "frequency" else 1
        expected = {w: words.count(w) / total * math.log(len(TEXTS) / documents[w]) for w in words}
        assert expected.pop("the") == 0
        assert named(tfidf, " ".join(words)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"words": [1, 3], "tf": "log"}, {"ngram_range": (1, 3), "sublinear_tf": True}),
        ({"words": [2, 2], "tf": "binary"}, {"ngram_range": (2, 2), "binary": True}),
        ({"smooth": False, "norm": "none", "min_documents": 2}, {"smooth_idf": False, "norm": None, "min_df": 2}),
        ({"words": "none", "characters": [2, 4]}, {"analyzer": "char", "ngram_range": (2, 4), "min_df": 2}),
        # So many orders take several sorts.
        ({"words": "none", "characters": [1, 14]}, {"analyzer": "char", "ngram_range": (1, 14), "min_df": 2}),
    ],
)
def test_tfidf_equals_scikit_learn(ours, theirs):
    tfidf = fit({"type": "tfidf", "few_texts": 0, "character_weight": 1, **ours})
    peer = TfidfVectorizer(**({} if "analyzer" in theirs else {"token_pattern": r"\S+"}), **theirs).fit(TEXTS)
    for text, row in zip(TEXTS + UNSEEN, peer.transform(TEXTS + UNSEEN).toarray(), strict=True):
        expected = {name: value for name, value in zip(peer.get_feature_names_out(), row, strict=True) if value}
        actual = {name.replace("␣", " "): value for name, value in named(tfidf, text).items()}
        assert actual == pytest.approx(expected, abs=1e-6)


def test_an_embedding_has_one_vector_for_all_rare_words():
    [[cat, again, dog, mat, bird]] = dense(fit({"type": "embedding", "min_count": 2}), ["cat cat dog mat bird"])
    assert cat.equal(again) and mat.equal(bird)
    assert not cat.equal(dog) and not cat.equal(bird)


def test_the_char_cnn_tells_unknown_words_apart_and_trains_as_it_predicts():
    representation, texts = fit("char-cnn"), ["tan nat tan", "a " + "cat" * 20]
    vectors = dense(representation, texts)
    assert_close(vectors[0, 0], vectors[0, 2])
    assert not torch.allclose(vectors[0, 0], vectors[0, 1])
    assert_close(dense(representation.train(), texts), vectors)


@pytest.mark.parametrize(("width", "limit"), [(1, 2), (3, 5), (4, 16)])
def test_the_char_cnn_equals_a_convolution_of_each_word(width, limit):
    known = "t😀𠮷a"  # commonest first
    representation = fit({"type": "char-cnn", "dim": 6, "width": width, "max_length": limit}, ["ttttt😀😀😀😀𠮷𠮷𠮷aa"])
    texts = ["a 𠮷t😀 xa𠮸\U0010ffff", "", "t" * 7 + "a😀x" * 5 + " at"]
    for text, vectors in zip(texts, dense(representation, texts), strict=True):
        for word, vector in zip(text.split(), vectors, strict=False):
            read = word if len(word) <= limit else word[: limit // 2] + word[limit // 2 - limit :]
            indexes = [known.index(character) + 2 if character in known else 0 for character in read]
            embedded = representation.table(torch.tensor([1] * (width // 2) + indexes + [1] * ((width - 1) // 2)))
            filters = representation.filters.weight.unflatten(1, (width, -1)).transpose(1, 2)
            assert_close(vector, torch.conv1d(embedded.T, filters, representation.filters.bias).amax(1).relu())


@pytest.mark.parametrize("parts", [["embedding", "char-cnn"], ["bow", "tfidf"]])
def test_concat_puts_its_parts_side_by_side(parts):
    joined = fit({"type": "concat", "parts": parts})
    assert_close(dense(joined, TEXTS), torch.cat([dense(part, TEXTS) for part in joined.parts], -1))


@pytest.mark.parametrize(
    "table",
    [
        "one-hot",
        "char-cnn",
        {"type": "concat", "parts": ["one-hot", "embedding"]},
        {"type": "tfidf", "words": [1, 3], "characters": [1, 5], "few_texts": 0},
        {"type": "tfidf", "words": [1, 3], "characters": [1, 5], "marks": True, "few_texts": 0},
    ],
    ids=str,
)
def test_a_text_gets_the_same_vectors_alone_as_in_a_batch(table):
    texts = [*TEXTS, "the  cat ", " the dog", "a", "the  cat "]
    representation = fit(table, texts)
    texts += UNSEEN
    for text, row in zip(texts, dense(representation, texts), strict=True):
        real = slice(len(text.split()) if representation.per_token else None)
        assert_close(dense(representation, [text])[0, real], row[real])
