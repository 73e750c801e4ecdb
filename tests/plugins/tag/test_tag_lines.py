import re

import pytest
import torch

import toys
from seqfw.data import code_points
from seqfw_plugins.tag.lines import EntityLines

NAMES = ["", "B-X", "I-X", "O"]
LINE_ENDS = ["\n", "\r\n", "\r", "\v", "\x85", "\u2028", " \n  "]


def entities(answer):
    return [entity["text"] for entity in answer["entities"]]


@pytest.mark.parametrize(
    ("marked", "count"),
    [
        ("[Ann Lee\nBob Ray]", 2),
        ("[Ann\nBob\nEve]", 3),
        ("Those who came: [Ann Lee\nBob]", 2),
        ("Signed by [Ann Lee\nBob Ray]", 2),
        ("[Ann Lee\nBob Ray] went home.", 2),
        ("From: [Ann Lee\nSubject]: the report", 2),
        ("参会人：[张三\n李四]", 2),
        ("We met [Ann\n\nLee] in town.", 2),
        ("We met [Ann\n \t\nLee] in town.", 2),
        ("We met [Ann\u2029Lee] in town.", 2),
        ("We met [Ann\nLee] in town.", 1),
        ("We met [Ann\nLee]", 1),
        ("Ask [Ann\nLee].", 1),
        ("Later, [Ann\nLee] left", 1),
        ("It fell on the [New York\nStock Exchange].", 1),
        ("The price of its shares fell again today on the [New York\nStock Exchange]", 1),
        ("我昨天见到了[乔布\n斯]", 1),
    ],
)
def test_a_line_end_cuts_an_entity_unless_a_sentence_is_wrapped(marked, count):
    tokenizer = toys.component("tokenizer", "words", (), False)
    variants = [marked.replace("\n", end) for end in LINE_ENDS]
    tokens = tokenizer(torch.from_numpy(code_points([re.sub(r"[][]", "", text) for text in variants])).long())
    first, last = (torch.tensor([[text.index(mark)] for text in variants]) for mark in "[]")
    inside = (tokens.starts >= first) & (tokens.ends < last)
    tags = torch.where(inside, 1 + (tokens.starts > first).long(), 3)
    assert (EntityLines(NAMES, [])(tags, tokens) == 1).sum(1).tolist() == [count] * len(variants)


def test_the_run_and_the_file_end_names_with_their_lines(exported):
    run, file = map(toys.load, exported("tag"))
    texts = ["Ann\nLee", "Ann\r\nLee", "Ann\n\nLee saw Paris.", "Ann\r\nLee saw Paris.", "Ann Lee"]
    assert list(map(entities, file.predict(texts))) == [
        ["Ann", "Lee"],
        ["Ann", "Lee"],
        ["Ann", "Lee", "Paris"],
        ["Ann\r\nLee", "Paris"],
        ["Ann Lee"],
    ]
    toys.assert_same_answers(file.predict(texts), run.predict(texts))


def test_a_label_that_was_learnt_over_several_lines_ends_only_at_an_empty_one(tmp_path):
    rows = [{"text": "To: Elm Road\nOslo", "label": [[4, 17, "ADDRESS"]]}] * 60
    run = toys.train(tmp_path, toys.SPECS["tag"], toys.write_jsonl(tmp_path / "a.jsonl", rows))
    answers = toys.load(run).predict(["To: Elm Road\nOslo", "To: Elm Road\n\nOslo"])
    assert list(map(entities, answers)) == [["Elm Road\nOslo"], ["Elm Road", "Oslo"]]
