import pytest
import torch

import seqfw
import toys

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")]


@pytest.mark.parametrize("form", ["text", "codepoints"])
@pytest.mark.parametrize("head", toys.SPECS)
def test_each_head_trains_on_cuda_and_answers_there_as_on_the_cpu(tmp_path, head, form):
    run = toys.build(tmp_path, toys.SPECS[head], toys.data_for(head, tmp_path), {"train.precision": "auto"})
    seqfw.train(run, device="cuda")
    file, inputs = seqfw.export(run, tmp_path / "model.onnx", input=form), toys.inputs_for(head)
    expected = toys.load(run).predict(inputs)
    for model in (run, file):
        toys.assert_same_answers(seqfw.load(model, device="cuda").predict(inputs), expected)
