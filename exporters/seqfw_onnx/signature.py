"""Gives a traced graph its public inputs and outputs: strings, empty batches and optional settings."""

from collections.abc import Sequence

import numpy as np
import onnx_ir as ir

from seqfw.layers import REPLACEMENT
from seqfw.tasks import Description
from seqfw_onnx.building import Builder, like

_PAD = "<pad>"


def add_signature(
    model: ir.Model, description: Description, outputs: Sequence[str], alphabet: list[int] | None
) -> None:
    """With an `alphabet`, texts come and go as strings. Without one, as code points and indexes."""
    graph = model.graph
    build = Builder(graph)
    traced = list(graph.inputs)
    graph.inputs.clear()
    for item, inner in zip(description.inputs, traced, strict=False):
        if item.columns:
            public = ir.val(item.name, ir.DataType.FLOAT, ["batch", "steps", len(item.columns)])
        elif alphabet:
            public = ir.val(item.name, ir.DataType.STRING, ["batch"])
        else:
            public = ir.val(item.name, ir.DataType.INT32, ["batch", f"{item.name}_characters"])
        graph.inputs.append(public)
        batch = build.op("Shape", public, end=1)
        if alphabet and not item.columns:
            inner.replace_all_uses_with(_code_points(build, public, batch, alphabet))
        else:
            inner.replace_all_uses_with(_not_empty(build, public, 3 if item.columns else 2))
    for (name, default), inner in zip(description.settings.items(), traced[len(description.inputs) :], strict=True):
        # An input that is an initializer too is optional.
        setting = like(inner, name)
        setting.const_value = ir.tensor(description.setting_array(name, default), name=name)
        graph.inputs.append(setting)
        graph.register_initializer(setting)
        inner.replace_all_uses_with(setting)

    results = list(graph.outputs)
    graph.outputs.clear()
    for name, inner in zip(outputs, results, strict=True):
        assert inner.shape is not None
        result = build.op("Slice", inner, [0], batch, [0])
        result.type = inner.type
        if alphabet and name in description.strings:
            result = build.op("Gather", np.array(description.strings[name], object), result)
            result.dtype = ir.DataType.STRING
        sizes = [size if isinstance(size, int) else f"{name}_{axis}" for axis, size in enumerate(inner.shape)]
        result.name, result.shape = name, ir.Shape(["batch", *sizes[1:]])
        graph.outputs.append(result)
    if alphabet:
        model.opset_imports.update({"com.microsoft": 1, "ai.onnx.ml": 2})
    graph.sort()


def _code_points(build: Builder, texts: ir.Value, batch: ir.Value, alphabet: list[int]) -> ir.Value:
    # Only its split into characters is used: its other modes give no offsets, and drop Chinese.
    characters = build.node(
        "Tokenizer", texts, domain="com.microsoft", mark=0, mincharnum=1, pad_value=_PAD, separators=[""]
    )
    points = build.node(
        "LabelEncoder",
        characters.outputs[0],
        domain="ai.onnx.ml",
        keys_strings=[_PAD, *map(chr, alphabet)],
        values_int64s=[0, *alphabet],
        default_int64=REPLACEMENT,
    ).outputs[0]
    # As in `_not_empty`: a row where there is none, and always a column, which is cheaper than finding out.
    lacking = build.op("Cast", build.op("Less", batch, [0, 0, 1, 2**62]), to=ir.DataType.INT64)
    return build.op("Pad", build.op("Flatten", points), lacking)  # for an empty batch, the Tokenizer gives one axis


def _not_empty(build: Builder, numbers: ir.Value, rank: int) -> ir.Value:
    """An empty batch crashes onnxruntime's recurrent nodes, and zero steps break Scan: pad to 1 × 1."""
    lacking = build.op("Max", build.op("Sub", [1], build.op("Shape", numbers)), [0])
    return build.op("Pad", numbers, build.op("Concat", [0] * rank, lacking, axis=0))
