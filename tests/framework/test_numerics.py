"""Muon and the tie check, each against something independent."""

import pytest
import torch
from torch import nn

import toys
from seqfw.interfaces import TrainOptions
from seqfw.training.optimizer import Optimizer, orthogonalised
from seqfw.verification.agreement import is_tie


def test_newton_schulz_keeps_the_singular_vectors_and_levels_the_values():
    x = torch.randn(3, 32, 96, generator=torch.Generator().manual_seed(0)) * 50
    u, _, vh = torch.linalg.svd(x, full_matrices=False)
    in_their_axes = u.mT @ orthogonalised(x) @ vh.mT
    values = in_their_axes.diagonal(dim1=1, dim2=2)
    torch.testing.assert_close(in_their_axes, values.diag_embed(), atol=1e-3, rtol=0)
    assert values.min() > 0.6 and values.max() < 1.25


@pytest.mark.parametrize("shape", [(48, 64), (64, 48)])
def test_muon_steps_as_pytorchs_does_and_leaves_narrow_layers_to_adam(shape):
    def network():
        torch.manual_seed(0)
        return nn.Sequential(nn.Linear(*shape, bias=False), nn.Linear(shape[1], 2, bias=False))

    start, ours, theirs = network(), network(), network()
    optimizer = Optimizer(ours, TrainOptions(optimizer="muon", weight_decay=0.1), bf16=False)
    muon = torch.optim.Muon([theirs[0].weight], 0.01, 0.1, adjust_lr_fn="match_rms_adamw")
    adam = torch.optim.AdamW([theirs[1].weight], 0.01, (0.9, 0.98), weight_decay=0.1)
    for _ in range(3):
        for a, b in zip(ours.parameters(), theirs.parameters(), strict=True):
            a.grad = torch.randn_like(a)
            b.grad = a.grad.clone()
        optimizer.step(0.01)
        muon.step()
        adam.step()
    moved, expected = (model[0].weight - start[0].weight for model in (ours, theirs))
    assert (moved - expected).norm() < 0.25 * expected.norm()  # the two level the singular values only roughly
    torch.testing.assert_close(ours[1].weight, theirs[1].weight)


def test_only_a_choice_that_rounding_can_change_is_a_tie(tmp_path):
    run, row = toys.untrained(toys.build(tmp_path, toys.small())), {"text": "great film"}
    output = run.head.output
    output.weight.data[1] = output.weight.data[0]

    def passes(lead, **changed):
        output.bias.data = torch.tensor([1 + lead, 1.0])
        [expected] = run.answer([row], {})
        return is_tie(run, row, {}, expected, expected | changed)

    assert passes(0, label="pos")
    assert not passes(5e-4, label="pos")
    assert not passes(0, score=0.6)
    assert output.bias.tolist() == [1, 1]
