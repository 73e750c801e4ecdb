import itertools
import re
from unittest.mock import Mock

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import f1_score, precision_score, recall_score
from torch.testing import assert_close

import seqfw
import toys
from seqfw import SeqfwError
from seqfw_plugins.tag.decoders import constrained
from seqfw_plugins.tag.scheme import grammar

NAMES = ["O", *(f"{prefix}-{label}" for label in "XY" for prefix in "IEBS")]


def random_decoder(table, seed, scale=1.0):
    decoder = toys.component("decoder", table, 4, grammar(NAMES))
    torch.manual_seed(seed)
    for weights in decoder.parameters():
        torch.nn.init.normal_(weights, std=scale)
    return decoder


def well_formed(path):
    return re.fullmatch(r"(O |S-. |B-(.) (I-\2 )*E-\2 )*", "".join(NAMES[tag] + " " for tag in path))


@pytest.mark.parametrize("seed", range(3))
def test_the_crf_equals_all_paths_enumerated(seed):
    crf, lengths = random_decoder("crf", seed), torch.tensor([4, 1, 3])
    vectors = torch.randn(3, 4, 4)
    gold = torch.tensor([[3, 1, 2, 0], [8, 0, 0, 0], [0, 7, 6, 0]])
    tags, marginals = crf(vectors, lengths)
    emissions, scores, total = crf.emissions(vectors), crf.transitions, 0
    for row, length in enumerate(lengths.tolist()):
        paths = torch.tensor(list(filter(well_formed, itertools.product(range(9), repeat=length))))
        worth = emissions[row, torch.arange(length), paths].sum(1) + scores[paths[:, :-1], paths[:, 1:]].sum(1)
        logs = (worth + scores[-2, paths[:, 0]] + scores[-1, paths[:, -1]]).log_softmax(0)
        assert tags[row, :length].equal(paths[logs.argmax()])
        assert_close(marginals[row, :length], (torch.eye(9)[paths] * logs.exp()[:, None, None]).sum(0))
        total -= logs[(paths == gold[row, :length]).all(1)].sum() / 8
    loss = crf.loss(vectors, lengths, gold)
    assert_close(loss, total)
    assert_close(*(torch.autograd.grad(value, list(crf.parameters())) for value in (loss, total)))


@given(st.integers(0, 10**6), st.sampled_from([0, 1, 100, 1e6]), st.lists(st.integers(0, 12), min_size=1, max_size=4))
@torch.no_grad()
def test_no_weights_give_an_ill_formed_sequence(seed, scale, lengths):
    for name in ("crf", "constrained"):
        tags, marginals = random_decoder(name, seed, scale)(torch.randn(len(lengths), 12, 4), torch.tensor(lengths))
        for row, length in enumerate(lengths):
            assert well_formed(tags[row, :length]) and marginals[row, :length].isfinite().all()


@pytest.mark.parametrize("confidence", ["local", "marginal"])
@torch.no_grad()
def test_the_constrained_softmax_equals_all_paths_enumerated(confidence):
    decoder, lengths = random_decoder({"type": "constrained", "confidence": confidence}, 0), torch.tensor([4, 1, 3])
    vectors = torch.randn(3, 4, 4)
    tags, probabilities = decoder(vectors, lengths)
    for row, length in enumerate(lengths.tolist()):
        local = decoder.emissions(vectors[row, :length]).softmax(1)
        paths = torch.tensor(list(filter(well_formed, itertools.product(range(9), repeat=length))))
        chances = local[torch.arange(length), paths].prod(1)
        marginal = (torch.eye(9)[paths] * chances[:, None, None]).sum(0) / chances.sum()
        assert tags[row, :length].equal(paths[chances.argmax()])
        assert_close(probabilities[row, :length], {"local": local, "marginal": marginal}[confidence])


@pytest.mark.parametrize("length", range(4))
def test_it_scans_only_for_ill_formed_tags_and_leaves_their_batch_mates_alone(monkeypatch, length):
    decoder = random_decoder("constrained", 0)
    decoder.emissions = torch.nn.Identity()
    monkeypatch.setattr(constrained, "viterbi", scans := Mock(wraps=constrained.viterbi))
    ill_formed = torch.eye(9)[[1, 5, 1, 5]]
    for path in itertools.product(range(9), repeat=length):
        emissions = torch.eye(9)[[*path, *[1] * (4 - length)]]  # the padding is ill formed
        emissions[:, 8] = 1  # a tie at each token
        scans.reset_mock()
        alone = decoder(emissions[None], torch.tensor([length]))
        assert scans.called == (not well_formed(path))
        together = decoder(torch.stack([emissions, ill_formed]), torch.tensor([length, 4]))
        assert all(a[0, :length].equal(b[0, :length]) for a, b in zip(alone, together, strict=True))


def entities(answer):
    return [(item["text"], item["start"], item["end"], item["label"]) for item in answer["entities"]]


def test_the_file_cuts_entities_from_raw_text(exported):
    run, file = map(toys.load, exported("tag"))
    raw = [
        "Ann Lee saw Paris, France.",
        "Ann Lee saw Paris , France .",
        "乔布斯在加州创办了苹果公司",
        "吃了苹果",
        "😀  Bob\tsaw Paris",
    ]
    touching, spaced, chinese, none, odd = map(entities, file.predict(raw))
    assert touching == [("Ann Lee", 0, 7, "PER"), ("Paris", 12, 17, "LOC"), ("France", 19, 25, "LOC")]
    assert [item[::3] for item in spaced] == [item[::3] for item in touching]
    assert (chinese, none) == ([("乔布斯", 0, 3, "PER"), ("加州", 4, 6, "LOC"), ("苹果公司", 9, 13, "ORG")], [])
    assert odd[-2:] == [("Bob", 3, 6, "PER"), ("Paris", 11, 16, "LOC")]
    toys.assert_same_answers(file.predict(raw + toys.ODD_TEXTS), run.predict(raw + toys.ODD_TEXTS))
    assert len(entities(file.predict(["Bob saw Paris. " * 400])[0])) == 800
    assert toys.command("predict", exported("tag")[1], "Bob saw Paris").stdout == "[Bob](PER) saw [Paris](LOC)\n"


def test_evaluate_equals_seqeval(tmp_path, exported):
    sentences = ["Ann/B-PER Lee/O saw/O Paris/B-LOC", "Bob/B-LOC saw/B-ORG France/B-LOC ./O", "Bob/B-PER saw/O"]
    rows = [[item.split("/") for item in sentence.split()] for sentence in sentences]
    file = exported("tag")[1]
    answers = toys.load(file).predict([" ".join(word for word, _ in row) for row in rows])
    sides = [[tag for _, tag in row] for row in rows], [[token["tag"] for token in a["tokens"]] for a in answers]
    scores = seqfw.evaluate(file, toys.write_conll(tmp_path / "test.conll", sentences))
    expected = [metric(*sides) for metric in (precision_score, recall_score, f1_score)]
    assert [scores[name] for name in ("precision", "recall", "f1")] == pytest.approx(expected)
    assert 0 < scores["f1"] < 1 and {row["label"] for row in scores["by_label"]} == {"PER", "LOC", "ORG"}


@pytest.mark.parametrize("decoder", ["crf", "softmax", "constrained"])
def test_parts_of_speech_come_back_as_words(tmp_path, decoder):
    sentences = ["我/PRON 喜欢/VERB 小猫/NOUN", "小猫/NOUN 喜欢/VERB 我/PRON", "e-mail/NOUN 喜欢/VERB"] * 20
    lines = []
    for sentence in sentences:
        for number, item in enumerate(sentence.split(), 1):
            word, tag = item.split("/")
            lines.append(f"{number}\t{word}\t_\t{tag}\t_\t_\t0\t_\t_\tSpaceAfter=No\n")
        lines.append("\n")
    (data := tmp_path / "a.conllu").write_text("".join(lines), "utf-8")
    run = toys.train(tmp_path, toys.SPECS["tag"], data, {"head.decoder": decoder})
    answers = toys.load(run).predict(["我喜欢小猫", "e-mail喜欢"])
    assert [" ".join(f"{t['text']}/{t['tag']}" for t in a["tokens"]) for a in answers] == sentences[:3:2]
    assert [token["text"] for token in toys.load(run).predict(["我喜欢小\u2029猫"])[0]["tokens"][2:]] == ["小", "猫"]
    assert seqfw.evaluate(run, data)["accuracy"] == 1
    with pytest.raises(SeqfwError, match="finds parts of speech"):
        seqfw.evaluate(run, toys.data_for("tag", tmp_path))


def test_build_counts_the_spans_that_cut_a_token(tmp_path):
    rows = [{"text": "Parisians love Paris", "label": [[0, 5, "LOC"], [15, 20, "LOC"]]}] * 3
    shown = toys.command(
        "build", "tag", "--train", toys.write_jsonl(tmp_path / "a.jsonl", rows), "-o", tmp_path / "run"
    )
    assert "cut one of our tokens: 3" in shown.stdout


def test_a_per_text_representation_is_refused(tmp_path):
    with pytest.raises(SeqfwError, match=r"'tfidf' gives one vector.*head 'tag'"):
        toys.build(tmp_path, {"head": "tag", "representation": "tfidf"}, toys.data_for("tag", tmp_path))


def test_local_confidence_changes_the_scores_and_not_the_tags(tmp_path, exported):
    run = toys.trained_for("tag", tmp_path, {"head.decoder": {"type": "crf", "confidence": "local"}})
    local, marginal = (toys.load(path).predict(["Bob saw zzz Lee"])[0]["tokens"] for path in (run, exported("tag")[0]))
    assert [token["tag"] for token in local] == [token["tag"] for token in marginal]
    assert [token["score"] for token in local] != [token["score"] for token in marginal]


def test_entities_that_end_inside_words_name_the_tokenizer_that_fits(tmp_path, caplog):
    data = toys.write_jsonl(tmp_path / "a.jsonl", [{"text": "서울에서 왔다", "label": [[0, 2, "LOC"]]}] * 60)
    toys.build(tmp_path, toys.SPECS["tag"], data)
    assert "tokenizer.type=characters" in caplog.text
    run = toys.train(tmp_path, toys.SPECS["tag"], data, {"tokenizer.type": "characters"})
    assert [entity["text"] for entity in toys.load(run).predict(["서울에서 왔다"])[0]["entities"]] == ["서울"]
