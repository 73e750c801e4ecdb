"""Tiny models that between them hold every built-in. CI exports them all, so a new built-in needs a place here."""

import pytest

import chat_models
import families
import gpus
import seqfw
import toys
import translators
from seqfw.registry import Registry
from seqfw.spec import load_spec

NOT_IN_A_MODEL = {"command", "exporter", "reader", "recipe"}

EMBEDDING = {"type": "embedding", "dim": 8}
CNN = {"type": "cnn", "filters": 4}
TRANSFORMER = {"type": "transformer", "dim": 8, "heads": 2, "layers": 1, "feed_forward": 8}
PRETRAINED = {"type": "pretrained"}


def recurrent(cell, **options):
    return {"type": "recurrent", "cell": cell, "hidden": 8, **options}


def model(head, representation=None, encoder=None, tokenizer=None, normalize=False, **options):
    parts = {"tokenizer": tokenizer, "representation": representation, "encoder": encoder}
    spec = {kind: part for kind, part in parts.items() if part}
    return spec | {"head": {"type": head, **options}, "data": {"normalize": normalize}}


def translator(encoder, decoder, search, **options):
    return model("translate", EMBEDDING, encoder, decoder=decoder, search=search, max_length=6, **options)


SPECS = {
    "classify-tfidf": model("classify", "tfidf", normalize=True),
    "classify-cnn": model("classify", "one-hot", CNN, "characters"),
    "multilabel-bow": model("multilabel", "bow", tokenizer="whitespace"),
    "regress-rnn": model("regress", EMBEDDING, recurrent("rnn"), "subwords"),
    "embed-transformer": model("embed", EMBEDDING, TRANSFORMER),
    "tag-crf": model(
        "tag",
        {"type": "concat", "parts": [EMBEDDING, "pairs", {"type": "char-cnn", "dim": 8}]},
        recurrent("lstm", bidirectional=True),
        "compounds",
        decoder="crf",
    ),
    "tag-contextual": model("tag", {"type": "contextual"}, CNN, decoder="softmax"),
    "intent-cnn": model("intent", EMBEDDING, CNN, decoder="constrained", other="other"),
    "qa-gru": model("qa", EMBEDDING, recurrent("gru")),
    "translate-transformer": translator(TRANSFORMER, TRANSFORMER, "beam"),
    "translate-additive": translator(recurrent("gru"), recurrent("gru", attention="additive"), "beam"),
    "translate-multiplicative": translator(CNN, recurrent("lstm", attention="multiplicative"), "greedy"),
    "lm-recurrent": model("lm", tokenizer="words", decoder=recurrent("rnn"), search="sample", max_length=6),
    "lm-transformer": model("lm", decoder=TRANSFORMER, search="greedy", max_length=6),
    "lm-ngram": model("lm", decoder="ngram", max_length=6),
    "vectors-cbow": model("vectors", dim=8, objective="cbow"),
    "vectors-glove": model("vectors", dim=8, objective="glove"),
    "vectors-skipgram": model("vectors", dim=8, objective="skipgram"),
    "forecast": model("forecast", encoder=recurrent("gru"), window=12, horizon=2, width=8),
    # The last word of these names is the architecture of a checkpoint that the test makes.
    "classify-few on bert": model("classify-few", PRETRAINED | {"unit": "text"}, steps=2),
    "classify on distilbert": model("classify", PRETRAINED),
    "qa on roberta": model("qa", PRETRAINED),
    "regress on xlm-roberta": model("regress", PRETRAINED),
    "embed on mpnet": model("embed", PRETRAINED),
    "tag-pieces on roberta": model("tag", {"type": "pieces", "dim": 8}, CNN),
    "tag on modernbert": model("tag", PRETRAINED),
    "lm on gpt2": "lm-pretrained",
    "lm on llama": "lm-pretrained",
    "lm on qwen2": "lm-pretrained",
    "embed on qwen3": model("embed", PRETRAINED | {"unit": "text"}),
    "translate on t5": "translate-pretrained",
    "translate on bart": "translate-pretrained",
    "translate on marian": "translate-pretrained",
    "classify on bart-states": model("classify", PRETRAINED | {"unit": "text"}),
}


def head_of(name):
    return name.split()[0].split("-")[0]


def architecture_of(name):
    return name.partition(" on ")[2]


NAMES = [name for name in SPECS if head_of(name) in toys.SPECS]


def overrides_for(name, checkpoint, language_model):
    if name == "tag-contextual":
        return {"representation.forward": str(language_model())}
    if name == "lm on qwen2":
        return {"representation.model": str(checkpoint(chat_models.make)), "head.max_length": 6}
    if name == "embed on qwen3":
        return {"representation.model": str(checkpoint(lambda folder, _: chat_models.make_embedder(folder)))}
    if name == "classify on bart-states":
        made = checkpoint(lambda folder, _: translators.make(folder, "bart", head="SequenceClassification"))
        return {"representation.model": str(made)}
    if architecture_of(name) in ("bart", "marian"):
        search = {"head.search": "beam", "head.by_sentence": True, "representation.no_repeat_ngram_size": 2}
        made = {"representation.model": str(checkpoint(translators.make)), "head.max_length": 6}
        return made | (search if architecture_of(name) == "marian" else {"representation.min_length": 2})
    if architecture_of(name) in families.GENERATORS:
        return {"representation.model": str(checkpoint(families.make_generator)), "head.max_length": 6}
    return {"representation.model": str(checkpoint(families.make))} if architecture_of(name) else {}


def test_every_built_in_is_in_one_of_the_specs():
    registry, used = Registry(), set()
    for name in NAMES:
        spec = load_spec(SPECS[name], overrides_for(name, lambda make: "checkpoint", lambda: "run"), registry)
        used |= {(part.entry.kind, part.entry.name) for part in spec.parts()}
        used.add(("architecture", architecture_of(name)))
    built_ins = [entry for entry in registry.entries() if entry.package == "seqfw" and entry.kind not in NOT_IN_A_MODEL]
    assert {(entry.kind, entry.name) for entry in built_ins} - used == set()


@pytest.mark.exports
@pytest.mark.parametrize("name", NAMES)
def test_it_trains_and_its_file_agrees(tmp_path, request, name):
    overrides = overrides_for(
        name,
        lambda make: make(tmp_path / "checkpoint", architecture_of(name)),
        lambda: request.getfixturevalue("language_models") / "forward" / "run",
    )
    head = load_spec(SPECS[name], overrides, toys.registry()).head
    if not head.cls.is_solved(head.options):
        overrides |= {"train.epochs": 1}
    run = toys.train(tmp_path, SPECS[name], toys.data_for(head_of(name), tmp_path), overrides)
    file, inputs = seqfw.export(run, tmp_path / "model.onnx"), toys.inputs_for(head_of(name))
    toys.assert_same_answers(toys.load(file).predict(inputs), toys.load(run).predict(inputs))
    gpus.assert_exact_with_cuda_sums(file, inputs)
