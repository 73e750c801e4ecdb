"""Questions and their answers."""

import json

import pytest

CONTEXT = "Zoë left Paris, and Bob left Rome."
ASKED = {"question": "Where?", "context": CONTEXT}
ANSWERS = [{"text": "Paris", "answer_start": 9}]
SQUAD = {"data": [{"paragraphs": [{"context": CONTEXT, "qas": [{"question": "Where?", "answers": ANSWERS}]}]}]}


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(SQUAD),
        json.dumps(SQUAD, indent=2),
        json.dumps(ASKED | {"answers": ANSWERS}),
        json.dumps(ASKED | {"answers": {"text": ["Paris"], "answer_start": [9]}}),
        json.dumps(ASKED | {"answer": "Paris"}),
    ],
)
def test_layouts(read, content):
    assert read("qa", "a.json", content) == [ASKED | {"answers": [(9, "Paris")], "references": ["Paris"]}]


@pytest.mark.parametrize(
    ("start", "text", "found"),
    [
        (2, "Paris", [(9, "Paris")]),
        (-1, "Rome", [(29, "Rome")]),
        (9, " Paris", [(9, "Paris")]),
        (23, " left", [(24, "left")]),
        (0, "left", []),
        (0, "Oslo", []),
    ],
)
def test_wrong_offsets(read, caplog, start, text, found):
    [example] = read("qa", "a.jsonl", json.dumps(ASKED | {"answers": [{"text": text, "answer_start": start}]}))
    assert (example["answers"], example["references"]) == (found, [text])
    assert ("left out (1 in all" in caplog.text) == (not found)


def test_a_question_without_answers_is_left_out(read, caplog):
    assert len(read("qa", "a.json", json.dumps([ASKED | {"answers": []}, ASKED | {"answers": ANSWERS}]))) == 1
    assert "no answer are left out (1 in all: line 1)" in caplog.text
