"""A student learns from a teacher's answers."""

import dataclasses
import json
import shutil

import pytest
import torch
import transformers

import seqfw
import toys
from seqfw import SeqfwError
from seqfw.inspection import costs
from seqfw.prediction.file import OnnxModel
from seqfw.training.step import Stepper
from seqfw.workflows.augmenting import variations
from seqfw_plugins.classify.task import ClassifyTask
from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint
from seqfw_plugins.pretrained.checkpoint.repository import open_repository
from seqfw_plugins.pretrained.checkpoint.word_table import word_entries

pytestmark = pytest.mark.long


def lines(path, texts):
    path.write_text("".join(f"{text}\n" for text in texts), "utf-8")
    return path


@pytest.fixture
def texts(tmp_path):
    return lines(tmp_path / "texts.txt", [text for text, _ in toys.reviews(700, seed=3)])


def learnt(run):
    [item] = json.loads((run / "run.json").read_text())["data"]["train"]
    return toys.read_jsonl(run / "derived" / item["path"].rpartition("/")[2])


@pytest.fixture(autouse=True)
def _without_exports(request, monkeypatch):
    """A student is exported to be timed beside a file, which takes seconds. One test is enough for that."""
    if "side_by_side" not in request.node.name:
        monkeypatch.setattr(costs, "_exported", lambda *_: None)


def test_a_students_score_is_named_agreement(tmp_path, classifier_run, texts):
    run = tmp_path / "small"
    result = seqfw.distill(classifier_run, unlabelled=texts, student=toys.small(), augment=0, output=run)
    assert result["teacher"]["timed_in"] == result["student"]["timed_in"] == "PyTorch"
    exported = toys.command("export", run, "--int8", "-o", tmp_path / "small.onnx").stdout
    assert "dev agreement after int8" in exported and "accuracy" not in exported
    described = toys.load(tmp_path / "small.onnx").description
    assert described.measured_against == "a teacher" and list(described.metrics)[:2] == [
        "agreement",
        "agreement_macro_f1",
    ]
    toys.command("report", run, "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "against a teacher, the model&#39;s agreement is" in page and "accuracy" not in page.lower()


def test_the_command_ends_with_the_two_side_by_side(tmp_path, classifier_file, texts):
    dev = toys.write_csv(tmp_path / "dev.csv", toys.reviews(40, seed=3))
    result = toys.command("distill", classifier_file, "--unlabelled", texts, "--dev", dev, "-o", tmp_path / "small")
    header, teacher, student, _, agreement = result.stdout.splitlines()
    assert (
        header.split() == ["accuracy", "macro_f1", "megabytes", "median_ms", "timed_in"]
        and "agreement (accuracy)" in agreement
    )
    assert teacher.split()[:2] == ["teacher", "1.0000"] and float(student.split()[1]) > 0.9
    assert teacher.split()[-1] == student.split()[-1] == "onnxruntime"
    assert "are in the dev data too" in result.stderr and "The teacher answers" in result.stderr
    assert not {example["text"] for example in learnt(tmp_path / "small")} & dict(toys.reviews(40, seed=3)).keys()


def test_a_true_label_replaces_the_teachers_and_counts_for_more(tmp_path, classifier_run, texts):
    true = toys.write_csv(tmp_path / "true.csv", [("great plot", "neg"), ("dull", "neg")])
    more = lines(tmp_path / "more.txt", ["Great  plot"])
    seqfw.distill(classifier_run, unlabelled=[texts, more], train=true, student="classify", output=tmp_path / "small")
    examples = [
        example for example in learnt(tmp_path / "small") if example["text"].lower().split() == ["great", "plot"]
    ]
    assert examples == [{"text": "great plot", "label": "neg"}] * 4


def test_a_killed_job_asks_nothing_twice_and_resumes_its_training(
    tmp_path, classifier_file, texts, monkeypatch, caplog
):
    answer, update, asked, updates = OnnxModel.answer, Stepper.update, [], []

    def answer_once(model, rows, settings):
        asked.append(len(rows))
        if len(asked) == 2:
            raise KeyboardInterrupt
        return answer(model, rows, settings)

    def update_once(stepper, progress):
        updates.append(progress)
        if len(updates) == 50:
            raise KeyboardInterrupt
        update(stepper, progress)

    monkeypatch.setattr(OnnxModel, "answer", answer_once)
    monkeypatch.setattr(Stepper, "update", update_once)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            seqfw.distill(
                classifier_file, unlabelled=texts, student="classify-tfidf", augment=0, output=tmp_path / "small"
            )
        [cache] = (tmp_path / "small" / "derived").glob("teacher-*")
        cache.write_bytes(cache.read_bytes() + b'[{"text": "cut sh')
    assert asked[0] + sum(asked[2:]) == len(set(texts.read_text("utf-8").splitlines()))
    caplog.set_level("INFO")
    caplog.clear()
    result = seqfw.distill(
        classifier_file, unlabelled=texts, student="classify-tfidf", augment=0, output=tmp_path / "small"
    )
    assert result["agreement"]["accuracy"] > 0.9
    assert "Resuming" in caplog.text and "The teacher answers" not in caplog.text and updates[50] > 0


@pytest.mark.parametrize(("head", "least"), [("multilabel", 0.9), ("regress", None), ("tag", 0.9), ("translate", 30)])
def test_other_tasks(tmp_path, exported, head, least):
    inputs = {
        "multilabel": [{"text": text} for text, _ in toys.topics(900)],
        "regress": [{"text": a, "text_pair": b} for a, b, _ in toys.ratings(400)],
        "tag": [
            {"text": f"{a} saw {b}{c}"}
            for a in ("Bob", "Ann Lee", "France")
            for b in ("Paris", "Bob")
            for c in (*".,!?;:", *(f" {mark}{other}" for mark in ".,!" for other in ".,!?;:"))
        ],
        "translate": [{"text": source} for source, _ in toys.reversals(900, seed=1)],
    }[head]
    unlabelled = toys.write_jsonl(tmp_path / "texts.jsonl", inputs)
    student = None if head in ("multilabel", "regress") else toys.SPECS[head]
    result = seqfw.distill(exported(head)[1], unlabelled=unlabelled, student=student, output=tmp_path / "small")
    [agreement] = result["agreement"].values()
    assert agreement >= least if least else agreement < 300


def vectors(run, texts):
    return torch.tensor([answer["vector"] for answer in toys.load(run).predict(texts)])


@pytest.fixture
def encoder(tmp_path, checkpoints):
    return seqfw.build("embed", output=tmp_path / "big", overrides={"representation.model": str(checkpoints / "plain")})


def test_an_encoders_student_is_a_table_of_its_pieces_and_no_wider(tmp_path, encoder, texts):
    narrow, run, tried = {"representation.dim": 12}, tmp_path / "small", [text for text, _ in toys.reviews(40, seed=8)]
    assert seqfw.distill(encoder, overrides=narrow, output=run)["agreement"] == {}
    untrained, unseen = vectors(run, tried), vectors(run, ["unable"])
    result = seqfw.distill(
        encoder, unlabelled=texts, overrides=narrow | {"train.epochs": 10}, output=run, overwrite=True
    )
    trained, theirs = vectors(run, tried), torch.nn.functional.normalize(vectors(encoder, tried))
    before, after = (torch.corrcoef(torch.stack([torch.pdist(x), torch.pdist(theirs)])) for x in (untrained, trained))
    # This teacher is random, and much of its vector comes from the order of the words.
    assert trained.shape == (40, 12) and after[0, 1] > before[0, 1] + 0.2 and result["agreement"]["correlation"] > 0.2
    assert unseen.norm() == pytest.approx(1) == vectors(run, ["unable"]).norm()


def test_in_the_teachers_space_a_students_vectors_stand_for_the_teachers(tmp_path, encoder, texts):
    options = {"overrides": {"head.teacher_space": True}, "output": tmp_path / "small"}
    with pytest.raises(SeqfwError, match="There are no texts"):
        seqfw.distill(encoder, **options)
    assert seqfw.distill(encoder, unlabelled=texts, **options)["agreement"]["cosine"] > 0.85
    assert torch.cosine_similarity(*(vectors(run, ["a great film"]) for run in (encoder, tmp_path / "small"))) > 0.8


def test_an_encoder_with_no_checkpoint_has_a_student_of_its_own_subwords(tmp_path, exported, texts):
    overrides = {"representation.dim": 24}
    result = seqfw.distill(exported("embed")[1], unlabelled=texts, overrides=overrides, output=tmp_path / "small")
    assert result["agreement"]["correlation"] > 0.9 and vectors(tmp_path / "small", ["a"]).shape == (1, 24)


def test_a_plugins_head_is_distilled_through_its_task(tmp_path, texts):
    toys.command("plugins", "new", "stars", "--kind", "head", "-o", tmp_path / "new")
    plugin = shutil.copy(tmp_path / "new" / "seqfw_stars" / "head.py", tmp_path / "stars.py")
    registration = (
        "@plugin.hookimpl\ndef seqfw_components():\n    return [plugin.Registration('head', 'stars', Stars)]\n"
    )
    plugin.write_text(plugin.read_text() + registration)
    rows = [(text, 5 if label == "pos" else 1) for text, label in toys.reviews()]
    data = toys.write_csv(tmp_path / "rated.csv", rows, ("text", "rating"))
    teacher = toys.train(tmp_path, {"head": "stars"}, data, plugins=[plugin])
    assert (
        seqfw.distill(teacher, unlabelled=texts, output=tmp_path / "small", plugins=[plugin])["agreement"]["mae"] < 0.3
    )


def test_a_poor_student_gets_a_warning(tmp_path, classifier_file, texts, caplog):
    poor = {"student": "classify-tfidf", "augment": 0, "overrides": {"train.epochs": 1, "train.learning_rate": 1e-9}}
    dev = toys.write_csv(tmp_path / "dev.csv", toys.reviews(seed=5))
    for files, message in (((), "far from its teacher"), (dev, "far worse than its teacher")):
        seqfw.distill(classifier_file, unlabelled=texts, dev=files, **poor, output=tmp_path / "small", overwrite=True)
        assert message in caplog.text


def test_refusals(tmp_path, classifier_run, texts, exported):
    cases = [
        ({"unlabelled": lines(tmp_path / "empty.txt", ["", " "])}, "empty.txt holds no text"),
        ({"student": "tag"}, "of another task"),
        ({"output": classifier_run}, "is the teacher"),
        ({"teacher": exported("vectors")[1]}, "nothing to give it"),
    ]
    for changed, message in cases:
        with pytest.raises(SeqfwError, match=message):
            seqfw.distill(**{"teacher": classifier_run, "unlabelled": texts, "output": tmp_path / "small"} | changed)
    assert not (tmp_path / "small").exists()


def test_varied_texts_are_made_of_the_given_words():
    made = [row["text"] for row in variations([{"text": "a b c"}, {"text": "很好看"}], 200, 0)]
    assert len(set(made)) > 20 and set("".join(made)) == set("abc很好看 ") and "好看" in made


def test_the_default_students_vocabulary_shrinks_as_the_labels_grow(classifier_file):
    teacher = toys.load(classifier_file).description
    for count in (2, 30, 150):
        _, overrides = ClassifyTask().default_student(dataclasses.replace(teacher, labels=["label"] * count))
        assert 4e5 < 2 * overrides["representation.max_features"] * count < 2.2e6


def test_a_label_that_the_teacher_never_gives_is_named_and_data_keys_read_the_texts(tmp_path, classifier_file, caplog):
    (tmp_path / "a.csv").write_bytes(b"id,body\n" + "".join(f"{n},很好 great {n}\n" for n in range(9)).encode("gbk"))
    options = {"unlabelled": tmp_path / "a.csv", "output": tmp_path / "small"}
    with pytest.raises(SeqfwError, match=r"--set data\.encoding=gbk"):
        seqfw.distill(classifier_file, **options)
    seqfw.distill(classifier_file, overrides={"data.encoding": "gbk", "data.text": "body"}, **options)
    assert "no example of them: 'neg'" in caplog.text


def test_a_public_checkpoints_student_starts_from_its_words_and_learns_variations(
    tmp_path, classifier_file, checkpoints, texts
):
    described = dataclasses.replace(toys.load(classifier_file).description, sources={"some/model": "1a2b"})
    assert ClassifyTask().default_student(described) == ("classify-small", {"representation.checkpoint": "some/model"})

    few = lines(tmp_path / "few.txt", texts.read_text("utf-8").splitlines()[:60])
    overrides = {"representation.checkpoint": str(checkpoints / "plain"), "encoder.hidden": 16, "train.batch_size": 32}
    run = tmp_path / "small"
    seqfw.distill(classifier_file, unlabelled=few, student="classify-small", overrides=overrides, output=run)
    assert len(learnt(run)) > 300 and toys.accuracy(toys.load(run), toys.reviews(80, seed=9)) > 0.9


def test_a_checkpoints_word_vectors_keep_the_distances_of_its_table(checkpoints):
    checkpoint = Checkpoint(open_repository(str(checkpoints / "plain")), toys.registry())
    words = ["great", "dull", "greatdull", "很"]
    entries = dict(word_entries(checkpoint, words, extra=5, dim=16))
    assert len(entries) == 9
    table = transformers.AutoModel.from_pretrained(checkpoints / "plain").get_input_embeddings().weight.detach()
    cutter = transformers.AutoTokenizer.from_pretrained(checkpoints / "plain")
    theirs = torch.stack([table[cutter(word, add_special_tokens=False)["input_ids"]].mean(0) for word in words])
    ours = torch.stack([torch.from_numpy(entries[word]) for word in words])
    torch.testing.assert_close(torch.pdist(ours), torch.pdist(theirs), atol=1e-4, rtol=1e-4)


def test_overwrite_keeps_no_earlier_text_and_asks_nothing_twice(tmp_path, classifier_file, caplog):
    caplog.set_level("INFO")
    for secret in ("4711", "0815"):
        texts = lines(tmp_path / "texts.txt", ["great film", "dull plot", f"great {secret}"])
        seqfw.distill(classifier_file, unlabelled=texts, output=tmp_path / "small", overwrite=True)
    kept = "".join(path.read_text("utf-8") for path in (tmp_path / "small" / "derived").iterdir())
    assert "great 0815" in kept and "great 4711" not in kept and "2 of the teacher's answers are cached" in caplog.text
