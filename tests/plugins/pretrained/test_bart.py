"""BART and Marian, against transformers."""

import os
import random
import shutil

import pytest
import safetensors.torch
import torch
import transformers
from sentencepiece import sentencepiece_model_pb2

import families
import seqfw
import toys
import translators
from seqfw import SeqfwError
from seqfw.exporting import check_compression
from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint
from seqfw_plugins.pretrained.checkpoint.repository import open_repository

pytestmark = pytest.mark.filterwarnings("ignore:.*sacremoses")

SOURCES = ["The film was great.", "电影很好差巴黎", "Où est le café 😀 ｶﾞ１", ">>deu<< Ann Lee and Bob saw 10000 metres"]
SUMMARISER = {"num_beams": 4, "length_penalty": 2.0, "early_stopping": True, "no_repeat_ngram_size": 3}
SUMMARISER |= {"min_length": 5, "max_length": 14, "forced_bos_token_id": 0}
TRANSLATOR = {"num_beams": 3, "bad_words_ids": [[2]], "renormalize_logits": True, "max_length": 12}


def written(checkpoint, sources):
    cutter = transformers.AutoTokenizer.from_pretrained(checkpoint)
    batch = cutter(sources, return_tensors="pt", padding=True, truncation=True, max_length=200)
    made = transformers.AutoModelForSeq2SeqLM.from_pretrained(checkpoint).generate(**batch)
    return cutter.batch_decode(made, skip_special_tokens=True)


def texts(model, sources):
    return [answer["text"] for answer in model.predict(sources)]


@pytest.fixture(scope="module")
def imported(once):
    """A checkpoint with a generation config like the real ones', and its run."""

    def imported(family):
        def make(folder):
            checkpoint = translators.make(folder / "checkpoint", family)
            families.edit(checkpoint / "generation_config.json", **SUMMARISER if family == "bart" else TRANSLATOR)
            seqfw.import_model(checkpoint, folder / "run")

        folder = once(f"{family}-with-beams", make)
        return folder / "checkpoint", toys.load(folder / "run")

    return imported


@pytest.mark.parametrize("family", ["bart", "marian"])
def test_its_beams_write_what_transformers_does(imported, family):
    checkpoint, model = imported(family)
    assert texts(model, SOURCES) == written(checkpoint, SOURCES)
    assert len(set(texts(model, SOURCES))) > 1


def test_a_summariser_reads_a_text_whole_and_says_where_it_cannot(imported):
    checkpoint, model = imported("bart")
    articles = ["The film was great. Who saw Paris? Ann Lee did.", "The river rose near the old mill. " * 40]
    assert texts(model, articles) == written(checkpoint, articles)
    assert model.predict(articles)[1]["truncated"]
    assert model.head.prompt(toys.points(articles), torch.tensor([0]))[2].tolist() == [False, True]


@pytest.mark.parametrize("code", ["", ">>deu<< ", ">>cmn_Hans<<\n"])
def test_a_translator_reads_each_sentence_after_the_texts_code(imported, code):
    checkpoint, model = imported("marian")
    sentences = ["The film was great.", "Who saw Paris?"]
    expected = "\n".join(written(checkpoint, [code + sentence for sentence in sentences]))
    assert texts(model, [code + "\n".join(sentences), code]) == [expected, ""]


def test_marians_ids_are_those_of_transformers(imported):
    checkpoint, model = imported("marian")
    cutter, chance = transformers.AutoTokenizer.from_pretrained(checkpoint), random.Random(0)
    parts = [
        *" \t\n\r\u3000\u200b\ufeff▁0001eêß¨ﬁ\u0301\u0302\u0323ｶﾞ한\u1112\u1161\u11ab巴黎美丽电影😀\u200d㍿Å<>",
        "\0a",
    ]
    parts += ["film", " the", "000", ">>deu<<", ">>xx<<", ">>", "<<"]
    samples = ["".join(chance.choices(parts, k=chance.randrange(12))) for _ in range(1500)]
    samples += ["".join(chr(chance.randrange(1, 0xD800)) for _ in range(9)) for _ in range(300)]
    generator = model.head.generator
    for tokenizer, side in ((generator.tokenizer, "text"), (generator.target_tokenizer, "text_target")):
        pieces = tokenizer(toys.points(samples))
        for sample, ids, length in zip(samples, tokenizer.indexes(pieces).tolist(), pieces.lengths, strict=True):
            assert ids[:length] == cutter(**{side: sample})["input_ids"][:-1], ascii(sample)


def test_an_old_marian_with_two_vocabularies_and_a_pickle(tmp_path):
    checkpoint = translators.make(tmp_path / "marian", "marian", separate=True)
    torch.save(safetensors.torch.load_file(checkpoint / "model.safetensors"), checkpoint / "pytorch_model.bin")
    for file in ("model.safetensors", "generation_config.json"):
        (checkpoint / file).unlink()
    old = {"add_bias_logits": False, "normalize_embedding": False, "static_position_embeddings": True}
    families.edit(checkpoint / "config.json", **old, **TRANSLATOR | {"num_beams": 1})
    assert "answers agree" in toys.command("import", checkpoint, "-o", tmp_path / "run").stdout
    assert texts(toys.load(tmp_path / "run"), SOURCES) == written(checkpoint, SOURCES)


def test_int8_is_judged_on_tokens_that_are_not_forced(imported, tmp_path):
    other = translators.make(tmp_path / "other", "bart", noise=1.0)
    families.edit(other / "generation_config.json", **SUMMARISER)
    run, wrong = imported("bart")[1], toys.load(seqfw.import_model(other, tmp_path / "run"))
    with pytest.raises(SeqfwError, match="agree with the full file's by only"):
        check_compression(run, run, wrong, [])


def test_int8_is_judged_past_an_opening_that_every_text_has(imported):
    class Thinker:
        def __init__(self, thought):
            self.thought = thought

        def answer(self, rows, settings):
            words = ["<think>", "Okay", self.thought][: settings["max_length"].item()]
            return [{"text": " ".join(words), "score": -1.0 if self.thought in words else -0.001} for _ in rows]

    run, full = imported("bart")[1], Thinker("yes")
    assert check_compression(run, full, full, []) == {"agreement with the full file": 1}
    with pytest.raises(SeqfwError, match="agree with the full file's by only"):
        check_compression(run, full, Thinker("no"), [])


def test_a_pickle_runs_no_code(imported, tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    checkpoint = shutil.copytree(imported("marian")[0], tmp_path / "marian")
    (checkpoint / "model.safetensors").unlink()
    torch.save({"model.shared.weight": Maker()}, checkpoint / "pytorch_model.bin")
    with pytest.raises(SeqfwError, match="no pickle of tensors alone"):
        seqfw.import_model(checkpoint, tmp_path / "run")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(("key", "value"), [("model_type", 2), ("byte_fallback", True)])
def test_another_kind_of_sentencepiece_is_refused_by_name(imported, tmp_path, key, value):
    checkpoint = shutil.copytree(imported("marian")[0], tmp_path / "marian")
    model = sentencepiece_model_pb2.ModelProto.FromString((checkpoint / "source.spm").read_bytes())
    setattr(model.trainer_spec, key, value)
    (checkpoint / "source.spm").write_bytes(model.SerializeToString())
    (checkpoint / "model.safetensors").unlink()
    with pytest.raises(SeqfwError, match=f"a sentencepiece model with {key}"):
        seqfw.import_model(checkpoint, tmp_path / "run")


def test_a_t5_may_have_only_its_sentencepiece_model(tmp_path):
    families.make_generator(tmp_path, "t5", vocab_size=200)
    for file in ("tokenizer.json", "tokenizer_config.json"):
        (tmp_path / file).unlink()
    translators.learn_pieces(tmp_path / "spiece.model", families.TEXT, pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    ours = Checkpoint(open_repository(str(tmp_path)), toys.registry()).tokenizer
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path)
    for text in (*SOURCES, "the <extra_id_1> was"):
        assert ours.encode(text).ids == theirs(text)["input_ids"]


def test_a_classifier_of_pairs_gives_the_scores_of_transformers(tmp_path):
    labels = dict(enumerate(["contradiction", "neutral", "entailment"]))
    checkpoint = translators.make(tmp_path / "bart", "bart", head="SequenceClassification", id2label=labels)
    rows = [{"text": first, "text_pair": second} for first, second in zip(SOURCES, reversed(SOURCES), strict=True)]
    answers = toys.load(seqfw.import_model(checkpoint, tmp_path / "run")).predict(rows)
    pipeline = transformers.pipeline("text-classification", str(checkpoint), device="cpu", top_k=None)
    for answer, theirs in zip(answers, pipeline(rows), strict=True):
        assert answer["scores"] == pytest.approx({item["label"]: item["score"] for item in theirs}, abs=1e-4)


@pytest.mark.parametrize("family", ["bart", "marian"])
def test_fine_tuning_leaves_the_old_tasks_lengths_behind(tmp_path, family):
    """Only Marian's target.spm can spell these targets."""
    checkpoint = translators.make(tmp_path / "checkpoint", family, noise=0, init_std=0.3, dropout=0)
    forced = {"forced_bos_token_id": 0} if family == "bart" else {}
    families.edit(checkpoint / "generation_config.json", min_length=30, num_beams=4, **forced)
    pairs = [("great film", "巴黎"), ("dull plot", "Der war")]
    data = toys.write_csv(tmp_path / "a.csv", pairs * 30, ("source", "target"))
    overrides = {"representation.model": str(checkpoint), "train.learning_rate": 0.03}
    model = toys.load(toys.train(tmp_path, "translate-pretrained", data, overrides))
    assert texts(model, [source for source, _ in pairs]) == [target for _, target in pairs]
