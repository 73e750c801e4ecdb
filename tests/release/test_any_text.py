"""For any Unicode text, the run and the file agree, and the offsets cut the tokens."""

import functools
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import toys

KNOWN = st.sampled_from(["Bob", " ", "  ", "加州", "great", "1 2", "one", "\n", "\0", "\u0301", "👍🏽", "İ", "\u3000"])
TEXTS = st.lists(st.lists(KNOWN | st.text(max_size=4), max_size=6).map("".join), min_size=1, max_size=4)
loaded = functools.cache(toys.load)


@pytest.mark.parametrize("head", ["classify", "tag", "translate", "lm", "qa", "vectors"])
@settings(max_examples=40)
@given(texts=TEXTS)
def test_the_run_and_the_file_agree(exported, head, texts):
    run, file = map(loaded, exported(head))
    inputs = [{"question": texts[0], "context": text} for text in texts] if head == "qa" else texts
    toys.assert_same_answers(file.predict(inputs), run.predict(inputs))


@given(texts=TEXTS)
def test_the_tokens_hold_all_but_the_spaces_in_order(exported, texts):
    def visible(text):
        return [c for c in text if c.isprintable() and not c.isspace()]

    for text, answer in zip(texts, loaded(exported("tag")[1]).predict(texts), strict=True):
        tokens = [text[token["start"] : token["end"]] for token in answer["tokens"]]
        assert visible("".join(tokens)) == visible(text) and all(token and " " not in token for token in tokens)


@pytest.mark.parametrize(("head", "limit"), [("tag", 1_000_000), ("translate", 10_000), ("lm", 10_000)])
def test_a_text_past_its_limit_is_refused_under_a_memory_cap(tmp_path, exported, head, limit):
    (tmp_path / "long.txt").write_text("a" * (limit + 1))
    code = "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**31,) * 2); from seqfw.cli import main; main()"
    words = "predict", exported(head)[1], "--file", tmp_path / "long.txt"
    result = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)
    assert result.returncode == 1 and f"data.max_characters = {limit:,}" in result.stderr
