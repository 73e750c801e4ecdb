"""Applies `--set KEY=VALUE` to a spec's table."""

import copy
import re
import tomllib
from collections.abc import Mapping
from typing import Any

from seqfw.errors import SeqfwError


def parse_override(text: str) -> tuple[str, Any]:
    """Splits KEY=VALUE. The value is TOML where it can be, and a bare string otherwise."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise SeqfwError(f"--set {text}: write it as KEY=VALUE, such as train.epochs=5.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        quoted = re.fullmatch(r'"([^"]*)"', value.strip())  # with a backslash that TOML does not know, as in "\d+"
        return key.strip(), quoted[1] if quoted else value.strip()


def apply_overrides(table: dict[str, Any], overrides: Mapping[str, Any]) -> set[str]:
    """Changes `table`. Returns the leftovers: the dotted keys that were written for a `type` that was then changed.

    A new type drops those that it lacks. A key that the user set is never one of them.
    """
    leftovers: set[str] = set()
    user_keys = [".".join(steps(key)) for key in overrides]
    for key, value in overrides.items():
        *path, last = steps(key)
        parent, place = _find_parent(table, key), ".".join(path)
        if last == "type" and path and isinstance(parent, dict) and parent.get("type") != value:
            leftovers.update(f"{place}.{name}" for name in parent)
        else:  # what stood under this key is replaced
            leftovers = {other for other in leftovers if not is_within(other, ".".join([*path, last]))}
        parent[_index(parent, last, key, place)] = copy.deepcopy(value)
    return {other for other in leftovers if not any(is_within(key, other) for key in user_keys)}


def steps(key: str) -> list[str]:
    return re.findall(r"[^.\[\]]+", key) or [key]


def is_within(key: str, place: str) -> bool:
    return key == place or key.startswith(f"{place}.")


def _find_parent(table: dict[str, Any], key: str) -> Any:
    """The table or list that holds the key's last step. Missing tables are made on the way."""
    path = steps(key)
    node: Any = table
    for depth, step in enumerate(path[:-1]):
        index = _index(node, step, key, ".".join(path[:depth]))
        if isinstance(node, dict):
            node.setdefault(index, {})
        if isinstance(node[index], str):  # `cell = "gru"` is short for {type = "gru"}
            node[index] = {"type": node[index]}
        node = node[index]
    return node


def _index(node: Any, step: str, key: str, place: str) -> Any:
    if isinstance(node, dict):
        return step
    if isinstance(node, list) and step.isdecimal() and int(step) < len(node):
        return int(step)
    raise SeqfwError(f"--set {key}: {place} has no item '{step}'.")
