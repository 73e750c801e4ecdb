import pytest
import torch
from torch import nn
from torch.testing import assert_close

import toys
from seqfw.layers.recurrence import step_by_step, unroll

PEERS = {
    "rnn": ("rnn", nn.RNN),
    "relu": ({"type": "rnn", "activation": "relu"}, lambda *a, **k: nn.RNN(*a, nonlinearity="relu", **k)),
    "lstm": ("lstm", nn.LSTM),
    "gru": ("gru", nn.GRU),
}
each_peer = pytest.mark.parametrize(("table", "peer"), PEERS.values(), ids=PEERS)


def copy_weights(cell, peer, suffix="l0"):
    for ours, name in [(cell.from_input, "ih"), (cell.from_state, "hh")]:
        getattr(peer, f"weight_{name}_{suffix}").data.copy_(ours.weight)
        getattr(peer, f"bias_{name}_{suffix}").data.copy_(ours.bias)


def linear_rnn(w):
    cell = toys.component("cell", {"type": "rnn", "activation": "identity"}, 1, 1).requires_grad_(False)
    for layer, weight in [(cell.from_input, 1), (cell.from_state, w)]:
        layer.weight.fill_(weight)
        layer.bias.zero_()
    return cell


def test_a_linear_rnn_halves_its_state():
    outputs, _ = unroll(linear_rnn(0.5), torch.tensor([[[1.0], [0], [0]]]))
    assert outputs.flatten().tolist() == [1, 0.5, 0.25]


@pytest.mark.parametrize(("w", "gradient"), [(0.9, 0.042), (1.1, 17.4)])
def test_a_gradient_vanishes_or_explodes_over_30_steps(w, gradient):
    first = torch.ones(1, 1, requires_grad=True)
    _, (last,) = unroll(linear_rnn(w), torch.zeros(1, 30, 1), (first,))
    last.sum().backward()
    assert first.grad.item() == pytest.approx(gradient, rel=0.01)


def test_two_worked_steps_of_the_lstm():
    f = torch.tensor([[0.82, 0.15, 0.91, 0.53], [0.75, 0.88, 0.42, 0.61]])
    i = torch.tensor([[0.31, 0.72, 0.08, 0.64], [0.55, 0.36, 0.81, 0.47]])
    g = torch.tensor([[0.45, -0.38, 0.79, 0.11], [0.62, 0.19, -0.53, 0.71]])
    o = torch.tensor([[0.62, 0.41, 0.73, 0.28], [0.48, 0.67, 0.55, 0.39]])
    c = torch.tensor([[0.14, -0.27, 0.06, 0.07], [0.45, -0.17, -0.40, 0.37]])
    h = torch.tensor([[0.09, -0.11, 0.04, 0.02], [0.20, -0.11, -0.21, 0.14]])
    cell = toys.component("cell", "lstm", 2, 4).requires_grad_(False)
    for weights in cell.parameters():
        weights.zero_()
    cell.from_input.weight.copy_(torch.cat([i.logit(), f.logit(), g.atanh(), o.logit()], 1).T)
    state = cell.initial_state(torch.zeros(1))
    for step, x in enumerate(torch.eye(2)[:, None]):
        gates = {"input": i[step], "forget": f[step], "candidate": g[step], "output": o[step]}
        assert_close({name: gate[0] for name, gate in cell.gates(x, state).items()}, gates)
        output, state = cell(x, state)
        assert_close((output[0], state[1][0]), (h[step], c[step]), atol=0.01, rtol=0)


def test_the_textbook_gru_resets_before_its_affine_map():
    cell = toys.component("cell", {"type": "gru", "reset": "before"}, 3, 4)
    x, h = torch.randn(5, 3), torch.randn(5, 4)
    w_r, w_keep, w = torch.cat([cell.from_state.weight, cell.from_input.weight], 1).chunk(3)
    b_r, b_keep, b = (cell.from_state.bias + cell.from_input.bias).chunk(3)
    r = (torch.cat([h, x], 1) @ w_r.T + b_r).sigmoid()
    z = (-torch.cat([h, x], 1) @ w_keep.T - b_keep).sigmoid()
    candidate = (torch.cat([r * h, x], 1) @ w.T + b).tanh()
    assert_close(unroll(cell, x[:, None], (h,))[0][:, 0], (1 - z) * h + z * candidate)
    assert_close(cell.gates(x, (h,)), {"reset": r, "update": z, "candidate": candidate})


@each_peer
def test_steps_equal_torch(table, peer):
    cell, peer = toys.component("cell", table, 3, 4), peer(3, 4, batch_first=True)
    copy_weights(cell, peer)
    x = torch.randn(2, 6, 3)
    assert_close(step_by_step(cell, x, cell.initial_state(x))[0], peer(x)[0])


@each_peer
def test_the_fused_kernel_equals_the_steps_and_so_do_its_gradients(table, peer):
    cell = toys.component("cell", table, 3, 4).train()
    x, state = torch.randn(2, 6, 3), tuple(torch.randn(2, 4) for _ in range(cell.states))
    steps = step_by_step(cell, x, state)
    cell.register_forward_hook(lambda *_: pytest.fail("The kernel was not used."))
    fused = unroll(cell, x, state)
    assert_close(fused, steps)
    assert_close(*(torch.autograd.grad(y.square().sum(), list(cell.parameters())) for y, _ in (fused, steps)))


def test_a_subclass_that_changes_the_step_does_not_inherit_the_kernel():
    lstm = toys.component("cell", "lstm", 3, 4)

    class Silent(type(lstm)):
        def forward(self, x, state):
            output, state = super().forward(x, state)
            return output * 0, state

    assert not unroll(Silent(lstm.options, 3, 4), torch.randn(2, 5, 3))[0].any()


@pytest.mark.parametrize("name", ["lstm", "minimal"])
def test_the_last_state_is_at_each_rows_own_end(name):
    cell, x, lengths = toys.component("cell", name, 3, 4), torch.randn(3, 5, 3), torch.tensor([2, 5, 1])
    _, state = unroll(cell, x, lengths=lengths)
    for row, length in enumerate(lengths):
        assert_close(tuple(part[row, None] for part in state), unroll(cell, x[row, None, :length])[1])


@each_peer
def test_a_stacked_bidirectional_encoder_equals_torch_on_packed_rows(table, peer):
    options = {"type": "recurrent", "cell": table, "hidden": 4, "layers": 2, "bidirectional": True}
    encoder = toys.component("encoder", options, 3)
    peer = peer(3, 4, 2, batch_first=True, bidirectional=True)
    for depth, (forward, backward) in enumerate(encoder.layers):
        copy_weights(forward, peer, f"l{depth}")
        copy_weights(backward, peer, f"l{depth}_reverse")
    x, lengths = torch.randn(3, 5, 3), torch.tensor([5, 3, 1])
    packed, last = peer(nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True))
    expected, _ = nn.utils.rnn.pad_packed_sequence(packed, batch_first=True)
    states, real = encoder(x, lengths), torch.arange(5) < lengths[:, None]
    assert_close(states[real], expected[real])
    h = last[0] if isinstance(last, tuple) else last
    assert_close(encoder.last(states, lengths), torch.cat([h[-2], h[-1]], 1))


def test_the_cnn_is_a_sum_over_each_window_and_ignores_padding():
    encoder = toys.component("encoder", {"type": "cnn", "widths": [3], "filters": 2}, 4)
    x, [convolution] = torch.randn(1, 6, 4), encoder.convolutions
    for step, state in enumerate(encoder(x, torch.tensor([4]))[0, :4]):
        terms = [convolution.weight[:, :, k] @ x[0, step + k - 1] for k in range(3) if 0 <= step + k - 1 < 4]
        assert_close(state, (sum(terms) + convolution.bias).relu())
    deep = toys.component("encoder", {"type": "cnn", "widths": [2, 5], "filters": 3, "layers": 3}, 4)
    assert_close(deep(x, torch.tensor([4]))[:, :4], deep(x[:, :4], torch.tensor([4])))
