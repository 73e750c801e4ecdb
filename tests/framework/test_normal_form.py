"""Spellings that Unicode holds equal get one answer."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpus
import seqfw
import toys
from seqfw.layers.normal_form import NormalForm, normal_form_tables, normalizer

FORM = NormalForm(normal_form_tables(""), {})
AWKWARD = "aeê ệ\u0323\u0302\u0301\u0316أا\u064e\u0651\u0654क़\u093c\u0958ো\u09c7\u09be"
AWKWARD += "한하\u1112\u1161\u11abがか\u3099ｶﾞａ１，\u3000Å\u212b\uf900\u0344"


def wide(text):
    return "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in text)


@settings(max_examples=200)
@given(st.lists(st.text(AWKWARD, max_size=8), min_size=1, max_size=3))
def test_the_tensor_code_agrees_with_unicodedata(texts):
    points, places = FORM.convert(toys.points(texts), True)
    for text, row, given_at in zip(texts, points.tolist(), places.tolist(), strict=True):
        normal = normalizer("")(text)
        assert "".join(map(chr, row)).rstrip("\0") == normal
        assert given_at[len(normal)] == len(text)
        assert [given_at[i] for i, c in enumerate(normal) if c == " "] == [i for i, c in enumerate(text) if c.isspace()]


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    """It learns from decomposed text."""
    folder = tmp_path_factory.mktemp("tagger")
    sentences = ["Chị/O Thuý/B-PER ở/O Huế/B-LOC", "ở/O 서울/B-LOC có/O Ann/B-PER", "Ann/B-PER ở/O ガザ/B-LOC"] * 50
    data = toys.write_conll(folder / "a.conll", [unicodedata.normalize("NFD", text) for text in sentences])
    run = toys.train(folder, toys.SPECS["tag"], data, {"data.normalize": True})
    return run, seqfw.export(run, folder / "model.onnx")


@pytest.mark.parametrize("side", [0, 1], ids=["run", "file"])
def test_each_spelling_has_the_same_tags_at_its_own_offsets(tagger, side):
    text, entities = "Chị Thuý ở Huế có Ann ở 서울 ở ガザ", ["Thuý", "Huế", "Ann", "서울", "ガザ"]
    spellings = [str, wide, lambda t: unicodedata.normalize("NFD", t), lambda t: t.replace("ガザ", "ｶﾞｻﾞ")]
    answers = toys.load(tagger[side]).predict([spell(text) for spell in spellings])
    for spell, answer in zip(spellings, answers, strict=True):
        assert [entity["text"] for entity in answer["entities"]] == list(map(spell, entities))
        scores = [[token["score"] for token in one["tokens"]] for one in (answer, answers[0])]
        assert scores[0] == pytest.approx(scores[1], abs=1e-5)


def test_cuda_s_sums_compose_a_letter_that_comes_before_its_base(tagger):
    gpus.assert_exact_with_cuda_sums(tagger[1], ["Ann α\u0301 ở Hue\u0302\u0301", AWKWARD])


@pytest.mark.parametrize("normalize", [True, False])
def test_a_classifier_reads_equal_spellings_alike_unless_it_is_told_not_to(tmp_path, normalize):
    rows = [("tệ", "a"), ("abc12", "b"), ("ılık", "c"), ("οδος", "d")] * 5
    model = toys.load(toys.train(tmp_path, "classify", rows, {"data.normalize": normalize}))
    assert model.predict(["ILIK", "ΟΔΟΣ"]) == model.predict(["ılık", "οδος"])
    others = [unicodedata.normalize("NFD", "tệ"), wide("abc12")]
    assert (model.predict(others) == model.predict(["tệ", "abc12"])) == normalize


def test_a_language_model_writes_full_width_commas_and_dotless_i(tmp_path):
    (tmp_path / "a.txt").write_text("好，ılık\n" * 300, "utf-8")
    overrides = {"tokenizer.lowercase": True, "data.normalize": True}
    model = toys.load(toys.train(tmp_path, toys.SPECS["lm"], tmp_path / "a.txt", overrides))
    assert model.predict(["好"], temperature=0, max_length=2)[0]["text"] == "，ılık"
