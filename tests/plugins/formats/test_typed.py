"""Lists of labels, numbers and pairs, as people write them."""

import pytest

LISTS = [{"text": "a", "labels": ["joy", "love"]}, {"text": "b", "labels": ["joy"]}, {"text": "c", "labels": []}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text,labels\na,"joy, love"\nb,joy\nc,\n'),
        ("a.csv", "Label;Text\njoy#love;a\njoy;b\n;c\n"),
        ("a.csv", "text,labels\na,\"['joy', 'love']\"\nb,['joy']\nc,[]\n"),
        ("a.tsv", "text\ttags\na\tjoy|love\nb\tjoy\nc\n"),
        ("a.csv", "id,text,joy,love\n1,a,1,1\n2,b,1,0\n3,c,0,0\n"),
        ("a.csv", "id,comment_text,joy,love\nx1,a,TRUE,1.0\nx2,b,True,\nx3,c,FALSE,0\n"),
        (
            "a.jsonl",
            '{"text": "a", "labels": ["joy", "love"]}\n{"text": "b", "labels": "joy"}\n{"text": "c", "labels": []}',
        ),
        (
            "a.jsonl",
            '{"text": "a", "joy": 1, "love": true}\n{"text": "b", "joy": 1}\n{"text": "c", "joy": 0, "love": null}',
        ),
        ("a.txt", "__label__joy __label__love a\n__label__joy b\nc\n"),
    ],
)
def test_several_labels(read, name, content):
    assert read("multilabel", name, content) == LISTS


def test_an_empty_cell_of_labels_is_remarked_on(read, caplog):
    read("multilabel", "a.csv", "text,labels\na,joy\nb,\n")
    assert "kept, as texts that have none (1 in all: line 3)" in caplog.text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,value\ngood,4.5\nodd,NA\nbad,-1\n"),
        ("a.csv", "stars;text\n4,5;good\n-1;bad\n"),
        ("a.tsv", "good\t4.5\nbad\t-1\n"),
        ("a.csv", "review,stars\ngood,4.5\nbad,-1\n"),
        ("a.jsonl", '{"text": "good", "value": 4.5}\n{"text": "odd", "value": NaN}\n{"text": "bad", "value": "-1"}'),
    ],
)
def test_numbers(read, name, content):
    assert read("regress", name, content) == [{"text": "good", "value": 4.5}, {"text": "bad", "value": -1}]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "text,text_pair,score\na,b,1\n"), ("a.jsonl", '{"text": "a", "text_pair": "b", "score": 1}')],
)
def test_a_pair_is_found_by_its_name(read, name, content):
    assert read("regress", name, content) == [{"text": "a", "text_pair": "b", "value": 1}]
