"""Each kind of repetition, side by side in one graph, since a trace takes seconds."""

from collections import Counter

import onnx_ir as ir
import onnxruntime
import pytest
import torch
from torch import nn

import toys
from seqfw.control import dynamic_size, loop, scan
from seqfw.layers.recurrence import unroll, unroll_both_ways
from seqfw.prediction.devices import open_session
from seqfw_onnx import optimization
from seqfw_onnx.tracing import trace

CELLS = ["rnn", {"type": "rnn", "activation": "relu"}, "lstm", "gru", {"type": "gru", "reset": "before"}]


def add(state, x, constants):
    total = state[0] * constants[0] + x[0]
    return (total,), (total,)


def grow(state, constants):
    rows = torch.cat([state[0], state[0][:, -1:] + 1], 1)
    return rows[:, -1].max() < constants[0].sum(), (rows,)


class Repetitions(nn.Module):
    def __init__(self):
        super().__init__()
        self.cells = nn.ModuleList(toys.component("cell", table, 3, 3) for table in CELLS)

    def forward(self, x, lengths):
        real = (torch.arange(x.shape[1]) < lengths[:, None])[:, :, None]
        results = []
        for cell in self.cells:
            outputs, state = unroll(cell, x, (x[:, 0],) * cell.states, lengths)
            results += [outputs * real, *state, unroll_both_ways(cell, cell, x, lengths) * real]
        (last,), (totals,) = scan(add, (x[:, 0] * 0,), (x,), (x[:, 0],), reverse=True)
        return (*results, last, totals, *loop(grow, (lengths[:, None] * 0,), (lengths,)))


def test_cells_scan_and_loop_become_their_own_nodes_and_run_at_other_sizes():
    module = Repetitions().eval()
    model = trace(module, module, (torch.randn(4, 5, 3), torch.tensor([5, 2, 3, 1])), [[0, 1], [0]])
    optimization.finish(model)
    counts = Counter(node.op_type for node in model.graph)
    assert [counts[name] for name in ("RNN", "LSTM", "GRU", "Scan", "Loop")] == [4, 2, 4, 1, 1]
    session = open_session(ir.to_proto(model).SerializeToString(), "cpu", 1)
    for lengths in ([1], [7, 1], [2, 2, 1, 2, 2, 1]):
        inputs = torch.randn(len(lengths), max(lengths), 3), torch.tensor(lengths)
        feeds = {item.name: x.numpy() for item, x in zip(session.get_inputs(), inputs, strict=True)}
        for actual, expected in zip(session.run(None, feeds), module(*inputs), strict=True):
            assert actual == pytest.approx(expected.detach().numpy(), abs=1e-4, rel=1e-4)


OPERATIONS = {
    "casts": lambda x: (
        x + (x > 0),
        x.long() / 3,
        x.long() * 0.5,
        torch.where(x > 0, 1, x),
        x * x.shape[0],
        x.double(),
    ),
    "numbers near 0 and 1": lambda x: (x * 0 / (x * 0 + 1e-9), (x * 1.000005 - x) * 1e4),
    "chosen items": lambda x: (
        x.masked_select(x > -9),
        x.masked_select(x[:, :1] > -9),
        x.take((x.flatten() > 0).long() - 1),
    ),
    "tested views": lambda x: (
        x.reshape(-1, 3),
        x.flatten(1),
        x.flatten(0, -2),
        x.flatten(1, 1),
        x.unflatten(-1, (2, -1)),
        x.flatten(0, 1).unflatten(0, (x.shape[0], -1)),
        x.transpose(0, 1).contiguous(),
    ),
    "squeezing": lambda x: (x.squeeze(2), x[:, :, :1].squeeze(-1), x[:, :, :1, None].squeeze((2, 3)), x.squeeze((2,))),
    "subtracting": lambda x: (1 - x, 1 - x.long(), 1.5 - x.long(), x.shape[1] - x.long(), torch.rsub(x, 1, alpha=2)),
    "cosine": lambda x: (torch.cosine_similarity(x, x[:, :1], -1), torch.cosine_similarity(x, 0 * x)),
    "narrowing": lambda x: (x.narrow(2, -3, 2), x.narrow(1, -2, 2), x.narrow(1, 1, x.shape[1] - 1)),
    "other views": lambda x: (x.movedim(0, 2), x.view_as(x), *x.tensor_split(4, 2), x.ravel()),
    "taking": lambda x: (x.take((x > 0).long() * 7), x[0, 0].take((x > 0).long() - 1)),
    "selecting": lambda x: (x.index_select(1, (x[0, 0] > 0).long()), x.index_select(-1, (x[0, 0, 0] > 0).int())),
    "sizes": lambda x: (x.new_ones(x.shape[0], dynamic_size(x.long()), x.shape[1]),),
    "in place": lambda x: ((y := x.clone())[:, 0].add_(1), y),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_operators_are_pytorchs_whether_or_not_they_must_be_decomposed(name):
    def doubled(x):
        return tuple(2 * result for result in OPERATIONS[name](x))

    model = trace(nn.Identity(), doubled, (torch.randn(4, 5, 6),), [[0, 1]])
    optimization.finish(model)
    session, x = open_session(ir.to_proto(model).SerializeToString(), "cpu", 1), 3 * torch.randn(2, 7, 6)
    for actual, expected in zip(session.run(None, {session.get_inputs()[0].name: x.numpy()}), doubled(x), strict=True):
        torch.testing.assert_close(torch.from_numpy(actual), expected)


class Chunks(nn.Module):
    def forward(self, x):
        return tuple(2 * piece for count in (1, 2, 4, 5, 9) for piece in x.chunk(count, 1))


def test_chunks_are_pytorchs_where_there_is_one_or_fewer_than_were_asked_for():
    module, x = Chunks(), torch.randn(4, 6)
    model = trace(module, module, (x,), [[0]])
    optimization.finish(model)
    session = open_session(ir.to_proto(model).SerializeToString(), "cpu", 1)
    found = session.run(None, {session.get_inputs()[0].name: x.numpy()})
    assert [piece.tolist() for piece in found] == [piece.tolist() for piece in module(x)]


@pytest.mark.parametrize(
    ("layer", "fused"),
    [
        (nn.GELU(), "Gelu"),
        (nn.GELU("tanh"), "FastGelu"),
        (nn.RMSNorm(6, 1e-2), "SimplifiedLayerNormalization"),
        (nn.RMSNorm(6), "SimplifiedLayerNormalization"),
    ],
    ids=str,
)
def test_onnxruntime_fuses_a_layer_inside_a_loop_into_one_node(tmp_path, layer, fused):
    def stepwise(x):
        return scan(lambda state, step, _: ((), (-layer(step[0]),)), (), (x,))[1]

    for weights in layer.parameters():
        nn.init.normal_(weights)
    x = torch.randn(3, 4, 6) * torch.tensor([1e-4, 0.1, 3])[:, None, None]
    model = trace(layer, stepwise, (x,), [[0, 1]])
    optimization.finish(model)
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "loaded.onnx")
    session = onnxruntime.InferenceSession(ir.to_proto(model).SerializeToString(), options, ["CPUExecutionProvider"])
    assert fused in {node.op_type for node in ir.load(tmp_path / "loaded.onnx").graph.all_nodes()}
    [found] = session.run(None, {session.get_inputs()[0].name: x.numpy()})
    assert found == pytest.approx(-layer(x).detach().numpy(), rel=1e-4, abs=1e-6)
