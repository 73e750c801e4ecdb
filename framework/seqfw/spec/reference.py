"""Describes options, from their classes."""

import json
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from seqfw.options import Options, Part, slot_of


def option_rows(options: type[Options]) -> list[dict[str, str]]:
    rows = []
    for name, info in options.model_fields.items():
        if info.exclude:
            continue
        slot = slot_of(info)
        default = slot.default if slot else info.get_default(call_default_factory=True)
        shown = (
            "none"
            if default is None
            else default
            if isinstance(default, str | Path)
            else json.dumps(default, default=str)
        )
        rows.append(
            {
                "option": name,
                "takes": _spelled(info.annotation, slot.kind if slot else ""),
                "default": "required" if info.is_required() and not slot else str(shown),
                "meaning": " ".join((info.description or "").split()),
            }
        )
    return rows


def _spelled(annotation: Any, kind: str) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _spelled(arguments[0], kind)
    if origin is Literal:
        return ", ".join(map(str, arguments))
    if origin in (Union, UnionType):
        return " or ".join(_spelled(argument, kind) for argument in arguments)
    if origin in (list, tuple):
        return f"[{', '.join(_spelled(argument, kind) for argument in arguments)}]"
    return {NoneType: "none", Part: kind, Path: "path"}.get(annotation) or getattr(annotation, "__name__", "any")
