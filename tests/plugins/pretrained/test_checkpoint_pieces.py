"""A checkpoint's markers, its older vocabulary files, and a tagger's words and tags, beside transformers."""

import json

import pytest
import torch
import transformers

import families
import seqfw
import toys
from seqfw import SeqfwError, plugin
from seqfw_plugins.formats.schemes import entities, model_tags
from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint
from seqfw_plugins.pretrained.checkpoint.markers import with_markers
from seqfw_plugins.pretrained.checkpoint.repository import open_repository
from seqfw_plugins.pretrained.tokenizer import HubTokenizer

KINDS = ["bert", "roberta", "xlm-roberta", "modernbert"]


def imported(checkpoint, **settings):
    return toys.load(seqfw.import_model(checkpoint, checkpoint.with_name("run"), overrides=settings))


def cutter(folder):
    checkpoint = Checkpoint(open_repository(str(folder)), plugin.Registry())
    tokenizer = HubTokenizer(plugin.Options(), (), False, lambda: with_markers(checkpoint))

    def ids(text):
        return [*tokenizer.template.before, *tokenizer.indexes(tokenizer(toys.points([text])))[0].tolist()]

    return ids


def add_special(folder, *tokens):
    library = transformers.AutoTokenizer.from_pretrained(folder)
    library.add_special_tokens({"extra_special_tokens": list(tokens)})
    library.save_pretrained(folder)
    return library


@pytest.mark.parametrize("family", KINDS)
def test_markers_give_the_librarys_score_and_control_tokens_stay_text(tmp_path, family):
    folder = families.make(tmp_path / "checkpoint", family, "SequenceClassification", vocab_size=500)
    library = add_special(folder, "<e1>", "</e1>", "[E2]")
    text = "<e1>Ann Lee</e1> saw [E2] Paris"
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    expected = model(**library(text, return_tensors="pt")).logits[0].softmax(0).tolist()
    [answer] = imported(folder).predict([{"text": text}])
    assert [answer["scores"][label] for label in ("no", "yes", "maybe")] == pytest.approx(expected, abs=1e-4)

    control = ["[CLS]", "[SEP]", "[PAD]", "[MASK]"] if family == "bert" else ["<s>", "</s>", "<pad>", "<mask>"]
    assert not set(library.convert_tokens_to_ids(control)) & set(cutter(folder)(" ".join(control))[1:])


def test_a_marker_may_be_a_piece_of_the_vocabulary_or_another_familys_control_token(tmp_path):
    folder = families.make(tmp_path, "bert", vocab_size=500)
    vocabulary = families.tokenizer("bert").get_vocab()
    (folder / "vocab.txt").write_text("\n".join([*sorted(vocabulary, key=vocabulary.get), "[unused1]"]), "utf-8")
    for name in ("tokenizer.json", "tokenizer_config.json"):
        (folder / name).unlink()
    families.edit(folder / "special_tokens_map.json", additional_special_tokens=["[unused1]", "<s>"])
    text = "[unused1] ann <s>"
    assert cutter(folder)(text) == transformers.AutoTokenizer.from_pretrained(folder)(text).input_ids[:-1]


def test_a_chats_turns_stay_text_beside_its_markers(tmp_path):
    folder = families.make_generator(tmp_path, "llama", vocab_size=500)
    library = add_special(folder, "<e1>", "[INST]", "<|user|>")
    (folder / "chat_template.jinja").write_text("[INST]{{ '<|' + messages[0].role + '|>' + messages[0].content }}")
    found = set(cutter(folder)("<e1>[INST]<|user|></s>"))
    assert found & set(library.all_special_ids) == {library.convert_tokens_to_ids("<e1>")}


@pytest.mark.parametrize("settings", [{}, {"add_prefix_space": True}, {"add_bos_token": True}])
def test_gpt2s_vocabulary_and_merges_serve_without_a_tokenizer_json(tmp_path, settings):
    folder = families.make_generator(tmp_path / "checkpoint", "gpt2", vocab_size=500)
    model = json.loads((folder / "tokenizer.json").read_bytes())["model"]
    for name in ("tokenizer.json", "tokenizer_config.json"):
        (folder / name).unlink()
    families.edit(folder / "vocab.json", **model["vocab"] | {"<|endoftext|>": len(model["vocab"])})
    (folder / "merges.txt").write_text("\n".join(["#version: 0.2", *map(" ".join, model["merges"])]), "utf-8")
    if settings:
        families.edit(folder / "tokenizer_config.json", **settings)
    library, ours = transformers.AutoTokenizer.from_pretrained(folder), cutter(folder)
    assert [ours(text) for text in families.TEXT] == library(families.TEXT).input_ids
    assert library.eos_token_id not in ours("a<|endoftext|>")[1:]
    if not settings:
        assert imported(folder).description.head == "lm"


@pytest.mark.parametrize("family", KINDS)
def test_an_imported_tagger_takes_the_checkpoints_own_words(tmp_path, family):
    folder = families.make(tmp_path / "checkpoint", family, "TokenClassification")
    words = {
        "Bob saw Paris.Then  Lee-Ann, in France.": "Bob|saw|Paris|.|Then|Lee|-|Ann|,|in|France|.",
        " saw 影电 café ": "saw|影|电|café",
        "": "",
        " ": "",
    }
    answers = imported(folder).predict([{"text": text} for text in words])
    assert ["|".join(token["text"] for token in answer["tokens"]) for answer in answers] == list(words.values())

    encoded = transformers.AutoTokenizer.from_pretrained(folder)(next(iter(words)), return_tensors="pt")
    with torch.no_grad():
        logits = transformers.AutoModelForTokenClassification.from_pretrained(folder)(**encoded).logits[0]
    scores = [logits[encoded.char_to_token(token["start"])].softmax(0).max().item() for token in answers[0]["tokens"]]
    assert [token["score"] for token in answers[0]["tokens"]] == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("O PER", "O I-PER"),
        ("PER LOC ORG MISC DATE O", "I-PER I-LOC I-ORG I-MISC I-DATE O"),
        ("O PER-B PER-I", "O B-PER I-PER"),
        ("O-B O-I PER_B PER_I X", "O O B-PER I-PER O"),
        ("B-O I-O B-PER I-PER", "O O B-PER I-PER"),
        ("O B_PER I_PER", "O B-PER I-PER"),
        ("O b-per i-per", "O B-per I-per"),
        ("o B-PER MISC", "O B-PER I-MISC"),
        ("[PAD] O U-PER L-PER X [CLS]", "O O U-PER L-PER O O"),
        ("O B I", "O B-ENT I-ENT"),
        ("NOUN VERB X", ""),
        ("N O ^ S Z V A R D P", ""),
        ("B M E S", ""),
    ],
)
def test_a_models_tags_are_read_as_a_files_are(labels, expected):
    assert model_tags(labels.split()) == (expected.split() or None)


def tagger(tmp_path, labels):
    return families.make(tmp_path / "checkpoint", "bert", "TokenClassification", 1, id2label=dict(enumerate(labels)))


@pytest.mark.parametrize("labels", ["O PER", "O PER-B PER-I", "B-O O B-PER I-PER", "O B_PER I_PER L_PER U_PER"])
def test_an_imported_taggers_entities_are_those_of_a_conll_file_with_its_tags(tmp_path, labels):
    folder, text = tagger(tmp_path, labels.split()), "ann lee saw bob and the dull film was great , quite lovely ? " * 4
    [answer] = imported(folder).predict([{"text": text}])
    words = transformers.pipeline("token-classification", folder, ignore_labels=[], device="cpu")(text)
    tags = dict(zip(labels.split(), model_tags(labels.split()), strict=True))
    expected = entities((word["start"], word["end"], tags[word["entity"]]) for word in words)
    assert expected and [(found["start"], found["end"], found["label"]) for found in answer["entities"]] == expected


def test_unnamed_tags_are_named_by_a_setting(tmp_path):
    folder = tagger(tmp_path, ["LABEL_0", "LABEL_1", "LABEL_2"])
    with pytest.raises(SeqfwError, match=r"does not name its 3 tags.*head\.labels"):
        imported(folder)
    with pytest.raises(SeqfwError, match="has 2 names, and the checkpoint has 3 tags"):
        imported(folder, **{"head.labels": ["O", "PER"]})
    [answer] = imported(folder, **{"head.labels": ["O", "B-CITY", "I-CITY"]}).predict([{"text": families.TEXT[0]}])
    assert {found["label"] for found in answer["entities"]} == {"CITY"}
