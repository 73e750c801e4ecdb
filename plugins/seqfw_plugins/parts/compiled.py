"""Compiles the loops that tensor code cannot make fast."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])

_jit: Any = numba.njit


def kernel(function: F) -> F:
    """Free of the GIL, so that a thread pool can drive it."""
    compiled: F = _jit(nogil=True, fastmath=True, error_model="numpy")(function)
    return compiled


def cached_kernel(function: F) -> F:
    """A kernel that is kept in the user's cache folder, as compiling it takes longer than a small problem does."""
    config: Any = numba.config
    chosen = config.CACHE_DIR
    try:
        config.CACHE_DIR = chosen or str(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "seqfw"))
        compiled: F = _jit(nogil=True, fastmath=True, error_model="numpy", cache=True)(function)
    except RuntimeError:  # there is no folder that it may write to
        return kernel(function)
    finally:
        config.CACHE_DIR = chosen
    return compiled


def lean_kernel(function: F) -> F:
    """A kernel that allocates nothing, which spares it counting references to each row that it touches."""
    compiled: F = _jit(nogil=True, fastmath=True, error_model="numpy", _nrt=False, forceinline=True)(function)
    return compiled


@lean_kernel
def prefetch(matrix: Any, row: int, width: int) -> None:
    """Asks the processor for a float32 row that will soon be written. Rows lie all over memory."""
    for column in range(0, width + 15, 16):
        _prefetch(matrix.ctypes.data + row * matrix.strides[0] + 4 * min(column, width - 1))  # type: ignore[call-arg]


@intrinsic  # type: ignore[untyped-decorator, unused-ignore]
def _prefetch(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        number = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(arguments[0], cgutils.voidptr_t), number(1), number(3), number(1)])

    return numba.void(numba.int64), generate
