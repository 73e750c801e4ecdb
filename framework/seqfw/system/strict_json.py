"""JSON that every parser reads. The format has no NaN, which becomes null, and no infinity, which becomes a string."""

import json
from typing import Any


def to_json(value: Any, indent: int | None = None) -> str:
    try:
        return json.dumps(value, indent=indent, ensure_ascii=False, default=str, allow_nan=False)
    except ValueError:
        return json.dumps(json_value(value), indent=indent, ensure_ascii=False)


def json_value(value: Any) -> Any:
    """What a reader of `to_json(value)` gets."""
    return json.loads(json.dumps(value, default=str), parse_constant=lambda name: None if name == "NaN" else name)
