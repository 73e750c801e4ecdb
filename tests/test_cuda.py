"""Each test runs on a GPU if there is one, and always on a stand-in, which finds tensors on the wrong device."""

import pytest
import torch

import families
import gpus
import seqfw
import toys
from seqfw.training import devices

NEEDS_A_GPU = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")]

SOLVED = ["classify", "multilabel", "regress", "lm-ngram"]
QUICK = [*SOLVED, "classify-small", "classify-cnn", "tag", "intent", "forecast"]
OTHERS = [
    *("classify-gru", "classify-rnn", "classify-transformer", "tag-bilstm-crf", "tag-small", "qa-bilstm"),
    *("translate", "translate-attention", "lm", "lm-transformer", "embed-static"),
]
TEXTS = ["The film was great. cafe\u0301 电影", "Ann Lee saw Paris", ""]


@pytest.fixture(params=["stand-in", pytest.param("gpu", marks=NEEDS_A_GPU)])
def device(request, monkeypatch):
    """What `device="cuda"` means in the test."""
    if request.param == "gpu":
        yield "gpu"
        return
    monkeypatch.setattr(devices, "_cuda", lambda: gpus.STAND_IN)
    with gpus.StandInDevice():
        yield "stand-in"


def assert_as_on_the_cpu(device, run, inputs, forms=("text",)):
    files = [seqfw.export(run, run.with_name(f"{form}.onnx"), input=form) for form in forms if device == "gpu"]
    expected = toys.load(run).predict(inputs)
    for model in (run, *files):
        loaded = seqfw.load(model, device="cuda")
        toys.assert_same_answers(loaded.predict(inputs), expected)
        if model in files:
            assert "CUDAExecutionProvider" in loaded.session.get_providers()


@pytest.mark.parametrize("head", toys.SPECS)
def test_each_head(tmp_path, device, head):
    overrides = {"train.epochs": 1} | ({} if head == "vectors" else {"train.precision": "bf16"})
    run = toys.build(tmp_path, toys.SPECS[head], toys.data_for(head, tmp_path), overrides)
    seqfw.train(run, device="cuda")
    assert_as_on_the_cpu(device, run, toys.inputs_for(head), ("text", "codepoints"))


@pytest.mark.parametrize(
    ("device", "recipe"),
    [
        *(("stand-in", name) for name in QUICK),
        *(pytest.param("gpu", name, marks=NEEDS_A_GPU) for name in QUICK + OTHERS),
    ],
    indirect=["device"],
)
def test_a_recipe(tmp_path, device, recipe):
    head = recipe.partition("-")[0]
    if head in toys.MISSING_HEADS:
        pytest.skip(f"The head {head} is not installed.")
    run = toys.build(tmp_path, recipe, toys.data_for(head, tmp_path), {} if recipe in SOLVED else {"train.epochs": 1})
    seqfw.train(run, device="cuda")
    assert_as_on_the_cpu(device, run, toys.inputs_for(head))


@pytest.mark.parametrize("family", families.FAMILIES + families.GENERATORS)
def test_an_imported_model(tmp_path, device, family):
    if family in families.GENERATORS:
        checkpoint = families.make_generator(tmp_path / "checkpoint", family)
    else:
        checkpoint = families.make(tmp_path / "checkpoint", family, "TokenClassification")
    assert_as_on_the_cpu(device, seqfw.import_model(checkpoint, tmp_path / "run"), TEXTS)


@pytest.mark.parametrize("recipe", ["classify-few", "classify-pretrained", "tag-pretrained"])
def test_a_recipe_on_a_checkpoint(tmp_path, device, checkpoints, recipe):
    head = recipe.partition("-")[0]
    overrides = {"representation.model": str(checkpoints / "plain")}
    overrides |= {"head.other": "other"} if recipe == "classify-few" else {"train.epochs": 1}
    run = toys.build(tmp_path, recipe, toys.data_for(head, tmp_path), overrides)
    seqfw.train(run, device="cuda")
    assert_as_on_the_cpu(device, run, toys.inputs_for(head))


def test_the_stand_in_refuses_what_cuda_would():
    with gpus.StandInDevice():
        here, there = torch.ones(2), torch.ones(2).to(gpus.STAND_IN)
        assert ((there * torch.tensor(2))[here.long()].cpu() + here).numpy().tolist() == [3, 3]
        with pytest.raises(RuntimeError, match="two devices"):
            torch.cat([here, there + torch.arange(2, device=there.device)])
        with pytest.raises(TypeError, match="array"):
            there.exp().numpy()
