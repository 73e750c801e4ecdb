"""Turns a regular expression into a table of states by classes of characters.

`re` parses the pattern, and says which characters each of its sets holds, so the table means what `re` means. The
libraries that make such tables have dialects of their own, with an ASCII `\\w`, and set no limit to their work.
"""

import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from re import _parser  # type: ignore[attr-defined]  # the only way to `re`'s syntax tree
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqfw_plugins.tag.rules.matches import LONGEST, USUAL_WIDTH

POINTS = sys.maxunicode + 1
_MOST_STATES, _MOST_NODES, _MOST_WORK = 5000, 20_000, 3_000_000
_TOO_LARGE = "it needs too many states. Make it simpler, or move its words to head.words"
_LOOKS = "it looks ahead or behind. A match already starts and ends at tokens' bounds"
_REFUSED = {
    "GROUPREF": "it has a back-reference",
    "GROUPREF_EXISTS": "it has a back-reference",
    "ASSERT": _LOOKS,
    "ASSERT_NOT": _LOOKS,
    "ATOMIC_GROUP": "it has an atomic group",
    "POSSESSIVE_REPEAT": "it has a possessive repeat",
}
_CATEGORIES = {items[0][1]: escape for escape, (kind, items) in _parser.CATEGORIES.items() if kind.name == "IN"}

Context = frozenset[int] | None
"""Of the sets that anchors look at, those that hold a character. None is the match's edge."""


class PatternError(Exception):
    """Why a pattern cannot become a table."""


@dataclass(frozen=True)
class Automaton:
    """State 0 is dead, and state 1 is the start."""

    edges: NDArray[np.intp]
    """[intervals] The first code point of each run that is treated alike."""
    classes: NDArray[np.intp]
    """[intervals]"""
    transitions: NDArray[np.intp]
    """[states, classes]"""
    accepts: NDArray[np.bool_]
    """[states]"""


class _Node(NamedTuple):
    following: list[int]
    characters: int | None = None
    """The number of the set that it reads a character of, or that its anchor looks at."""
    anchor: str = ""


class _Graph:
    """Thompson's construction, from the end backwards. Node 0 accepts."""

    def __init__(self, tree: Any) -> None:
        self.nodes = [_Node([])]
        self.sets: dict[tuple[str, int], int] = {}
        self.work = 0
        self.start = self._sequence(tree, tree.state.flags, 0)

    def closure(self, numbers: frozenset[int], before: Context, after: Context) -> set[int]:
        """The nodes that are reached from these with no character read."""
        reached, waiting = set(), list(numbers)
        while waiting:
            if (number := waiting.pop()) not in reached:
                reached.add(number)
                node = self.nodes[number]
                if node.characters is None or (node.anchor and _holds(node, before, after)):
                    waiting += node.following
        self.spend(len(reached))
        return reached

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > _MOST_WORK or len(self.nodes) > _MOST_NODES:
            raise PatternError(_TOO_LARGE)

    def _add(self, node: _Node) -> int:
        self.nodes.append(node)
        self.spend(1)
        return len(self.nodes) - 1

    def _set(self, source: str, flags: int) -> int:
        return self.sets.setdefault((source, flags & (re.IGNORECASE | re.ASCII | re.DOTALL)), len(self.sets))

    def _sequence(self, items: Any, flags: int, following: int) -> int:
        self.spend(1)
        for kind, value in reversed(list(items)):
            following = self._item(kind.name, value, flags, following)
        return following

    def _item(self, kind: str, value: Any, flags: int, following: int) -> int:
        match kind:
            case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN":
                return self._add(_Node([following], self._set(_source(kind, value), flags)))
            case "BRANCH":
                return self._add(_Node([self._sequence(items, flags, following) for items in value[1]]))
            case "SUBPATTERN":
                _, added, removed, items = value
                removed |= re.ASCII if added & re.UNICODE else 0
                return self._sequence(items, (flags | added) & ~removed, following)
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, items = value
                return self._repeat(least, most, items, flags, following)
            case "AT":
                looks_at = r"\w" if "BOUNDARY" in value.name else r"\n"
                by_line = flags & re.MULTILINE and value.name in ("AT_BEGINNING", "AT_END")
                anchor = value.name + "_LINE" * bool(by_line)
                return self._add(_Node([following], self._set(looks_at, flags & re.ASCII), anchor))
        raise PatternError(_REFUSED.get(kind, _LOOKS))

    def _repeat(self, least: int, most: int, items: Any, flags: int, following: int) -> int:
        first = following
        if most >= LONGEST:  # no match is long enough to tell it from `*`
            first = self._add(_Node([following]))
            self.nodes[first].following.append(self._sequence(items, flags, first))
        else:
            for _ in range(most - least):
                first = self._add(_Node([following, self._sequence(items, flags, first)]))
        for _ in range(least):
            first = self._sequence(items, flags, first)
        return first


def automaton(pattern: str) -> Automaton:
    """It accepts the texts of up to `LONGEST` characters that `re.fullmatch` does, if they end in no line break."""
    try:
        tree = _parser.parse(unicodedata.normalize("NFC", pattern))
        graph = _Graph(tree)
    except (re.error, OverflowError, RecursionError) as error:
        raise PatternError(f"it is no regular expression ({error})") from None
    shortest, longest = tree.getwidth()
    if shortest > LONGEST or not longest:
        raise PatternError(f"it matches no text of 1 to {LONGEST} characters")
    edges, classes, members = _partition(list(graph.sets))
    transitions, accepts = _determinise(graph, members)
    transitions, merged = np.unique(transitions, axis=1, return_inverse=True)
    return Automaton(edges, merged.ravel()[classes], transitions, accepts)


def _determinise(graph: _Graph, members: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """The subset construction. A state also knows the character before it, as far as anchors care."""
    watched = {node.characters for node in graph.nodes if node.anchor and node.characters is not None}
    contexts = [frozenset(watched.intersection(np.flatnonzero(column).tolist())) for column in members.T]
    classes_in = [np.flatnonzero(row).tolist() for row in members]
    states: list[tuple[frozenset[int], Context]] = [(frozenset(), None), (frozenset([graph.start]), None)]
    numbers = {state: number for number, state in enumerate(states)}
    rows, accepts = [], []
    for nodes, before in states:  # it grows
        targets = defaultdict[int, set[int]](set)
        for after in dict.fromkeys(contexts):
            for node in map(graph.nodes.__getitem__, graph.closure(nodes, before, after)):
                if node.characters is not None and not node.anchor:
                    graph.spend(len(classes_in[node.characters]))
                    for column in classes_in[node.characters]:
                        if contexts[column] == after:
                            targets[column].update(node.following)
        row = np.zeros(len(contexts), np.intp)
        for column, following in targets.items():
            state = frozenset(following), contexts[column]
            row[column] = numbers.setdefault(state, len(states))
            if len(numbers) > len(states):
                states.append(state)
        if len(states) > _MOST_STATES:
            raise PatternError(_TOO_LARGE)
        rows.append(row)
        accepts.append(0 in graph.closure(nodes, before, None))
    return np.stack(rows), np.array(accepts)


def _holds(node: _Node, before: Context, after: Context) -> bool:
    was, will_be = (node.characters in (side or ()) for side in (before, after))
    if "BOUNDARY" in node.anchor:
        return (was != will_be) == (node.anchor == "AT_BOUNDARY")
    side, is_line_break = (before, was) if "BEGINNING" in node.anchor else (after, will_be)
    return side is None or (is_line_break and node.anchor.endswith("_LINE"))


def _source(kind: str, value: Any) -> str:
    """A pattern for one character of a set, in the usual width."""
    match kind:
        case "ANY":
            return "."
        case "LITERAL":
            return f"\\U{USUAL_WIDTH.get(value, value):08x}"
        case "NOT_LITERAL":
            return f"[^{_source('LITERAL', value)}]"
        case "NEGATE":
            return "^"
        case "CATEGORY":
            return str(_CATEGORIES[value])
        case "RANGE":
            # A range such as ０-９ stands for 0-9. One that merely takes in full-width forms does not stand for ASCII.
            is_wide = value[0] in USUAL_WIDTH and value[1] in USUAL_WIDTH
            usual = [_source("LITERAL", point) for point in USUAL_WIDTH if is_wide and value[0] <= point <= value[1]]
            return f"\\U{value[0]:08x}-\\U{value[1]:08x}{''.join(usual)}"
    return f"[{''.join(_source(part.name, item) for part, item in value)}]"


def _partition(sets: Sequence[tuple[str, int]]) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.bool_]]:
    """An automaton's `edges` and `classes`, and [sets, classes] which classes each set holds."""
    bounds = [_bounds(source, flags) for source, flags in sets]
    edges = np.unique(np.concatenate([[0], *bounds]))
    edges = edges[edges < POINTS]
    inside = np.stack([np.searchsorted(own, edges, "right") % 2 == 1 for own in bounds])
    members, classes = np.unique(inside, axis=1, return_inverse=True)
    return edges, classes.ravel(), members


@cache
def _bounds(source: str, flags: int) -> NDArray[np.intp]:
    """Where the runs of code points that the set holds begin and end."""
    runs = re.finditer(f"{source}{source}*", _every_character(), flags)
    return np.array([run.span() for run in runs], np.intp).ravel()


@cache
def _every_character() -> str:
    return np.arange(POINTS, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
