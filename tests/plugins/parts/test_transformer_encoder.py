import torch
from torch import nn

import toys


def test_unpadded_layers_are_torchs_on_each_sequence_alone():
    encoder = toys.component("encoder", {"type": "transformer", "dim": 8, "heads": 2, "layers": 1}, 8)
    [ours] = encoder.layers
    theirs = nn.TransformerEncoderLayer(8, 2, 512, 0.0, batch_first=True, norm_first=True)
    theirs.self_attn.in_proj_weight, theirs.self_attn.in_proj_bias = ours.attention.input.parameters()
    theirs.self_attn.out_proj = ours.attention.output
    theirs.linear1, theirs.linear2 = ours.feed_forward.up, ours.feed_forward.down
    vectors, lengths = torch.randn(4, 5, 8, requires_grad=True), [2, 0, 5, 1]
    states = encoder(vectors, torch.tensor(lengths))
    assert states.isfinite().all()
    for row in (0, 2, 3):
        x = encoder.input_norm(vectors[row, : lengths[row]]) + encoder.positions(torch.arange(lengths[row]))
        found, expected = states[row, : lengths[row]], encoder.norm(theirs(x[None]))[0]
        torch.testing.assert_close(found, expected)
        slopes = (torch.autograd.grad(y[:, 0].sum(), vectors, retain_graph=True) for y in (found, expected))
        torch.testing.assert_close(*slopes)
