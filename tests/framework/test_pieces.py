"""How the answers to a long text's pieces are joined."""

import re

import pytest

from seqfw.prediction.pieces import MARGIN, PIECE, divisible_input, in_pieces
from seqfw.tasks import AnswerForm, ByLabel, Output, ScoreOfLabel, Spans

SPANS = {"runs": Spans("text", "offsets", "count")}
LABEL = {"label": Output("label"), "score": ScoreOfLabel("scores", "label"), "scores": ByLabel("scores")}


def compute(row):
    offsets = [list(run.span()) for run in re.finditer("x+", row["text"])]
    label = {"label": "odd", "scores": [0.0, 1.0]} if "!" in row["text"] else {"label": "even", "scores": [0.8, 0.2]}
    return {"offsets": offsets, "count": len(offsets), **label}


def test_only_spans_and_a_label_can_be_joined():
    assert divisible_input(AnswerForm("a", SPANS | LABEL)) == "text"
    assert divisible_input(AnswerForm("a", SPANS | {"count": Output("count")})) is None
    assert divisible_input(AnswerForm("a", LABEL)) is None


def test_a_span_that_is_longer_than_the_margin_stays_whole_and_most_of_the_text_gives_the_label():
    text = "!" + "x." * (PIECE // 2 - 10) + "x" * (PIECE + 3 * MARGIN) + ".x" * PIECE
    joined = in_pieces(AnswerForm("a", SPANS | LABEL), {"text": text}, compute)
    assert joined["offsets"] == compute({"text": text})["offsets"]
    assert (joined["label"], joined["scores"]) == ("even", pytest.approx([0.8, 0.2]))
