"""Compiles the loops that tensor code cannot make fast."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Free of the GIL, so that a thread pool can drive it. Not cached, so that a read-only install works."""
    compiled: F = numba.njit(nogil=True, fastmath=True, error_model="numpy")(function)
    return compiled
