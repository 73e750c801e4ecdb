"""Each family against transformers, and the ways in which a checkpoint can be stored or be wrong."""

import json
import shutil

import pytest
import torch
import transformers

import families
from families import FAMILIES, edit, edit_weights
from seqfw import SeqfwError
from seqfw.plugin import Registry
from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint
from seqfw_plugins.pretrained.checkpoint.repository import open_repository

TEXTS = ["Ann Lee didn't see the CAFÉ  in 加州 😀", " a <mask> [MASK] <pad> b", "unable </s> [SEP]"]


def opened(folder):
    return Checkpoint(open_repository(str(folder)), Registry())


def encoder_of(folder):
    checkpoint = opened(folder)
    encoder = checkpoint.architecture(checkpoint.options, checkpoint.head).eval().requires_grad_(False)
    checkpoint.load(encoder)
    return encoder


def assert_same_logits(folder, head):
    """Our batch has padding inside it. The ids hold the padding token, and pass MPNet's farthest bucket."""
    ids = torch.randint(40, (1, 150), generator=torch.Generator().manual_seed(0))
    loader = getattr(transformers, f"AutoModelFor{head}" if head else "AutoModel")
    model = loader.from_pretrained(folder, dtype=torch.float32).requires_grad_(False)
    segments = (torch.arange(150) > 70).long()[None]
    outputs = model(ids, **{"token_type_ids": segments} if model.config.model_type == "bert" else {})
    expected = torch.stack(outputs[:2], 2) if head == "QuestionAnswering" else outputs[0]

    mask = torch.ones(1, 160, dtype=torch.bool)
    mask[0, 20:27] = mask[0, -3:] = False
    spread = [torch.zeros(1, 160, dtype=torch.int64).masked_scatter(mask, values) for values in (ids, segments)]
    encoder = encoder_of(folder)
    states = encoder(spread[0], mask, spread[1])
    actual = encoder.pool(states, mask) if head == "SequenceClassification" else states[mask][None]
    if head:
        output = opened(folder).output()
        actual = actual @ output.weight.T + output.bias
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("head", [None, "SequenceClassification", "TokenClassification", "QuestionAnswering"])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_computes_what_transformers_does(tmp_path, family, head):
    assert_same_logits(families.make(tmp_path, family, head), head)


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        *(("bert", {"hidden_act": name}) for name in ("gelu_new", "gelu_fast", "relu", "swish")),
        ("bert", {"layer_norm_eps": 0.1}),
        ("distilbert", {"sinusoidal_pos_embds": True, "activation": "relu"}),
        ("roberta", {"pad_token_id": 3}),
        ("modernbert", {"classifier_pooling": "mean", "classifier_activation": "silu", "classifier_bias": True}),
        ("modernbert", {"norm_bias": True, "attention_bias": True, "mlp_bias": True, "local_rope_theta": 50.0}),
    ],
)
def test_settings_are_followed(tmp_path, family, settings):
    assert_same_logits(families.make(tmp_path, family, "SequenceClassification", **settings), "SequenceClassification")


def test_modernberts_older_config_is_followed(tmp_path):
    file = families.make(tmp_path, "modernbert") / "config.json"
    config = {k: v for k, v in json.loads(file.read_bytes()).items() if k not in ("layer_types", "rope_parameters")}
    older = {"global_attn_every_n_layers": 2, "global_rope_theta": 30.0, "local_rope_theta": 5.0}
    file.write_text(json.dumps(config | older))
    assert_same_logits(tmp_path, None)


@pytest.mark.parametrize("form", ["old names", "float16", "bfloat16", "shards", "masked language model"])
def test_weights_are_read_in_each_form(tmp_path, form):
    head = None if form == "masked language model" else "TokenClassification"
    families.make(tmp_path, "bert", head or "MaskedLM")
    if form == "old names":
        renamed = lambda name: name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")  # noqa: E731
        edit_weights(tmp_path, lambda weights: {renamed(name): weight for name, weight in weights.items()})
    elif form.endswith("16"):
        edit_weights(tmp_path, lambda weights: {name: w.to(getattr(torch, form)) for name, w in weights.items()})
    elif form == "shards":
        model = transformers.AutoModelForTokenClassification.from_pretrained(tmp_path)
        (tmp_path / "model.safetensors").unlink()
        model.save_pretrained(tmp_path, max_shard_size="10KB")
        assert len(list(tmp_path.glob("*.safetensors"))) > 2
    assert_same_logits(tmp_path, head)


@pytest.mark.parametrize(
    ("family", "changes", "message"),
    [
        ("bert", {"model_type": "electra"}, "electra model, and seqfw supports bart, bert, distilbert, .*plugin"),
        ("bert", {"model_type": "gpt2"}, "gpt2 model that was not made to generate text"),
        ("bert", {"auto_map": {"AutoModel": "code.Model"}}, "needs remote code"),
        ("bert", {"position_embedding_type": "relative_key"}, "position_embedding_type='relative_key'"),
        ("bert", {"hidden_act": "mish"}, "hidden_act='mish'"),
        ("bert", {"pruned_heads": {"0": [1]}}, "pruned_heads"),
        ("bert", {"quantization_config": {"bits": 4}}, "quantization_config"),
        ("bert", {"num_attention_heads": 3}, "3 heads"),
        ("bert", {"num_hidden_layers": 3}, r"lacks the weights encoder\.layer\.2\..* and 13 more"),
        ("bert", {"intermediate_size": 25}, r"has the shape \[24, 16\], and the config calls for \[25, 16\]"),
        ("roberta", {"is_decoder": True}, "is_decoder=True"),
        ("roberta", {"architectures": ["RobertaForSequenceClassification"]}, r"lacks the weights classifier\.dense"),
        ("mpnet", {"relative_attention_num_buckets": 64}, "relative_attention_num_buckets=64"),
        ("modernbert", {"rope_parameters": {"full_attention": {"rope_type": "yarn", "rope_theta": 1}}}, "yarn"),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(tmp_path, family, changes, message):
    edit(families.make(tmp_path, family) / "config.json", **changes)
    with pytest.raises(SeqfwError, match=message):
        encoder_of(tmp_path)


@pytest.mark.parametrize("file", ["model.safetensors", "config.json", "tokenizer.json"])
def test_a_file_that_is_cut_short_is_named(tmp_path, file):
    path = families.make(tmp_path, "bert") / file
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(SeqfwError, match=f"{file} of .* is cut short or damaged.*download it again"):
        encoder_of(tmp_path), opened(tmp_path).tokenizer


def test_a_missing_output_layer_is_refused(tmp_path):
    families.make(tmp_path, "bert", "TokenClassification")
    edit_weights(tmp_path, lambda weights: {name: w for name, w in weights.items() if name != "classifier.bias"})
    with pytest.raises(SeqfwError, match=r"lacks the weights classifier\.bias"):
        opened(tmp_path).output()


def assert_same_ids(folder):
    ours, theirs = opened(folder).tokenizer, transformers.AutoTokenizer.from_pretrained(folder)
    for text in TEXTS:
        assert ours.encode(text).ids == theirs(text)["input_ids"]
        pair, expected = ours.encode(text, TEXTS[0]), theirs(text, TEXTS[0], return_token_type_ids=True)
        assert pair.ids == expected["input_ids"]
        assert pair.type_ids == expected["token_type_ids"] or opened(folder).family != "bert"


@pytest.mark.parametrize("family", ["bert", "distilbert", "mpnet", "roberta"])
def test_a_tokenizer_is_made_from_vocabulary_files(tmp_path, family):
    families.make(tmp_path, family)
    opened(tmp_path).tokenizer.model.save(str(tmp_path))
    (tmp_path / "tokenizer.json").unlink()
    assert_same_ids(tmp_path)
    edit(tmp_path / "tokenizer_config.json", do_lower_case=False, add_prefix_space=True)
    assert_same_ids(tmp_path)


def test_a_tokenizer_is_made_from_a_sentencepiece_model(tmp_path):
    import sentencepiece

    families.make(tmp_path, "xlm-roberta")
    (tmp_path / "tokenizer.json").unlink()
    sizes = {"vocab_size": 60, "hard_vocab_limit": False, "minloglevel": 2}
    with (tmp_path / "sentencepiece.bpe.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(families.TEXT), model_writer=file, **sizes)
    assert_same_ids(tmp_path)


def test_settings_and_tokens_beside_the_tokenizer_are_followed(tmp_path):
    size = len(families.tokenizer("bert"))
    families.make(tmp_path, "bert", vocab_size=size + 1)
    edit(tmp_path / "tokenizer_config.json", do_lower_case=False)
    edit(tmp_path / "added_tokens.json", didn=size)
    assert size in opened(tmp_path).tokenizer.encode(TEXTS[0]).ids
    assert_same_ids(tmp_path)


def test_a_tokenizer_that_does_not_fit_is_refused(tmp_path):
    families.make(tmp_path / "bert", "bert")
    shutil.copy(families.make(tmp_path / "roberta", "roberta") / "tokenizer.json", tmp_path / "bert")
    with pytest.raises(SeqfwError, match=r"has ids up to \d+, and its model has vectors for only"):
        _ = opened(tmp_path / "bert").tokenizer
    (tmp_path / "bert/tokenizer.json").unlink()
    with pytest.raises(SeqfwError, match=r"needs tokenizer\.json or vocab\.txt"):
        _ = opened(tmp_path / "bert").tokenizer
    edit(tmp_path / "bert/tokenizer_config.json", tokenizer_class="BertJapaneseTokenizer")
    with pytest.raises(SeqfwError, match="BertJapaneseTokenizer"):
        _ = opened(tmp_path / "bert").tokenizer
