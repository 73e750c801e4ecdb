import numpy as np
import pytest
import torch
import transformers
from torch.testing import assert_close

import families
import seqfw
import toys
from seqfw import SeqfwError
from seqfw.interfaces import TrainOptions
from seqfw_plugins.tag.factored import FactoredEmissions
from seqfw_plugins.tag.scheme import carry_over

SENTENCES = ["Ann/B-PER Lee/I-PER saw/O Paris/B-LOC", "the/O dull/O Bob/B-PER saw/O France/B-LOC", "the/O film/O"]
PEOPLE, PLACES = ["Ann Lee", "Bob", "李小龙"], ["Paris", "St. John's"]
FRAMES = ["{0} saw {1}", "the ({1}), said {0}!", "{0} {1}", "nobody  came"]


def filled(frame, person, place):
    text, spans = frame.format(person, place), []
    for name, label in (person, "PER"), (place, "LOC"):
        spans += [(text.index(name), text.index(name) + len(name), label)] if name in text else []
    return {"text": text, "spans": sorted(spans)}


@pytest.mark.parametrize("joining", [0.0, 0.5])
def test_a_swapped_sentence_is_what_its_new_text_would_give(tmp_path, joining):
    examples = [filled(FRAMES[n % 4], PEOPLE[n % 3], PLACES[n // 4 % 2]) for n in range(24)]
    possible = {(one := filled(f, a, b))["text"]: one for f in FRAMES for a in PEOPLE for b in PLACES}
    data = toys.write_jsonl(tmp_path / "train.jsonl", examples)
    run = toys.build(tmp_path, "tag", data, {"head.swapping": 0.9, "head.joining": joining, "data.dev_share": 0})
    head = toys.untrained(run).head
    batches, seen = head.batches(examples), set()
    for seed in range(6):
        for rows in batches.plan(np.random.default_rng(seed), TrainOptions()):
            tokens, tags = batches.collate(rows)
            texts = ["".join(map(chr, row)).rstrip("\0") for row in tokens.characters.tolist()]
            assert_close(tokens, head.stack.tokenize(texts))
            assert tokens.lengths.tolist() == [batches.swapper.lengths(v)[a:b].sum() for a, b, v in rows]
            for text, row, length in zip(texts, tags, tokens.lengths, strict=True):
                if not joining:
                    alone = [possible[text], examples[0]]
                    expected = carry_over(alone, head.stack.tokenize_all(one["text"] for one in alone))
                    assert row[:length].tolist() == expected.tags[:length].tolist()
            seen.update(texts)
    assert joining or seen == possible.keys()


def test_what_a_tag_learns_reaches_those_of_its_type_and_its_prefix():
    names = ["O", "B-PER", "E-PER", "B-LOC", "E-LOC"]
    emissions, vector = FactoredEmissions(1, names), torch.ones(1)
    emissions(vector)[names.index("B-PER")].backward()
    emissions.weight.data += emissions.weight.grad
    assert dict(zip(names, emissions(vector).tolist(), strict=True)) == dict(zip(names, [0, 3, 1, 1, 0], strict=True))


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_token_gets_the_mean_of_its_pieces(tmp_path, family):
    checkpoint = families.make(tmp_path / "checkpoint", family)
    data = toys.write_conll(tmp_path / "train.conll", SENTENCES)
    stack = toys.untrained(toys.build(tmp_path, "tag-few", data, {"representation.model": str(checkpoint)})).head.stack
    text = "unable  to see, 电影 films"
    tokens = stack.tokenize([text, "a longer batch mate " * 3, ""])
    given = transformers.AutoTokenizer.from_pretrained(checkpoint)(text, return_offsets_mapping=True)
    states = transformers.AutoModel.from_pretrained(checkpoint)(torch.tensor([given["input_ids"]]))[0][0]
    for number, vector in enumerate(stack(tokens)[0, : tokens.lengths[0]]):
        start, end = tokens.starts[0, number], tokens.ends[0, number]
        inside = [place for place, (a, b) in enumerate(given["offset_mapping"]) if a < end and b > start]
        assert_close(vector, states[inside].mean(0), atol=1e-4, rtol=1e-4)


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    folder = tmp_path_factory.mktemp("few")
    checkpoint = families.make(folder / "checkpoint", "roberta", noise=0.0)
    overrides = {"representation.model": str(checkpoint), "train.min_steps": 60, "train.learning_rate": 0.003}
    overrides |= {"train.head_learning_rate": 0.03}
    return toys.train(folder, "tag-few", toys.write_conll(folder / "train.conll", SENTENCES), overrides)


def test_it_learns_from_all_of_a_few_sentences_and_gives_no_score(few):
    assert seqfw.evaluate(few, few.parent / "train.conll")["f1"] == 1
    assert not (few / "evaluation.json").exists()


def test_a_new_type_leaves_the_old_tags_their_weights(few, tmp_path):
    data = toys.write_conll(tmp_path / "more.conll", ["the/O film/B-ART"])
    grown = toys.untrained(seqfw.build(few / "spec.toml", train=data, output=tmp_path / "run", start_from=few)).head
    old = toys.load(few).head
    vectors = torch.randn(3, old.stack.size)
    assert_close(grown.decoder.emissions(vectors)[:, :-4], old.decoder.emissions(vectors))


@pytest.mark.exports
def test_its_file_agrees(few, tmp_path):
    file = seqfw.export(few, tmp_path / "few.onnx")
    toys.assert_same_answers(toys.load(file).predict(toys.ODD_TEXTS), toys.load(few).predict(toys.ODD_TEXTS))


def test_tag_suggests_it_where_sentences_are_few(tmp_path, caplog):
    toys.build(tmp_path / "many", "tag", toys.write_conll(tmp_path / "many.conll", SENTENCES * 400))
    assert "tag-few" not in caplog.text
    toys.build(tmp_path / "few", "tag", toys.write_conll(tmp_path / "few.conll", SENTENCES))
    assert "`tag-few` learns far more" in caplog.text


def test_it_needs_examples(tmp_path):
    with pytest.raises(SeqfwError, match="needs training data"):
        seqfw.build("tag-few", output=tmp_path / "run")
