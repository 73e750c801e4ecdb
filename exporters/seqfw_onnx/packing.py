"""Stores large constants in few bytes. onnxruntime unpacks each once, when it loads the file."""

from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from seqfw_onnx.building import Builder, replace

Array = NDArray[Any]

_SMALLEST = 4096
_SHORTEST_ROW = 16
"""A shorter row does not repay a scale of its own."""

_LARGE_TABLE = 1_000_000
"""A table of this many numbers stays in 8 bits in memory. Only the rows that are looked up are unpacked."""

_VOCABULARY, _LARGEST_EXACT = 200_000, 8_000_000
"""A smaller table is not worth the time to unpack it, and a larger one is a checkpoint's, whose values all differ."""

_FINGERPRINTS = 65_521
_HEAVY_KEYS = 0.15
"""Only keys that take this share of a file become fingerprints. A tokenizer's never do."""


def pack_constants(model: ir.Model) -> None:
    build = Builder(model.graph)
    constants = {
        value: tensor.numpy()
        for value in model.graph.initializers.values()
        if (tensor := value.const_value) and tensor.size >= _SMALLEST and tensor.dtype != ir.DataType.STRING
    }
    keys = {value: test for value, array in constants.items() if (test := _key_test(value, array))}
    if sum(constants[value].nbytes for value in keys) > _HEAVY_KEYS * sum(a.nbytes for a in constants.values()):
        for value, test in keys.items():  # one unknown key in 65,521 then passes for a known one
            constants[value] = constants[value] % _FINGERPRINTS
            assert test.graph is not None
            test.replace_input_with(1, Builder(test.graph, model.graph).op("Mod", test.inputs[1], _FINGERPRINTS))
    for value, array in constants.items():
        finite = array.dtype == np.float32 and np.isfinite(array).all()
        if finite and _is_large_table(value, array):
            _unpack_rows_on_use(model, value, array)
        elif finite:
            replace(value, _floats(build, array))
        elif array.dtype.kind == "i" and _bytes(array) < array.itemsize:
            replace(value, _integers(build, array))
    model.graph.sort()


def pack_tables_exactly(model: ir.Model) -> None:
    """Stores the same values in fewer bytes, for the tables of a large vocabulary."""
    tables = {
        value: tensor.numpy()
        for value in model.graph.initializers.values()
        if (tensor := value.const_value) and tensor.size >= _VOCABULARY
        if (tensor.size <= _LARGEST_EXACT and _is_looked_up(value)) or _has_few_values(tensor.numpy())
    }
    build = Builder(model.graph)
    for value, array in tables.items():
        if array.dtype.kind == "i" and _bytes(array) < array.itemsize:
            replace(value, _integers(build, array))
        elif array.dtype == np.float32 and len(book := np.unique(array)) <= 2**16:
            replace(value, _looked_up(build, book, np.searchsorted(book, array)))
    model.graph.sort()


def rounded(array: Array, axes: tuple[int, ...], levels: int = 127) -> tuple[Array, Array]:
    """int8 values, and the scales that they share along `axes`."""
    largest = np.maximum(array.max(axes, keepdims=True), -array.min(axes, keepdims=True))
    scales = (largest / levels).clip(min=1e-30).astype(np.float32)
    steps = array / scales
    return steps.round(out=steps).astype(np.int8), scales


def _has_few_values(array: Array) -> bool:
    """Judged by a sample."""
    return array.dtype == np.float32 and len(np.unique(array.flat[:: array.size // _SMALLEST | 1])) <= 256


def _is_looked_up(value: ir.Value) -> bool:
    return all(use.node.op_type in ("Gather", "GatherElements") and use.idx == 0 for use in value.uses())


def _is_large_table(value: ir.Value, array: Array) -> bool:
    looked_up = all(
        use.node.op_type == "Gather" and use.idx == 0 and not use.node.attributes.get_int("axis")
        for use in value.uses()
    )
    return looked_up and array.ndim == 2 and array.size >= _LARGE_TABLE and array.shape[1] >= _SHORTEST_ROW


def _unpack_rows_on_use(model: ir.Model, table: ir.Value, array: Array) -> None:
    levels, scales = map(Builder(model.graph).constant, rounded(array, (-1,)))
    for lookup in list(table.consumers()):
        assert lookup.graph is not None
        build, rows = Builder(lookup.graph, model.graph), lookup.inputs[1]
        floats = build.op("Cast", build.op("Gather", levels, rows), to=ir.DataType.FLOAT)
        replace(lookup.outputs[0], build.op("Mul", floats, build.op("Gather", scales, rows)))


def _floats(build: Builder, array: Array) -> ir.Value:
    for axes in ((-1,), tuple(range(1, array.ndim))):
        if array.ndim > 1 and np.prod([array.shape[axis] for axis in axes]) >= _SHORTEST_ROW:
            levels, scales = rounded(array, axes)
            return build.op("Mul", build.op("Cast", levels, to=ir.DataType.FLOAT), scales)
    # 256 values: some where most of the numbers lie, and some spread evenly for the few large ones.
    book = np.unique(array)
    if len(book) > 256:
        book = np.unique(np.r_[0, np.quantile(book, np.linspace(0, 1, 160)), np.linspace(book[0], book[-1], 95)])
    return _looked_up(build, book.astype(np.float32), np.searchsorted((book[1:] + book[:-1]) / 2, array))


def _looked_up(build: Builder, book: Array, codes: Array) -> ir.Value:
    narrow = codes.astype(np.uint8 if len(book) <= 256 else np.uint16)
    return build.op("Gather", book, build.op("Cast", narrow, to=ir.DataType.INT32))


def _bytes(array: Array) -> int:
    return max(((int(array.max()) - int(array.min())).bit_length() + 7) // 8, 1)


def _integers(build: Builder, array: Array) -> ir.Value:
    book, codes = np.unique(array, return_inverse=True)
    if len(book) <= 256:
        return _looked_up(build, book, codes.reshape(array.shape))
    least = int(array.min())
    planes = (array[..., None].astype(np.int64) - least) >> 8 * np.arange(_bytes(array)) & 255
    weighted = build.op(
        "Mul", build.op("Cast", planes.astype(np.uint8), to=ir.DataType.INT64), 256 ** np.arange(_bytes(array))
    )
    whole = build.op("Add", build.op("ReduceSum", weighted, [-1], keepdims=0), least)
    return build.op("Cast", whole, to=ir.DataType.from_numpy(array.dtype))


def _key_test(value: ir.Value, array: Array) -> ir.Node | None:
    """The comparison, if all that happens to these integers is that some are picked and compared with others."""
    for kind in ("GatherElements", "Equal"):
        uses = list(value.uses())
        if array.dtype != np.int64 or len(uses) != 1 or (uses[0].node.op_type, uses[0].idx) != (kind, 0):
            return None
        value = uses[0].node.outputs[0]
    return value.producer()
