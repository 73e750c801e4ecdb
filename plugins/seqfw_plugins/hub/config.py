"""Checks a checkpoint's JSON against the options that declare what we implement."""

from typing import Any, TypeVar

from pydantic import ValidationError

from seqfw import SeqfwError, plugin

T = TypeVar("T", bound=plugin.Options)


def checked(options: type[T], config: dict[str, Any], where: str) -> T:
    """Keys that `options` does not declare are ignored. `where` names the file."""
    try:
        return options.model_validate({key: value for key, value in config.items() if key in options.model_fields})
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "missing":
            raise SeqfwError(f"{where} lacks {key}. Save the checkpoint again, or choose another.") from None
        raise SeqfwError(
            f"{where} has {key}={first['input']!r}, which seqfw does not implement ({first['msg']}). "
            "Choose another checkpoint."
        ) from None
