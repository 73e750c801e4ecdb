"""Replaces the nodes of bodies that have no CUDA kernel, as each would cost copies to the CPU at every step."""

import numpy as np
import onnx_ir as ir

from seqfw_onnx.building import Builder, replace


def use_cuda_kernels(model: ir.Model) -> None:
    for body in list(model.graph.subgraphs()):
        build = Builder(body, model.graph)
        for node in list(body):
            data = node.inputs[0] if node.inputs else None
            if data is None:
                continue
            if node.op_type == "Pad" and data.dtype == ir.DataType.INT64:
                _pad_by_concat(build, node)
            elif node.op_type == "GatherElements" and data.dtype == ir.DataType.INT16 and data.is_initializer():
                _widen_table(Builder(model.graph), node)
    model.graph.sort()


def _pad_by_concat(build: Builder, node: ir.Node) -> None:
    """Only where a constant is added before and after the last axis. A negative size cuts it."""
    data, pads, *others = node.inputs
    if pads is None or pads.const_value is None or len(others) > 1:
        return
    sizes = pads.const_value.numpy().reshape(2, -1)
    if sizes[:, :-1].any() or node.attributes.get_string("mode", "constant") != "constant":
        return
    value = others[0] if others and others[0] is not None else np.int64(0)
    leading = build.op("Shape", data, end=-1)

    def filling(size: int) -> list[ir.Value]:
        return [build.op("Expand", value, build.op("Concat", leading, [size], axis=0))] if size > 0 else []

    before, after = sizes[:, -1].tolist()
    if min(before, after) < 0:
        data = build.op("Slice", data, [max(-before, 0)], [after if after < 0 else 2**63 - 1], [-1])
    replace(node.outputs[0], build.op("Concat", *filling(before), data, *filling(after), axis=-1))


def _widen_table(build: Builder, node: ir.Node) -> None:
    """Only where what is gathered is cast at once. The file keeps 16 bits, and onnxruntime widens them as it loads."""
    [gathered] = node.outputs
    if all(use.node.op_type == "Cast" for use in gathered.uses()):
        node.replace_input_with(0, build.op("Cast", node.inputs[0], to=ir.DataType.INT32))
        gathered.dtype = ir.DataType.INT32
