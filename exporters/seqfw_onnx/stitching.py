"""Turns the markers of a traced graph into Scan, Loop and native recurrent nodes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir

from seqfw_onnx.building import Builder, like, replace
from seqfw_onnx.markers import DOMAIN, BranchMark, FusedMark, ScanMark, SizeMark
from seqfw_onnx.recurrent import native_node


def resolve_leaves(graph: ir.Graph, marks: list[Any]) -> None:
    """Replaces the markers that have no body. The graph stays flat, which suits the optimizer."""
    build = Builder(graph)
    nodes = {node.attributes["mark"].as_int(): node for node in graph if node.domain == DOMAIN}
    for index, node in nodes.items():
        mark = marks[index]
        if isinstance(mark, SizeMark):
            shape = build.op("Shape", nodes[mark.marker].outputs[mark.output])
            outputs: Sequence[ir.Value] = [build.op("Gather", shape, mark.axis)]
        elif isinstance(mark, FusedMark):
            outputs = native_node(build, mark, node.inputs).outputs
        else:
            continue
        for old, new in zip(node.outputs, outputs, strict=True):
            replace(old, new)
        graph.remove(node, safe=True)
    graph.sort()


def cut_bodies(graph: ir.Graph, marks: list[Any]) -> None:
    """An inner End comes before the outer one, so bodies nest."""
    for end in [node for node in graph if (node.domain, node.op_type) == (DOMAIN, "End")]:
        _cut(graph, end, marks[end.attributes["mark"].as_int()])
        graph.sort()


def _cut(graph: ir.Graph, end: ir.Node, mark: Any) -> None:
    ends_with = [value for value in end.inputs if value is not None]
    begin = ends_with[0].producer()
    assert begin is not None
    within = set(begin.outputs)
    nodes = []
    for node in graph:
        if node is not end and any(value in within for value in _reads(node)):
            nodes.append(node)
            within.update(node.outputs)

    inputs = [like(value) for value in begin.outputs]
    # A body's output must be its own, even where the step passes a value through.
    copies = [ir.node("Identity", [value], outputs=[like(value)]) for value in ends_with[len(inputs) :]]
    for old, new in zip(begin.outputs, inputs, strict=True):
        old.replace_all_uses_with(new)
    graph.remove(nodes)
    outputs = [node.outputs[0] for node in copies]
    build = Builder(graph)
    if isinstance(mark, ScanMark):
        body = ir.Graph(inputs, outputs, nodes=nodes + copies, name=mark.name)
        xs, ys = len(inputs) - mark.states, len(outputs) - mark.states
        layout: dict[str, Any] = {"scan_input_axes": [1] * xs, "scan_input_directions": [int(mark.reverse)] * xs}
        if ys:
            layout |= {"scan_output_axes": [1] * ys, "scan_output_directions": [int(mark.reverse)] * ys}
        whole = build.node("Scan", *begin.inputs, outputs=len(outputs), body=body, num_scan_inputs=xs, **layout)
    else:
        counters = [ir.val("", dtype, []) for dtype in (ir.DataType.INT64, ir.DataType.BOOL)]
        first: list[Any] = [np.array(True), *begin.inputs]
        if isinstance(mark, BranchMark):
            first = [begin.inputs[-1], *begin.inputs[:-1]]
            copies.append(ir.node("Not", [counters[1]], outputs=[like(counters[1])]))
            outputs.insert(0, copies[-1].outputs[0])
        body = ir.Graph(counters + inputs, outputs, nodes=nodes + copies, name="step")
        whole = build.node("Loop", None, *first, outputs=len(inputs), body=body)
    for old, new in zip(end.outputs, whole.outputs, strict=True):
        replace(old, new)
    graph.remove([end, begin], safe=True)


def _reads(node: ir.Node) -> Iterator[ir.Value | None]:
    yield from node.inputs
    for attribute in node.attributes.values():
        if attribute.type == ir.AttributeType.GRAPH:
            for inner in attribute.as_graph():
                yield from _reads(inner)
