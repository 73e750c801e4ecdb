"""The translate and lm heads, from a file of data to an exported file."""

import math

import numpy as np
import pytest
import sacrebleu
import torch

import seqfw
import toys
from seqfw import SeqfwError
from seqfw_plugins.translate.overlap import score_translations
from seqfw_plugins.translate.task import TranslateTask

ODD = [*toys.ODD_TEXTS[:6], "1 2 3", "4 " * 30]


def texts(model, inputs, **settings):
    return [answer["text"] for answer in model.predict(inputs, **settings)]


@pytest.mark.parametrize(
    "overrides",
    [
        {"head.decoder": toys.RECURRENT_DECODER, "encoder": toys.RECURRENT_ENCODER},
        {"head.decoder": toys.RECURRENT_DECODER | {"attention": "additive"}, "encoder": toys.RECURRENT_ENCODER},
        {
            "head.decoder": toys.RECURRENT_DECODER | {"attention": "multiplicative"},
            "encoder": toys.RECURRENT_ENCODER,
            "head.teacher_forcing": 0.7,
            "head.scheduled_sampling": True,
            "head.search": "greedy",
        },
    ],
    ids=["fixed vector", "additive", "multiplicative"],
)
def test_a_recurrent_decoder_learns_to_reverse_digits(tmp_path, overrides):
    model = toys.load(toys.trained_for("translate", tmp_path, overrides))
    sources, targets = zip(*toys.reversals(50, seed=1), strict=True)
    assert np.mean(np.array(texts(model, sources)) == targets) >= 0.9


def test_the_file_translates_as_the_run_does_whatever_the_batch(exported):
    run, file = map(toys.load, exported("translate"))
    sources, targets = zip(*toys.reversals(50, seed=1), strict=True)
    assert np.mean(np.array(texts(file, sources)) == targets) >= 0.9
    expected = run.predict([*ODD, *sources])
    toys.assert_same_answers(file.predict([*ODD, *sources]), expected)
    toys.assert_same_answers([file.predict([text])[0] for text in ODD], expected[: len(ODD)])
    assert expected[0] == {"text": "", "score": 0} and all(math.isfinite(answer["score"]) for answer in expected)
    assert ("", "Loop") in toys.operators(exported("translate")[1])


def test_an_answer_that_is_cut_short_says_so(exported):
    file = toys.load(exported("translate")[1])
    [cut], [whole] = (file.predict(["1 2 3"], max_length=limit) for limit in (2, 9))
    assert (cut["text"], cut["truncated"], whole["text"], "truncated" in whole) == ("3 2", True, "3 2 1", False)
    with pytest.raises(SeqfwError, match="10,000"):
        file.predict(["1" * 10_001])


def test_evaluate_gives_sacrebleus_scores_on_two_aligned_files(tmp_path, exported):
    sources, references = ["1 2 3 4", "4 4 2 1", "3 1"], ["4 3 2 1", "1 2 4 0", "1 3"]
    for name, lines in (("a.src", sources), ("a.tgt", references)):
        (tmp_path / name).write_text("\n".join(lines))
    file = exported("translate")[1]
    scores = seqfw.evaluate(file, [tmp_path / "a.src", tmp_path / "a.tgt"])
    made = texts(toys.load(file), sources)
    assert scores["bleu"] == sacrebleu.corpus_bleu(made, [references]).score > 0
    assert scores["chrf"] == sacrebleu.corpus_chrf(made, [references]).score
    assert scores["by_length"][0]["examples"] == 3


@pytest.mark.parametrize(
    ("reference", "made", "tokenizer"),
    [
        ("ฉันชอบกินข้าวผัดมาก", "ฉันชอบกินข้าวมาก", "char"),
        ("わたしはねこがすきです", "わたしはいぬがすきです", "char"),
        ("我很喜欢那只小猫", "我很喜欢那只小狗", "zh"),
    ],
)
def test_bleu_cuts_unspaced_scripts_and_gives_its_signature(reference, made, tokenizer):
    scores = score_translations([reference], [made])
    assert scores.metrics["bleu"] == sacrebleu.corpus_bleu([made], [[reference]], tokenize=tokenizer).score > 30
    assert f"tok:{tokenizer}" in scores.tables["signatures"][0]["signature"]


@pytest.mark.parametrize(("target", "made"), [("cats sleep", "a cat sleeps"), ("小猫", "小猫睡")])
def test_a_summary_is_scored_with_rouge(target, made):
    scores = TranslateTask().score([{"source": "word " * 20, "target": target}], [{"text": made, "score": 0.0}])
    assert (scores.metrics["rouge1"], scores.metrics["rouge2"]) == pytest.approx((80, 200 / 3))


def test_persian_with_joiners_learns_pieces():
    lines = ["من می\u200cخواهم کتاب\u200cها را بخوانم", "او کتاب\u200cها را می\u200cخواند"] * 20
    tokens = toys.component("tokenizer", {"type": "subwords"}, lines, False)(toys.points(lines[:1]))
    assert tokens.lengths[0] < len(lines[0]) / 2


def test_subwords_keep_case_punctuation_and_spacing(tmp_path):
    targets = [
        'He said: "Don\'t (ever) go."',
        "我喜欢猫，也喜欢 iPhone 手机。",
        "Grüße, well-known 3.5%!",
        "猫喜欢我。",
    ]
    data = toys.write_csv(tmp_path / "a.csv", list(zip("abcd", targets, strict=True)) * 3, ("source", "target"))
    run = toys.build(tmp_path, "translate", data, {"head.target_tokenizer.size": 25, "data.dev_share": 0})
    head = toys.untrained(run).head
    tokens = head.tokenizer(toys.points(targets))
    assert (tokens.ends - tokens.starts).max() > 1 and tokens.lengths[0] > len(targets[0].split())
    pieces = head.vocabulary.pieces(head.vocabulary(tokens.keys), torch.ones(4, dtype=torch.bool))
    assert ["".join(head.vocabulary.strings[index] for index in row) for row in pieces] == targets


@pytest.mark.parametrize(
    ("recipe", "overrides", "message"),
    [
        ("translate", {"head.decoder.type": "crf"}, "'crf' does not fit the head 'translate'"),
        ("translate", {"head.decoder.type": "ngram"}, "cannot read a source"),
        ("translate", {"encoder.heads": 5}, "multiple of heads"),
        ("lm", {"head.decoder.attention": "additive"}, "no source to read"),
    ],
)
def test_parts_that_do_not_fit_are_refused(tmp_path, recipe, overrides, message):
    with pytest.raises(SeqfwError, match=message):
        toys.build(tmp_path, recipe, toys.data_for(recipe, tmp_path), overrides)


LM_DECODERS = [{"type": "ngram"}, toys.TRANSFORMER | {"context": 8}]


@pytest.mark.parametrize("decoder", LM_DECODERS, ids=lambda table: table["type"])
def test_each_language_model_learns_exports_and_goes_past_a_line_end(tmp_path, decoder):
    run = toys.trained_for("lm", tmp_path, {"head.decoder": decoder})
    model = toys.load(seqfw.export(run, tmp_path / "lm.onnx"))
    [text] = texts(model, ["one two"], temperature=0, max_length=30)
    assert text.startswith(" three four.\n") and text.count("\n") > 1
    long, short = model.predict(["one two three four.\n" * 9, "one"])
    assert ("truncated" in long, "truncated" in short) == (decoder["type"] == "transformer", False)


def test_a_seed_gives_the_same_text_from_the_run_and_the_file(exported):
    run, file = map(toys.load, exported("lm"))
    settings = {"temperature": 2.0, "max_length": 40}
    made = texts(file, ODD, seed=3, **settings)
    assert made == texts(run, ODD, seed=3, **settings) != texts(file, ODD, seed=4, **settings)
    assert made == [texts(file, [prompt], seed=3, **settings)[0] for prompt in ODD]
    assert texts(file, ["one two", "one two ", "red"], temperature=0, max_length=1) == [" three", "three", " green"]
    assert texts(file, [""], temperature=0, max_length=1)[0] in ("one", "red")
    assert texts(file, ["one"], max_length=0) == [""]
    shown = toys.command("predict", exported("lm")[1], "red", "--max-length", 2, "--temperature", 0, "--seed", 1)
    assert shown.stdout == " green blue\n"


def test_perplexity_counts_each_token_and_line_end_once(tmp_path, exported):
    run, file = exported("lm")
    (tmp_path / "test.txt").write_text("red green blue.\n\none two zebra\n")
    scores = seqfw.evaluate(run, tmp_path / "test.txt")
    head = toys.load(run).head
    tokens = head.vocabulary(head.tokenizer(toys.points(["\nred green blue.\n\none two zebra\n"])).keys)
    with torch.no_grad():
        logs = head.decoder.unroll(tokens[:, :-1], *head.decoder.start(tokens, None))[0].log_softmax(2)
    nats = -float(logs.gather(2, tokens[:, 1:, None]).sum())
    assert (scores["predictions"], scores["unknown"]) == (10, 1)
    assert scores["perplexity"] == pytest.approx(math.exp(nats / 10), rel=1e-4)
    assert scores["bits_per_character"] == pytest.approx(nats / math.log(2) / 31, rel=1e-4)
    with pytest.raises(SeqfwError, match="Evaluate its run"):
        seqfw.evaluate(file, tmp_path / "test.txt")


def test_a_backward_model_generates_what_leads_up_to_a_prompt(tmp_path):
    model = toys.load(toys.trained_for("lm", tmp_path, {"head.direction": "backward", "head.decoder": "ngram"}))
    assert texts(model, ["three four."], temperature=0, max_length=2) == ["one two"]


def test_a_models_default_length_is_within_its_limit(tmp_path):
    run = toys.untrained(
        toys.build(tmp_path, toys.SPECS["lm"], toys.data_for("lm", tmp_path), {"data.max_characters": 5})
    )
    assert run.predict(["one"], max_length=12) == run.predict(["one"])


def test_a_pair_loses_its_stop_on_both_sides_or_on_neither(tmp_path):
    pairs = [("猫 好。", "good cat."), ("猫 好", "good cat."), ("猫 好。", "good cat"), ("。", ".")]
    data = toys.write_csv(tmp_path / "a.csv", pairs, ("source", "target"))
    overrides = {"tokenizer.type": "words", "head.target_tokenizer.type": "words", "head.unfinished": 1.0}
    head = toys.untrained(toys.build(tmp_path, toys.SPECS["translate"], data, overrides)).head
    batches = head.batches([{"source": source, "target": target} for source, target in pairs])
    source, _, targets = batches.collate(np.arange(4))
    assert source.lengths.tolist() == source.mask.sum(1).tolist() == [2, 2, 3, 1]
    spelt = ["".join(head.vocabulary.strings[i] for i in row if i >= 0).strip() for row in targets.tolist()]
    assert spelt == ["good cat", "good cat.", "good cat", "."]
