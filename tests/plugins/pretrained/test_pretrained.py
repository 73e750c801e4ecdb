import shutil
import sys

import pytest
import safetensors.torch
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

import seqfw
import toys
from seqfw import SeqfwError

TEXTS = [
    "",
    "The film was GREAT.",
    "Café cafe\u0301 unable, zzz a1",
    "电影很好 😀 한",
    "a" * 101,
    "it's\u00a0a\tb\x07c",
]


def adopted(folder, checkpoint, recipe, **overrides):
    overrides = {"representation.model": str(checkpoint), **overrides}
    return seqfw.build(recipe, output=folder / "run", overrides=overrides)


def theirs(checkpoint, kind):
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    return tokenizer, getattr(transformers, f"AutoModelFor{kind}").from_pretrained(checkpoint).requires_grad_(False)


@pytest.mark.parametrize("name", ["classify", "tag"], ids=["uncased", "cased"])
def test_wordpiece_gives_the_checkpoints_ids_and_offsets(tmp_path, checkpoints, name):
    run = toys.load(adopted(tmp_path, checkpoints / name, f"{name}-pretrained"))
    wordpiece = run.head.stack.representation.tokenizer
    reference = transformers.AutoTokenizer.from_pretrained(checkpoints / name)

    def both(text):
        tokens = wordpiece(run.alphabet(toys.points([text, "a longer batch mate " * 3])))
        expected = reference(text, add_special_tokens=False, return_offsets_mapping=True)
        assert wordpiece.indexes(tokens)[0, : tokens.lengths[0]].tolist() == expected["input_ids"]
        offsets = zip(tokens.starts[0].tolist(), tokens.ends[0].tolist(), strict=True)
        assert list(offsets)[: tokens.lengths[0]] == expected["offset_mapping"]

    for text in TEXTS:
        both(text)
    settings(max_examples=60)(given(st.text("abzÉé1 ,.电龘～😀\ue000\t\u0301한İ", max_size=12))(both))()


def test_a_classifiers_own_head_is_taken_and_needs_no_checkpoint_afterwards(tmp_path, checkpoints):
    copy = shutil.copytree(checkpoints / "classify", tmp_path / "copy")
    run = adopted(tmp_path, copy, "classify-pretrained")
    shutil.rmtree(copy)
    tokenizer, model = theirs(checkpoints / "classify", "SequenceClassification")
    expected = model(**tokenizer(TEXTS, padding=True, return_tensors="pt", return_token_type_ids=False))
    answers = toys.load(run).predict(TEXTS)
    assert list(answers[0]["scores"]) == ["no", "yes", "maybe"]
    scores = torch.tensor([list(answer["scores"].values()) for answer in answers])
    torch.testing.assert_close(scores, expected.logits.softmax(1), atol=1e-4, rtol=0)


def test_a_checkpoint_of_several_labels_gets_sigmoids(tmp_path, checkpoints):
    tokenizer, model = theirs(checkpoints / "multilabel", "SequenceClassification")
    expected = model(**tokenizer(TEXTS, padding=True, return_tensors="pt")).logits.sigmoid()
    answers = toys.load(adopted(tmp_path, checkpoints / "multilabel", "multilabel-pretrained")).predict(TEXTS)
    torch.testing.assert_close(torch.tensor([list(a["scores"].values()) for a in answers]), expected, atol=1e-4, rtol=0)
    assert [len(answer["labels"]) for answer in answers] == (expected > 0.5).sum(1).tolist()


@pytest.mark.slow
def test_a_reranker_gives_one_number_for_a_pair_and_cuts_it_as_transformers_does(tmp_path, checkpoints):
    tokenizer, model = theirs(checkpoints / "regress", "SequenceClassification")
    sizes = [(1, 3), (30, 5), (22, 23), (23, 23), (60, 4), (4, 60), (30, 40), (40, 30), (0, 2)]
    pairs = [(" ".join(("ann", "saw", "bob") * 20).rsplit(" ", 60 - a)[0] * (a > 0), "film " * b) for a, b in sizes]
    encoded = tokenizer(
        *map(list, zip(*pairs, strict=True)), padding=True, truncation=True, max_length=48, return_tensors="pt"
    )
    file = seqfw.export(adopted(tmp_path, checkpoints / "regress", "regress-pretrained"), tmp_path / "rerank.onnx")
    answers = toys.load(file).predict(pairs)
    assert [answer["value"] for answer in answers] == pytest.approx(model(**encoded).logits[:, 0].tolist(), abs=1e-4)
    assert ["truncated" in answer for answer in answers] == [a + b > 45 for a, b in sizes]


@pytest.mark.parametrize("name", ["multilabel", "regress"])
def test_such_a_checkpoint_is_never_given_a_softmax(tmp_path, checkpoints, name):
    with pytest.raises(SeqfwError, match=f"Use the recipe {name}-pretrained"):
        adopted(tmp_path, checkpoints / name, "classify-pretrained")


@pytest.mark.parametrize("lost", ["classifier.weight", "bert.encoder.layer.1.output.dense.bias"])
def test_a_missing_weight_is_refused(tmp_path, checkpoints, lost):
    file = shutil.copytree(checkpoints / "tag", tmp_path / "copy") / "model.safetensors"
    weights = safetensors.torch.load(file.read_bytes())
    del weights[lost]
    safetensors.torch.save_file(weights, file, {"format": "pt"})
    with pytest.raises(SeqfwError, match=f"lacks .*{lost.removeprefix('bert.')}"):
        adopted(tmp_path, file.parent, "tag-pretrained")


def test_a_taggers_own_head_tags_each_word_by_its_first_piece(tmp_path, checkpoints):
    text = "Ann Lee saw unable Paris, France"
    [answer] = toys.load(adopted(tmp_path, checkpoints / "tag", "tag-pretrained")).predict([text])
    tokenizer, model = theirs(checkpoints / "tag", "TokenClassification")
    encoded = tokenizer(text, return_tensors="pt")
    chances = model(**encoded).logits[0].softmax(1)
    for token in answer["tokens"]:
        score, tag = chances[encoded.char_to_token(token["start"])].max(0)
        assert (token["tag"], token["score"]) == (
            model.config.id2label[int(tag)],
            pytest.approx(float(score), abs=1e-4),
        )
    assert len(answer["tokens"]) == 7


def test_one_file_answers_as_the_checkpoint_does_and_covers_a_long_passage(tmp_path, checkpoints):
    run = adopted(tmp_path, checkpoints / "qa", "qa")
    file = toys.load(seqfw.export(run, tmp_path / "qa.onnx"))
    row = {"question": "Who saw Paris?", "context": "Ann Lee and Bob saw 加州, Paris and France."}
    tokenizer, model = theirs(checkpoints / "qa", "QuestionAnswering")
    encoded = tokenizer(*row.values(), return_tensors="pt")
    outputs, inside = model(**encoded), [i for i, side in enumerate(encoded.sequence_ids()) if side == 1]
    spans = [(a, b) for a in inside for b in inside if a <= b]
    first, last = max(spans, key=lambda span: outputs.start_logits[0, span[0]] + outputs.end_logits[0, span[1]])
    [answer] = file.predict([row])
    assert (answer["start"], answer["end"]) == (encoded.token_to_chars(first).start, encoded.token_to_chars(last).end)
    rows = [row | {"context": "the dull plot, " * 40 + row["context"]}, row | {"context": ""}]
    toys.assert_same_answers(file.predict(rows), toys.load(run).predict(rows))


@pytest.mark.parametrize("frozen", [True, False])
def test_it_is_frozen_or_fine_tuned(tmp_path, checkpoints, frozen):
    overrides = {"representation.model": str(checkpoints / "plain"), "representation.frozen": frozen, "train.epochs": 1}
    run = toys.train(tmp_path, "classify-pretrained", toys.reviews(20), overrides)
    before = transformers.AutoModel.from_pretrained(checkpoints / "plain").encoder.layer[0].output.dense.weight
    assert toys.load(run).head.stack.representation.encoder.layers[0].feed_forward.down.weight.equal(before) == frozen


def test_refusals(tmp_path, checkpoints, monkeypatch):
    transformers.GPT2Config().save_pretrained(tmp_path / "gpt")
    pickled = shutil.copytree(checkpoints / "tag", tmp_path / "pickled")
    (pickled / "model.safetensors").rename(pickled / "pytorch_model.bin")
    cases = {tmp_path / "gpt": "is no encoder", pickled: "safetensors", checkpoints / "plain": "--train"}
    for checkpoint, message in cases.items():
        with pytest.raises(SeqfwError, match=message):
            adopted(tmp_path, checkpoint, "tag-pretrained")
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(SeqfwError, match=r"pip install '\.\[pretrained\]'"):
        adopted(tmp_path, checkpoints / "tag", "tag-pretrained")


@pytest.mark.parametrize("relative", [True, False])
def test_a_checkpoints_folder_is_described_by_its_name_alone(tmp_path, checkpoints, monkeypatch, relative):
    monkeypatch.chdir(checkpoints.parent)
    run = adopted(tmp_path, f"{checkpoints.name}/qa" if relative else checkpoints / "qa", "qa-pretrained")
    monkeypatch.chdir(tmp_path)
    spec = toys.load(run).description.spec
    assert spec["representation"]["model"] == "qa" and checkpoints.name not in str(spec)
