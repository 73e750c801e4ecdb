import shutil

import pytest

import seqfw
import toys
from seqfw import SeqfwError


def vectors(run, texts):
    stack = toys.untrained(run).head.stack
    return stack.representation(stack.tokenize(texts)).detach()


def test_a_static_vector_is_the_same_in_any_sentence_and_a_contextual_one_is_not(tmp_path, language_models):
    texts = ["one two three", "red two three", "one two blue"]
    static = vectors(toys.build(tmp_path / "static", toys.small()), texts)[:, 1]
    assert static[0].equal(static[1])
    for name, (sees, misses) in {"forward": (1, 2), "backward": (2, 1), "transformer": (1, 2)}.items():
        chosen = {"type": "contextual", name.replace("transformer", "forward"): str(language_models / name / "run")}
        found = vectors(toys.build(tmp_path / name, toys.small() | {"representation": chosen}), texts)[:, 1]
        assert not found[0].allclose(found[sees], atol=1e-3) and found[0].allclose(found[misses], atol=1e-5)


@pytest.mark.slow
def test_elmo_keeps_its_own_copy_of_both_models_and_exports(tmp_path, language_models):
    copy = shutil.copytree(language_models, tmp_path / "models")
    overrides = {f"representation.parts.0.{name}": str(copy / name / "run") for name in ("forward", "backward")}
    overrides |= {"encoder.hidden": 24, "train.epochs": 3, "train.precision": "fp32"}
    run = toys.build(tmp_path, "tag-elmo", toys.data_for("tag", tmp_path), overrides)
    shutil.rmtree(copy)
    seqfw.train(run)
    assert seqfw.evaluate(run, tmp_path / "train.conll")["f1"] > 0.9
    [answer] = toys.load(seqfw.export(run, tmp_path / "elmo.onnx")).predict(["Bob saw Paris."])
    assert [entity["text"] for entity in answer["entities"]] == ["Bob", "Paris"]


def test_the_wrong_run_is_refused(tmp_path, language_models, classifier_run):
    cases = {language_models / "backward" / "run": "head.direction=backward", classifier_run: "language model"}
    for run, message in cases.items():
        with pytest.raises(SeqfwError, match=message):
            toys.build(tmp_path, toys.small() | {"representation": {"type": "contextual", "forward": str(run)}})
