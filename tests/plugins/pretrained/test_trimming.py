"""`--trim-vocabulary`, for each kind of tokenizer."""

import json
import random
from collections import Counter
from itertools import pairwise

import pytest
import tokenizers
import torch

import chat_models
import families
import seqfw
import toys
from seqfw import SeqfwError
from seqfw.workflows.trimming import trim_run
from seqfw_plugins.pretrained.checkpoint.stored import CheckpointRepresentation
from seqfw_plugins.pretrained.scripts import Language, scripts_of

_DRAW = random.Random(0)
WORDS = ["The", "film", "was", "great.", "saw", "the", "dull", "plot", "and"]
TEXTS = [" ".join(_DRAW.choices(WORDS, k=5)) for _ in range(60)]
CHINESE = ["".join(_DRAW.choices("电影很好差", k=8)) for _ in range(40)]
UNSEEN = "quite lovely river near the old mill"


def lines(folder, texts):
    (folder / "texts.txt").write_text("\n".join(texts), "utf-8")
    return folder / "texts.txt"


def trimmed(path, file, dev=()):
    run = toys.load(path)
    return run, trim_run(run, lambda: toys.load(path), [file], dev)


def part_of(run):
    return next(module for module in run.head.modules() if isinstance(module, CheckpointRepresentation))


def ids_of(run, text):
    tokenizer = part_of(run).tokenizer
    return tokenizer.indexes(tokenizer(toys.points([text])))[0]


@pytest.fixture
def embedder(once):
    def build(family, folder):
        checkpoint = families.make(folder / "checkpoint", family)
        seqfw.build("embed", output=folder / "run", overrides={"representation.model": str(checkpoint)})

    return lambda family: once(f"embed-{family}", lambda folder: build(family, folder)) / "run"


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
def test_the_texts_keep_their_answers_and_other_words_are_spelt_with_what_is_kept(embedder, tmp_path, family):
    whole, (run, facts) = toys.load(embedder(family)), trimmed(embedder(family), lines(tmp_path, TEXTS))
    table = part_of(run).encoder.words
    assert len(table.weight) == facts["pieces kept"] < facts["pieces before trimming"]
    assert run.predict(TEXTS) == whole.predict(TEXTS) and facts["scripts kept"] == "Latin"
    ids = ids_of(run, UNSEEN)
    assert len(ids) > len(ids_of(whole, UNSEEN)) and part_of(run).tokenizer.unknown not in ids.tolist()
    assert torch.equal(table(ids), part_of(whole).encoder.words(ids))


def test_a_symbol_that_is_read_as_a_letter_of_another_script_keeps_its_piece(tmp_path):
    checkpoint = families.make(tmp_path / "checkpoint", "xlm-roberta")
    model = json.loads((checkpoint / "tokenizer.json").read_bytes())["model"]
    model["vocab"] = [[{"电": "\u03bc"}.get(piece, piece), score] for piece, score in model["vocab"]]
    families.edit(checkpoint / "tokenizer.json", model=model, normalizer={"type": "NFKC"})
    path = seqfw.build("embed", output=tmp_path / "run", overrides={"representation.model": str(checkpoint)})
    run, _ = trimmed(path, lines(tmp_path, TEXTS))
    unknown = part_of(run).tokenizer.unknown
    assert unknown not in ids_of(run, "5 \u00b5g") and unknown in ids_of(run, "影")


@pytest.mark.parametrize("fallback", [False, True])
def test_bpe_over_characters_gives_only_the_pieces_that_are_kept(tmp_path, fallback):
    checkpoint = families.make(tmp_path / "checkpoint", "modernbert", vocab_size=700)
    theirs = tokenizers.SentencePieceBPETokenizer()
    theirs.train_from_iterator(families.TEXT * 2, 300, special_tokens=["<s>", "<pad>", "</s>", "<unk>"])
    layout = json.loads(theirs.to_str())
    pieces = [*layout["model"]["vocab"], *(f"<0x{byte:02X}>" for byte in range(256) if fallback)]
    layout["model"] |= {"vocab": {piece: index for index, piece in enumerate(pieces)}, "byte_fallback": fallback}
    families.edit(
        checkpoint / "tokenizer.json", **{key: layout[key] for key in ("model", "pre_tokenizer", "added_tokens")}
    )
    path = seqfw.build("embed", output=tmp_path / "run", overrides={"representation.model": str(checkpoint)})
    whole, (run, facts) = toys.load(path), trimmed(path, lines(tmp_path, TEXTS))
    assert run.predict(TEXTS) == whole.predict(TEXTS) and facts["pieces kept"] < len(pieces)
    ids = ids_of(run, f"{UNSEEN} 电影")
    assert torch.equal(part_of(run).encoder.words(ids), part_of(whole).encoder.words(ids))


def test_a_generator_keeps_its_template_and_what_it_writes(tmp_path):
    checkpoint = chat_models.make(tmp_path / "checkpoint", "llama")
    overrides = {"representation.model": str(checkpoint), "representation.system": UNSEEN, "head.max_length": 6}
    path = seqfw.build("lm-pretrained", output=tmp_path / "run", overrides=overrides)
    whole, run = toys.load(path), toys.load(path)
    before = [answer["text"] for answer in whole.predict(TEXTS[:8])]
    found = part_of(run).trim_vocabulary(TEXTS, lambda: run.predict(TEXTS[:8], max_length=7))
    assert len(part_of(run).network.scorer.weight) == found.after < found.before
    assert [answer["text"] for answer in run.predict(TEXTS[:8])] == before


@pytest.mark.slow
def test_a_generators_file_is_trimmed_too(tmp_path):
    """Its table is tied. It has few texts, and so writes for those that are held out what it wrote for others."""
    checkpoint, texts = chat_models.make(tmp_path / "checkpoint", "qwen2"), [f"The film was {n}" for n in range(90)]
    options = {"overrides": {"head.max_length": 3}}
    whole = toys.load(seqfw.import_model(checkpoint, tmp_path / "run", **options))
    file = toys.load(seqfw.export(tmp_path / "run", tmp_path / "a.onnx", trim_vocabulary=lines(tmp_path, texts)))
    assert [answer["text"] for answer in file.predict(texts)] == [answer["text"] for answer in whole.predict(texts)]
    assert file.predict(["Москва"])[0]["unknown_script"]


def test_a_file_marks_a_script_that_is_gone_and_holds_nothing_of_the_texts(embedder, tmp_path, caplog):
    checkpoint, file = embedder("xlm-roberta").parent / "checkpoint", tmp_path / "model.onnx"
    secret = lines(tmp_path, [*CHINESE, "电影 Zebulon"]).rename(tmp_path / "private.txt")
    result = toys.command("import", checkpoint, "-o", file, "--trim-vocabulary", secret, "--threads", 1)
    assert result.exit_code == 0 and "scripts kept" in result.stdout, result.stderr
    model, given = toys.load(file), ["电影很好，12!", "", "电影很好差 ok", "The film", "电影很好差 Ж"]
    assert ["unknown_script" in answer for answer in model.predict(given)] == [False, False, False, True, True]
    assert (
        "2 of 5 answers are marked 'unknown_script'" in caplog.text
        and model.description.trimming["scripts kept"] == "Han"
    )
    toys.assert_same_answers(model.predict(CHINESE), toys.load(embedder("xlm-roberta")).predict(CHINESE))
    assert not any(text.encode() in file.read_bytes() for text in ("Zebulon", "private", *CHINESE))


def test_texts_that_say_too_little_of_those_held_out_leave_no_file(embedder, tmp_path):
    words = " ".join(families.TEXT).split()[:-1]
    with pytest.raises(SeqfwError, match=r"agrees with the whole one by only [\d.]+% on 6 texts"):
        seqfw.export(embedder("roberta"), tmp_path / "a.onnx", trim_vocabulary=[(word,) for word in words])
    assert not (tmp_path / "a.onnx").exists()


def test_bad_texts_are_refused_with_the_cause(embedder, classifier_run, tmp_path):
    pairs = toys.write_csv(tmp_path / "dev.csv", pairwise(TEXTS), ("text", "text_pair"))
    cases = [
        (embedder("bert"), [], (), "no different texts"),
        (embedder("bert"), ["the film"] * 20, (), "needs 10 or more"),
        (embedder("bert"), [f"Москва {'Ж' * size}" for size in range(20)], (), "unknown to"),
        (embedder("roberta"), CHINESE, pairs, "another language"),
        (classifier_run, TEXTS, (), "no vocabulary to trim"),
    ]
    for run, texts, dev, cause in cases:
        with pytest.raises(SeqfwError, match=cause):
            seqfw.export(run, tmp_path / "a.onnx", trim_vocabulary=lines(tmp_path, texts), dev=dev)
    with pytest.raises(SeqfwError, match="is empty"):  # before it looks for the checkpoint
        seqfw.import_model("no such checkpoint", tmp_path / "a.onnx", trim_vocabulary=lines(tmp_path, [" "]))
    with pytest.raises(SeqfwError, match="is for a file"):
        seqfw.import_model("no such checkpoint", tmp_path / "run", trim_vocabulary=lines(tmp_path, TEXTS))


def test_a_run_of_an_older_format_and_a_model_of_pairs_take_plain_lines(checkpoints, tmp_path):
    path = seqfw.build(
        "qa-pretrained", output=tmp_path / "run", overrides={"representation.model": str(checkpoints / "qa")}
    )
    run = toys.load(path)
    del part_of(run).tokenizer.stored["spellings"]  # format 2 has none
    trim_run(run, lambda: toys.load(path), [lines(tmp_path, TEXTS)], ())
    pairs = list(pairwise(TEXTS))
    assert run.predict(pairs) == toys.load(path).predict(pairs)
    assert run.predict([("电影", TEXTS[0])])[0]["unknown_script"]


@pytest.mark.parametrize(
    ("text", "scripts"),
    [
        ("人々はコーヒーを飲む。", {"Han", "Hiragana", "Katakana"}),
        ("ｺｰﾋｰ ＯＫ", {"Katakana", "Latin"}),
        ("น้ำดื่ม ๒๐", {"Thai"}),
        ("हिंदी में।", {"Devanagari"}),
        ("اللُّغَةُ، ﻻ", {"Arabic"}),
        ("한국어 ㅋ \u1112\u1161", {"Hangul"}),
        ("Vie\u0323\u0302t người oʻzbek 1º 😀", {"Latin"}),
    ],
)
def test_marks_and_signs_go_with_their_script(text, scripts):
    assert scripts_of(text) == scripts


def test_a_piece_is_likelier_if_it_is_spelt_as_the_language_is():
    german = Language(Counter([" schule", " mensch", " tisch", " и"]), least_share=0.1)
    assert [*german.scripts] == ["Latin"] and german.rarity("isch", 9000) < german.rarity("czyk", 1000)
