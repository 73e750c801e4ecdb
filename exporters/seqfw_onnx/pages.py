"""Stores once the pages that repeat in a long table of integers, such as one over the code points.

onnxruntime lays the table out again as it loads the file, so a look-up is still one node.
"""

import numpy as np
import onnx_ir as ir

from seqfw_onnx.building import Builder, replace

_PAGE, _SHORTEST, _LONGEST = 64, 2**16, 2**18
_TYPES = (np.int8, np.int16, np.int32, np.int64)


def store_pages_once(model: ir.Model) -> None:
    build = Builder(model.graph)
    for value in list(model.graph.initializers.values()):
        table = value.const_value
        if table is None or table.dtype != ir.DataType.INT64 or len(table.shape) != 1:
            continue
        if table.size % _PAGE or not _SHORTEST <= table.size <= _LONGEST:
            continue
        pages, order = np.unique(table.numpy().reshape(-1, _PAGE), axis=0, return_inverse=True)
        if 4 * pages.size < table.size:
            narrow = next(pages.astype(kind) for kind in _TYPES if (pages.astype(kind) == pages).all())
            rows = build.op("Gather", build.op("Cast", narrow, to=table.dtype), order.ravel().astype(np.int32))
            replace(value, build.op("Reshape", rows, [-1]))
    model.graph.sort()
