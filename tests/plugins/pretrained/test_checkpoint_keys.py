"""Each key of a checkpoint is followed, harmless, or refused by name."""

import json

import pytest
import torch
import transformers
from sentence_transformers import CrossEncoder, SentenceTransformer

import families
import seqfw
import toys
from seqfw import SeqfwError
from seqfw.verification.sentences import ordinary_rows
from seqfw_plugins.pretrained.architectures.bert import Bert
from seqfw_plugins.pretrained.checkpoint import sentence_vector
from seqfw_plugins.pretrained.generator.cleanup import CleanSpelling

pytestmark = pytest.mark.long

PROMPTS = ["The film was", "Ann Lee and Bob saw the dull plot in France"]
PAIRS = [("who saw Paris?", "Ann saw Paris"), ("the film", "a dull plot, " * 90)]


def imported(checkpoint, **options):
    return toys.load(seqfw.import_model(checkpoint, checkpoint.parent / "run", overwrite=True, **options))


def texts(model, **settings):
    return [answer["text"] for answer in model.predict(PROMPTS, **settings)]


def written(checkpoint):
    pipeline = transformers.pipeline("text-generation", str(checkpoint), device="cpu")
    options = {"return_full_text": False, "do_sample": False, "clean_up_tokenization_spaces": False}
    return [pipeline(prompt, **options)[0]["generated_text"] for prompt in PROMPTS]


def reranker(folder, labels=1, **options):
    plain = families.make(folder / "plain", "bert", "SequenceClassification", id2label=dict(enumerate("abc"[:labels])))
    CrossEncoder(str(plain), device="cpu", **options).save_pretrained(str(folder / "saved"), create_model_card=False)
    return folder / "saved"


@pytest.mark.parametrize(
    ("file", "key", "value"),
    [
        ("config.json", "sliding_window", 4),
        ("config.json", "add_cross_attention", True),
        ("tokenizer_config.json", "truncation_side", "left"),
        ("tokenizer_config.json", "word_tokenizer_type", "mecab"),
        ("sentence_bert_config.json", "tokenizer_args", {"model_max_length": 8}),
        ("sentence_bert_config.json", "processing_kwargs", {"text": {"max_length": 8}}),
        ("sentence_bert_config.json", "modality_config", {"text": {"method_output_name": "pooler_output"}}),
        ("config_sentence_transformers.json", "query_prefix", "[Q] "),
        ("1_Pooling/config.json", "pooling_mode_median_tokens", True),
        ("2_Dense/config.json", "scale", 2),
    ],
)
def test_an_encoders_key_is_refused_by_name(tmp_path, file, key, value):
    checkpoint = families.add_modules(families.make(tmp_path / "st", "bert"), "Dense")
    families.edit(checkpoint / file, **{key: value})
    with pytest.raises(SeqfwError, match=f"has {key}.*does not implement.*ignore_keys"):
        imported(checkpoint)


def test_a_key_can_be_done_without(tmp_path):
    checkpoint = families.make(tmp_path / "bert", "bert", "SequenceClassification", my_experiment=7)
    assert imported(checkpoint, overrides={"representation.ignore_keys": ["my_experiment"]}).description.labels


@pytest.mark.parametrize("family", [*families.FAMILIES, *families.GENERATORS, "bart", "marian"])
def test_every_key_that_transformers_knows_is_known(tmp_path, family):
    from seqfw.plugin import Registry
    from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint
    from seqfw_plugins.pretrained.checkpoint.repository import open_repository

    (tmp_path / "config.json").write_text(transformers.AutoConfig.for_model(family).to_json_string(use_diff=False))
    assert Checkpoint(open_repository(str(tmp_path)), Registry([])).family == family


@pytest.mark.parametrize("setting", [{"encoder_repetition_penalty": 1.5}, {"sequence_bias": [[[5], 2.0]]}])
def test_a_generators_key_is_refused_by_name(tmp_path, setting):
    checkpoint, [key] = families.make_generator(tmp_path / "gpt2", "gpt2"), setting
    plain = texts(imported(checkpoint))
    families.edit(checkpoint / "generation_config.json", **setting)
    with pytest.raises(SeqfwError, match=f"generation config.* has {key}="):
        imported(checkpoint)
    assert texts(imported(checkpoint, overrides={"representation.ignore_keys": [key]})) == plain


@pytest.mark.parametrize("file", ["generation_config.json", "config.json"])
def test_a_generators_penalty_is_followed(tmp_path, file):
    checkpoint = families.make_generator(tmp_path / "gpt2", "gpt2")
    plain = texts(imported(checkpoint), max_length=15)
    (checkpoint / "generation_config.json").rename(tmp_path / "aside.json")
    families.edit(checkpoint / file, repetition_penalty=3.0, eos_token_id=2, max_new_tokens=15)
    assert texts(imported(checkpoint)) == written(checkpoint) != plain
    assert texts(imported(checkpoint, overrides={"head.search.repetition_penalty": 1.0})) == plain
    with pytest.raises(SeqfwError, match=r"has repetition_penalty, which this spec does not follow"):
        seqfw.build("lm-pretrained", output=tmp_path / "built", overrides={"representation.model": str(checkpoint)})


def test_spaces_are_cleaned_up_as_transformers_does():
    pieces = ["", " ", ".", " ,", " do", " n", "'", "t", " 's", "ve", "?", " x"]
    spelling, tokenizer = CleanSpelling(pieces, opens_with_space=True), families.tokenizer("xlm-roberta")
    rows = torch.randint(len(pieces), (2000, 7), generator=torch.Generator().manual_seed(0))
    for row, units in zip(rows.tolist(), spelling(rows, rows >= 0, True).tolist(), strict=True):
        expected = tokenizer.clean_up_tokenization("".join(pieces[index] for index in row).removeprefix(" "))
        assert "".join(spelling.strings[unit] for unit in units) == expected


def test_a_file_cleans_up_spaces(tmp_path):
    checkpoint = families.make_generator(tmp_path / "t5", "t5")
    families.edit(checkpoint / "tokenizer_config.json", clean_up_tokenization_spaces=True)
    run = imported(checkpoint)
    assert isinstance(run.head.spelling, CleanSpelling)
    assert texts(toys.load(seqfw.export(tmp_path / "run")), max_length=8) == texts(run, max_length=8)


def test_a_checkpoint_that_samples_gives_its_defaults(tmp_path):
    checkpoint = families.make_generator(tmp_path / "t5", "t5")
    families.edit(checkpoint / "generation_config.json", do_sample=True, temperature=0.5, top_p=0.9, max_length=31)
    expected = {"temperature": 0.5, "top_p": 0.9, "top_k": 50, "max_length": 30}
    assert expected.items() <= imported(checkpoint).description.settings.items()
    assert imported(checkpoint, overrides={"head.search": "beam"}).description.settings == {"max_length": 30}


@pytest.mark.parametrize(
    ("family", "usual", "kept"),
    [
        ("gpt2", "transformer.wte.weight", "lm_head.weight"),
        ("t5", "shared.weight", "decoder.embed_tokens.weight"),
        ("t5", "shared.weight", "lm_head.weight"),
    ],
)
def test_tied_weights_may_be_stored_under_any_of_their_names(tmp_path, family, usual, kept):
    checkpoint = families.make_generator(tmp_path / family, family)
    expected = texts(imported(checkpoint), max_length=8)
    families.edit_weights(
        checkpoint, lambda weights: {kept if name == usual else name: w for name, w in weights.items()}
    )
    assert texts(imported(checkpoint), max_length=8) == expected


def test_a_chat_template_may_mark_what_is_generated(tmp_path):
    checkpoint = families.make_generator(tmp_path / "llama", "llama")
    expected = texts(imported(checkpoint), max_length=8)
    marked = families.CHAT.replace(
        "{{ '<s>assistant\\n' }}", "{% generation %}{{ '<s>assistant\\n' }}{% endgeneration %}"
    )
    assert marked != families.CHAT
    (checkpoint / "chat_template.jinja").write_text(marked)
    assert texts(imported(checkpoint), max_length=8) == expected


@pytest.mark.parametrize("options", [{}, {"max_length": 20}, {"labels": 3}])
def test_a_cross_encoder_gives_the_scores_of_sentence_transformers(tmp_path, options):
    checkpoint = reranker(tmp_path, **options)
    answers = imported(checkpoint).predict([{"text": first, "text_pair": second} for first, second in PAIRS])
    expected = CrossEncoder(str(checkpoint), device="cpu").predict(PAIRS, apply_softmax="labels" in options)
    for answer, theirs in zip(answers, expected.tolist(), strict=True):
        ours = [answer["scores"][label] for label in "abc"] if "labels" in options else answer["value"]
        assert ours == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize(
    "setting",
    [{"activation_fn": "torch.nn.modules.activation.Tanh"}, {"default_prompt_name": "a", "prompts": {"a": "who "}}],
)
def test_what_else_a_cross_encoder_does_is_refused_by_name(tmp_path, setting):
    checkpoint = reranker(tmp_path)
    families.edit(checkpoint / "config_sentence_transformers.json", **setting)
    with pytest.raises(SeqfwError, match=f"has {next(iter(setting))}="):
        imported(checkpoint)


def test_a_setfit_head_is_refused_unless_the_encoder_is_asked_for(tmp_path):
    checkpoint = families.add_modules(families.make(tmp_path / "st", "bert"))
    (checkpoint / "model_head.pkl").write_bytes(b"never read")
    with pytest.raises(SeqfwError, match=r"SetFit classifier \(model_head\.pkl\).*pickle"):
        imported(checkpoint)
    assert imported(checkpoint, recipe="embed").description.head == "embed"


def test_the_pooling_is_compared_with_that_of_sentence_transformers(tmp_path, monkeypatch):
    old = families.add_modules(families.make(tmp_path / "old", "bert"), "Dense", "Normalize")
    SentenceTransformer(str(old), device="cpu").save_pretrained(str(tmp_path / "new"), create_model_card=False)
    assert "through sentence-transformers" in toys.command("import", tmp_path / "new", "-o", tmp_path / "run").stdout
    monkeypatch.setattr(sentence_vector, "pool", lambda mode, states, mask, skipped: states[:, 0])
    with pytest.raises(SeqfwError, match="answers differently"):
        imported(tmp_path / "new")


@pytest.mark.parametrize("head", ["SequenceClassification", "TokenClassification"])
def test_the_last_positions_are_compared(tmp_path, monkeypatch, head):
    checkpoint = families.make(tmp_path / "bert", "bert", head, max_position_embeddings=700)
    monkeypatch.setattr(Bert, "position_ids", lambda self, ids, mask: (mask.long().cumsum(1) - 1).clamp(max=600))
    with pytest.raises(SeqfwError, match="answers differently"):
        imported(checkpoint)


def test_with_no_data_a_pair_is_a_question_and_a_passage_that_answers_it():
    rows = ordinary_rows(["question", "context"])
    assert len({json.dumps(row) for row in rows}) == 100
    assert all("Siemens" in row["context"] for row in rows if "Maria" in row["question"])


def test_dev_data_scores_an_imported_int8_file(tmp_path, monkeypatch):
    checkpoint, exports = families.make(tmp_path / "bert", "bert", "SequenceClassification"), []
    dev = toys.write_csv(tmp_path / "dev.csv", [("the film", "yes")], ("text", "label"))
    assert "Add --int8" in toys.command("import", checkpoint, "-o", tmp_path / "a.onnx", "--dev", dev).stderr
    monkeypatch.setattr(seqfw, "export", lambda run, file, **options: (exports.append(options), file.touch()))
    assert toys.command("import", checkpoint, "-o", tmp_path / "a.onnx", "--int8", "--dev", dev).exit_code == 0
    assert exports[0]["dev"] == (dev,)
