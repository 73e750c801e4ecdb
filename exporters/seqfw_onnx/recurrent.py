"""The native RNN, LSTM and GRU nodes, for cells that declare a standard kernel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray
from torch import Tensor

from seqfw_onnx.building import Builder
from seqfw_onnx.markers import FusedMark

# For each kernel: the operator, and PyTorch's gate blocks in the order that ONNX wants them.
_KERNELS = {
    "rnn_tanh": ("RNN", [0]),
    "rnn_relu": ("RNN", [0]),
    "lstm": ("LSTM", [0, 3, 1, 2]),
    "gru": ("GRU", [1, 0, 2]),
    "gru_reset_before": ("GRU", [1, 0, 2]),
}


def native_node(build: Builder, mark: FusedMark, inputs: Sequence[ir.Value | None]) -> ir.Node:
    directions = [fused for cell in mark.cells if (fused := cell.fused())]
    kernel = directions[0].kernel
    operator, order = _KERNELS[kernel]

    def gates(weights: Tensor) -> NDArray[Any]:
        blocks = np.split(weights.detach().numpy(), len(order))
        return np.concatenate([blocks[index] for index in order])

    attributes: dict[str, Any] = {
        "hidden_size": mark.cells[0].hidden_size,
        "direction": "bidirectional" if len(directions) == 2 else "forward",
    }
    if operator == "GRU":
        attributes["linear_before_reset"] = int(kernel == "gru")
    if kernel == "rnn_relu":
        attributes["activations"] = ["Relu"] * len(directions)
    x, *rest = inputs
    return build.node(
        operator,
        x,
        np.stack([gates(fused.input_weight) for fused in directions]),
        np.stack([gates(fused.hidden_weight) for fused in directions]),
        np.stack([np.concatenate([gates(f.input_bias), gates(f.hidden_bias)]) for f in directions]),
        *(rest if mark.has_lengths else [None, *rest]),
        outputs=1 + mark.cells[0].states,
        **attributes,
    )
