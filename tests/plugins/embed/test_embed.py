import math
import random

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sklearn.metrics import label_ranking_average_precision_score

import families
import seqfw
import toys
from seqfw import SeqfwError
from seqfw.interfaces import Dataset
from seqfw.interfaces.component import Fitted
from seqfw.spec import load_spec
from seqfw.training.run import assemble
from seqfw_plugins.embed.head import Embed, contrastive_loss, ranking_loss

TEXTS = ["The film was GREAT.", "", "Ann saw 加州 😀", "the dull plot, " * 20]
PROMPTS = {"prompts": {"query": "who saw ", "document": ""}, "default_prompt_name": "query"}
POOLS = {
    "cls": lambda states, first: states[first],
    "max": lambda states, first: states[first:].amax(0),
    "mean": lambda states, first: states[first:].mean(0),
    "mean_sqrt_len_tokens": lambda states, first: states[first:].sum(0) / math.sqrt(len(states) - first),
    "weightedmean": lambda states, first: torch.tensor(
        np.average(states[first:], 0, range(first + 1, len(states) + 1)), dtype=torch.float32
    ),
    "lasttoken": lambda states, first: states[-1],
}


def built(tmp_path, checkpoint, **options):
    overrides = {f"representation.{key}": value for key, value in {"model": str(checkpoint), **options}.items()}
    return toys.load(seqfw.build("embed", output=tmp_path / "run", overrides=overrides, overwrite=True))


def vectors(model, texts=TEXTS):
    return torch.tensor([answer["vector"] for answer in model.predict(texts)])


def their_states(checkpoint, texts, limit=24):
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    model = transformers.AutoModel.from_pretrained(checkpoint).requires_grad_(False)
    return [model(**tokenizer(text, truncation=True, max_length=limit, return_tensors="pt"))[0][0] for text in texts]


@pytest.mark.parametrize("include_prompt", [True, False])
def test_each_pooling_mode_is_followed(tmp_path, include_prompt):
    pooling = {"pooling_mode": list(POOLS), "include_prompt": include_prompt}
    checkpoint = families.add_modules(families.make(tmp_path / "st", "bert"), pooling=pooling)
    families.edit(checkpoint / "config_sentence_transformers.json", **PROMPTS)
    first = 0 if include_prompt else 3
    states = their_states(checkpoint, [f"who saw {text}" for text in TEXTS])
    expected = torch.stack([torch.cat([pool(each, first) for pool in POOLS.values()]) for each in states])
    torch.testing.assert_close(vectors(built(tmp_path, checkpoint)), expected, atol=1e-4, rtol=0)


@pytest.fixture(scope="module")
def sentence_model(once):
    """A checkpoint with every kind of module, in st/, and its file."""

    def make(folder):
        checkpoint = families.make(folder / "st", "mpnet")
        families.edit(checkpoint / "tokenizer_config.json", do_lower_case=False)
        families.add_modules(checkpoint, "Dense", "Normalize", do_lower_case=True)
        families.edit(checkpoint / "config_sentence_transformers.json", **PROMPTS)
        seqfw.import_model(checkpoint, folder / "model.onnx")

    return once("sentence-model", make)


def test_one_file_has_the_modules_the_prompt_and_the_limit(sentence_model):
    checkpoint, file = sentence_model / "st", toys.load(sentence_model / "model.onnx")
    dense = safetensors.torch.load_file(checkpoint / "2_Dense/model.safetensors")
    means = torch.stack([each.mean(0) for each in their_states(checkpoint, [f"who saw {t.lower()}" for t in TEXTS])])
    expected = torch.nn.functional.normalize((means @ dense["linear.weight"].T + dense["linear.bias"]).tanh())
    torch.testing.assert_close(vectors(file), expected, atol=1e-4, rtol=0)
    assert ["truncated" in answer for answer in file.predict(TEXTS)] == [False, False, False, True]
    assert [item.name for item in file.description.inputs] == ["text"]


def test_the_file_gives_the_vectors_of_sentence_transformers(sentence_model):
    theirs = SentenceTransformer(str(sentence_model / "st"), device="cpu")
    np.testing.assert_allclose(vectors(toys.load(sentence_model / "model.onnx")), theirs.encode(TEXTS), atol=1e-4)


def test_the_prompt_the_limit_and_the_modules_can_be_chosen(tmp_path):
    checkpoint = families.add_modules(families.make(tmp_path / "st", "bert"))
    families.edit(checkpoint / "config_sentence_transformers.json", **PROMPTS)
    cases = [
        ({"prompt_name": "document"}, "", 24),
        ({"prompt": "bob: ", "max_length": 40}, "bob: ", 40),
        ({"sentence_modules": False}, "", 200),
    ]
    for options, prompt, limit in cases:
        expected = torch.stack([each.mean(0) for each in their_states(checkpoint, [prompt + t for t in TEXTS], limit)])
        torch.testing.assert_close(vectors(built(tmp_path, checkpoint, **options)), expected, atol=1e-4, rtol=0)
    with pytest.raises(SeqfwError, match=r"no prompt named 'quer'\. Did you mean 'query'"):
        built(tmp_path, checkpoint, prompt_name="quer")


def test_a_classifier_over_a_sentence_vector_says_when_it_cuts_a_text(tmp_path, sentence_model):
    overrides = {"representation.model": str(sentence_model / "st"), "representation.sentence_modules": True}
    model = toys.load(toys.train(tmp_path, "classify-pretrained", toys.reviews(20), overrides | {"train.epochs": 1}))
    assert ["truncated" in answer for answer in model.predict(TEXTS)] == [False, False, False, True]


def test_modules_that_are_not_implemented_are_refused_by_name(tmp_path):
    checkpoint = families.add_modules(families.make(tmp_path / "st", "bert"), "LayerNorm")
    with pytest.raises(SeqfwError, match="has the modules Transformer, Pooling, LayerNorm"):
        built(tmp_path, checkpoint)
    families.add_modules(checkpoint, "Dense")
    (checkpoint / "2_Dense/model.safetensors").rename(checkpoint / "2_Dense/pytorch_model.bin")
    with pytest.raises(SeqfwError, match=r"only as a pickle \(2_Dense/"):
        built(tmp_path, checkpoint)
    families.edit(checkpoint / "2_Dense/config.json", activation_function="their.Tanh")
    with pytest.raises(SeqfwError, match=r"activation_function='their\.Tanh'"):
        built(tmp_path, checkpoint)


def test_the_losses_follow_their_formulas():
    similarities, values = torch.tensor([1.0, 3.0, 2.0]), torch.tensor([5.0, 0.0, 5.0])
    assert ranking_loss(similarities, values) == pytest.approx(math.log(1 + math.exp(3 - 1) + math.exp(3 - 2)))
    # The first two pairs share their second text, so each has only the third for a negative.
    loss = contrastive_loss(torch.eye(3), torch.tensor([[0, 0], [1, 0], [2, 1]]))
    assert loss == pytest.approx((2 * math.log(1 + 1 / math.e) + math.log(1 + 2 / math.e)) / 3)


def pairs(scored):
    generator, words = random.Random(0), list(zip("abcdefgh", "stuvwxkl", strict=True))
    for _ in range(200):
        (first, partner), (_, other) = generator.sample(words, 2)
        matches = not scored or generator.random() < 0.5
        yield (f"the {first}", f"{partner if matches else other} film", 50 * matches)[: 2 + scored]


@pytest.mark.parametrize("scored", [True, False], ids=["scored", "matching"])
@pytest.mark.parametrize("pretrained", [True, False], ids=["pretrained", "embedding"])
def test_it_learns_from_pairs(tmp_path, scored, pretrained):
    data = toys.write_csv(tmp_path / "pairs.csv", pairs(scored), ("text", "text_pair", "value")[: 2 + scored])
    overrides = {"train.epochs": 10, "train.learning_rate": 0.01, "train.batch_size": 16}
    if pretrained:
        checkpoint = families.make(tmp_path / "st", "bert", hidden_dropout_prob=0.0)
        overrides["representation.model"] = str(families.add_modules(checkpoint, "Normalize"))
    run = toys.train(tmp_path, "embed" if pretrained else {"head": "embed"}, data, overrides)
    scores = seqfw.evaluate(run, data)
    assert scores["spearman"] > 0.8 if scored else scores["mrr"] > 0.95


def test_mrr_is_scikit_learns(tmp_path, sentence_model):
    rows = [(f"{a} film", f"the {b} plot") for a, b in zip("abcdefgh", "stuvwxkl", strict=True)]
    file = toys.load(sentence_model / "model.onnx")
    cosines = vectors(file, [a for a, _ in rows]) @ vectors(file, [b for _, b in rows]).T
    scores = seqfw.evaluate(file, toys.write_csv(tmp_path / "pairs.csv", rows, ("text", "text_pair")))
    assert (
        scores["mrr"] == pytest.approx(label_ranking_average_precision_score(np.eye(8), cosines)) and scores["mrr"] < 1
    )


def test_it_learns_a_teachers_vectors(sentence_model):
    teacher, texts = toys.load(sentence_model / "model.onnx"), [text for text, _ in toys.reviews(30)]
    examples = [Embed.task.as_example({"text": t}, a) for t, a in zip(texts, teacher.predict(texts), strict=True)]
    assert Embed.task.evaluate(teacher, examples).metrics == pytest.approx({"cosine": 1, "correlation": 1})
    student = assemble(load_spec({"head": "embed"}, {}, toys.registry()), Dataset(examples), Fitted())
    batch, optimizer = student.batches(examples).collate(np.arange(30)), torch.optim.Adam(student.parameters(), 0.02)
    for _ in range(120):
        optimizer.zero_grad()
        student.loss(batch).backward()
        optimizer.step()
    assert torch.cosine_similarity(student(toys.points(texts))["vector"], vectors(teacher, texts)).min() > 0.97


def test_pairs_that_all_have_one_value_are_refused(tmp_path):
    data = toys.write_csv(tmp_path / "pairs.csv", [(a, b, 1) for a, b in pairs(False)], ("text", "text_pair", "value"))
    with pytest.raises(SeqfwError, match=r"Every pair has the value 1.*remove that column"):
        toys.build(tmp_path, {"head": "embed"}, data)
