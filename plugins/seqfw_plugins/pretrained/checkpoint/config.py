"""Checks a checkpoint's JSON: each key is followed, known to be harmless, or refused by name."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from pydantic import ValidationError

from seqfw import SeqfwError, plugin

T = TypeVar("T", bound=plugin.Options)


def checked(options: type[T], config: dict[str, Any], where: str, harmless: Iterable[str] = ()) -> T:
    """`options` declares the keys and the values that we implement. Any other key must be empty, or match one of the
    patterns in `harmless`. `where` names the file."""
    try:
        found = options.model_validate({key: value for key, value in config.items() if key in options.model_fields})
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "missing":
            raise SeqfwError(f"{where} lacks {key}. Save the checkpoint again, or choose another.") from None
        raise SeqfwError(
            f"{where} has {key}={first['input']!r}, which seqfw does not implement ({first['msg']}). "
            + way_on(str(first["loc"][0]))
        ) from None
    known = [*options.model_fields, *harmless]
    others = {
        key: value
        for key, value in config.items()
        if value not in (None, "", [], {}) and not any(fnmatchcase(key, pattern) for pattern in known)
    }
    if others:
        listed = ", ".join(f"{key}={value!r:.60}" for key, value in others.items())
        raise SeqfwError(f"{where} has {listed}, which seqfw does not implement. {way_on(*others)}")
    return found


def way_on(*keys: str) -> str:
    names = ", ".join(f'"{key}"' for key in keys)
    return f"Choose another checkpoint, or do without that: --set 'representation.ignore_keys=[{names}]'"
