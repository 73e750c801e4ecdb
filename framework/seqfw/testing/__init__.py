"""The checks of `seqfw plugins check`, for a plugin's own tests."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

from seqfw.registry import Registry
from seqfw.testing.trials import outcomes

__all__ = ["check"]


def check(
    kind: str,
    name: str,
    *,
    options: Mapping[str, Any] | None = None,
    export: bool = True,
    plugins: Iterable[str | PathLike[str]] = (),
) -> list[str]:
    """Tries a component, with its `options`, on a toy task. Returns the names of the checks that it passed.

    Raises an AssertionError that says what to change, if any fails.
    """
    registry = Registry(plugins)
    found = dict(outcomes(registry.find(kind, name), options or {}, registry, export))
    if faults := [f"{title}: {fault}" for title, fault in found.items() if fault]:
        raise AssertionError("\n".join(faults))
    return list(found)
