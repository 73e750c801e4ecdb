import re
from functools import cache

import onnx_ir as ir
import onnxruntime
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

import toys
from seqfw_onnx.optimization import finish
from seqfw_onnx.tracing import trace

LETTERS, MARKS, SPACES = "abABéÉßЖжا한07", "\u0301\u0308", " \t\n\r\u00a0\u3000"
ALONE, MODIFIERS = "猫狗の𠮷.,!，-_$😀👍", "🏽\ufe0f"
PATTERNS = {
    "words": (
        f"[^{SPACES}](?:(?<=[{LETTERS}{MARKS}])[{LETTERS}]|[{MARKS}{MODIFIERS}])*"  # a letter goes on a word
    ),
    "whitespace": r"\S+",
    "characters": r"(?s).",
}


@cache
def tokenizer(name, line_ends=False, **options):
    return toys.component("tokenizer", {"type": name, **options}, [], line_ends)


def spans(tokens, row):
    length = tokens.lengths[row]
    return list(zip(tokens.starts[row, :length].tolist(), tokens.ends[row, :length].tolist(), strict=True))


def split(text, name="words", **options):
    return [text[start:end] for start, end in spans(tokenizer(name, **options)(toys.points([text])), 0)]


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("name", PATTERNS)
@settings(max_examples=60)
@given(st.lists(st.text(LETTERS + MARKS + SPACES + ALONE + MODIFIERS, max_size=16), min_size=1, max_size=4))
@example(["ab ba AB ab", "", " ", "aa a aaa"])
def test_tokens_equal_a_regular_expression(name, lowercase, texts):
    tokens = tokenizer(name, lowercase=lowercase)(toys.points(texts))
    pairs = set()
    for row, text in enumerate(texts):
        matches = list(re.finditer(PATTERNS[name], text))
        assert spans(tokens, row) == [match.span() for match in matches]
        assert not any(part[row, len(matches) :].any() for part in (tokens.keys, tokens.starts, tokens.ends))
        spellings = [match[0].lower() if lowercase else match[0] for match in matches]
        pairs.update(zip(spellings, tokens.keys[row].tolist(), strict=False))
    assert len(pairs) == len({spelling for spelling, _ in pairs}) == len({key for _, key in pairs})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't stop, 12.5%!", ["Don", "'", "t", "stop", ",", "12", ".", "5", "%", "!"]),
        ("我买了iPhone15手机。", ["我", "买", "了", "iPhone15", "手", "机", "。"]),
        ("Cafe\u0301s  ok\t👍🏽😀", ["Cafe\u0301s", "ok", "👍🏽", "😀"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("İstanbul a\0b", ["İstanbul", "a", "b"]),
        ("x" * 1000 + " y", ["x" * 1000, "y"]),
    ],
    ids=range(6),
)
def test_offsets_cut_words_from_the_text_as_given(text, expected):
    assert split(text, lowercase=True) == expected


def test_line_ends_are_tokens_on_request():
    assert split("a\n\nb c", "whitespace", line_ends=True) == ["a", "\n", "\n", "b", "c"]


def test_digits_can_be_compared_as_zero():
    keys = tokenizer("words", zero_digits=True)(toys.points(["1984 2001 201"])).keys[0]
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The U.S. Open ended in Paris.", "The|U.S.|Open|ended|in|Paris|."),
        (
            "Acme Inc. said O'Neill's firm - well-known - left in 1996.",
            "Acme|Inc.|said|O'Neill|'|s|firm|-|well-known|-|left|in|1996|.",
        ),
        ("13. C. Lewis (Fla.), Rome. He won...", "13.|C.|Lewis|(|Fla.|)|,|Rome|.|He|won|.|.|."),
        ("加州-北京。.", "加|州|-|北|京|。|."),
    ],
)
def test_compounds_keeps_abbreviations_and_hyphenated_words_whole(text, expected):
    assert split(text, "compounds") == expected.split("|")


def test_a_file_stores_the_tables_of_code_points_in_pages():
    words, points = tokenizer("words", lowercase=True), toys.points(["Ab ÉЖ", "猫𠮷😀", "Ǆ\ud7ff"])
    model = trace(words, words.read, (points,), [[0, 1]])
    finish(model)
    content = ir.to_proto(model).SerializeToString()
    session, every = onnxruntime.InferenceSession(content), torch.arange(0x30000).reshape(3, -1)
    for found, expected in zip(
        session.run(None, {session.get_inputs()[0].name: every.numpy()}), words.read(every), strict=True
    ):
        assert (found == expected.numpy()).all()
    assert len(content) < 100_000
