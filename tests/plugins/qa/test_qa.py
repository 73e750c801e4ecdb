import json

import pytest

import toys
from seqfw_plugins.qa.head import Qa


def test_the_file_finds_the_answer_to_each_question(exported):
    model, context = toys.load(exported("qa")[1]), "Ann has tea. Bob has 苹果."
    rows = [{"question": f"What has {name}?", "context": context} for name in ("Ann", "Bob")]
    answers = model.predict([*rows, rows[0] | {"context": ""}])
    assert [(a["text"], a["start"], a["end"]) for a in answers] == [("tea", 8, 11), ("苹果", 21, 23), ("", 0, 0)]


def test_an_answer_at_the_end_of_20_000_characters_is_found(exported):
    context = "Ann has tea. " * 1600 + "Bob has 苹果."
    result = toys.command("predict", exported("qa")[1], "--question", "What has Bob?", "--context", context, "--json")
    assert json.loads(result.stdout)["start"] == len(context) - 3


@pytest.mark.parametrize(
    ("references", "answer", "exact", "f1"),
    [
        (["the Eiffel Tower"], "Eiffel tower!", 1, 1),
        (["Paris", "in old Paris"], "old Paris", 0, 0.8),
        (["苹果公司"], "苹果。", 0, 2 / 3),
        (["Paris"], "", 0, 0),
        (["1914–1918"], "19141918", 0, 0),
        (["$5"], "5", 1, 1),
    ],
)
def test_exact_match_and_f1(references, answer, exact, f1):
    example = {"question": "?", "context": answer, "answers": [], "references": references}
    scores = Qa.task.score([example], [{"text": answer, "start": 0, "end": len(answer), "score": 1.0}])
    assert scores.metrics == {"f1": pytest.approx(f1), "exact_match": exact}


def test_a_question_that_is_cut_says_so(exported):
    rows = [{"question": "What has Bob? " * times, "context": "Bob has tea."} for times in (1, 100)]
    assert ["truncated" in answer for answer in toys.load(exported("qa")[1]).predict(rows)] == [False, True]
