"""Spans that are typed into their text: `Fly to [Paris](city)`, or as Rasa also has it, `[Paris]{"entity": "city"}`."""

import json
import re
from collections.abc import Iterable
from itertools import accumulate

from seqfw_plugins.formats.schemes import Span

_TYPE = r"\([^()\[\]\\]{1,200}\)|\{[^{}]{1,1000}\}|\[\{[^\[\]]{1,1000}\}\]"
_BRACKET = re.compile(rf"(?<!\\)(\\*)([\[(){{}}]|\](?=({_TYPE})?))")
_NAME = re.compile(r" *([^\W\d][\w .-]*?) *(:.+)?")
"""Rasa puts an entity's value after a colon."""
_LINK = re.compile(
    r"(?i:www\.|mailto:|tel:|sms:|data:)|[^:]*:/"
    r"|[\w.-]+\.([a-z]{2}|com|org|net|edu|gov|info|dev|app|html?|php|pdf|txt|rst|png|jpe?g|gif|svg|csv|json|zip)(:|$)"
)
_MISTYPED = re.compile(r"[\]】］] ?[(（] ?\w*([)）\]\s]|$)|\]\{|[)\]]\[[^\W\d]\w+\]|\[[^\[\]()]+\(\w+\)(?![^\[\]]*\])")


def unmark(marked: str) -> tuple[str, list[Span]]:
    """The text without its marks, and their spans, which may nest. Backslashes count only before a bracket."""
    pieces: list[str] = []
    opened, closed, done = [], [], 0
    for found in _BRACKET.finditer(marked):
        if found.start() < done:  # inside a type
            continue
        slashes, bracket, given = found.groups("")
        pieces += [marked[done : found.start()] + slashes[: len(slashes) // 2], bracket]
        done = found.end()
        if len(slashes) % 2 == 0 and bracket == "[":
            opened.append(len(pieces) - 1)
        elif len(slashes) % 2 == 0 and bracket == "]" and opened:
            first = opened.pop()
            if types := _types(given):
                pieces[first] = pieces[-1] = ""
                closed += [(first, len(pieces), name) for name in types]
                done += len(given)
    starts = list(accumulate(map(len, pieces), initial=0))
    return "".join(pieces) + marked[done:], [(starts[first], starts[last], name) for first, last, name in closed]


def mark(text: str, spans: Iterable[Span]) -> str:
    """The inverse of `unmark`, for spans that do not overlap."""
    pieces, done = [], 0
    for start, end, name in sorted(spans):
        given = f"({name})"
        if not re.fullmatch(_TYPE, given) or _types(given) != [name]:
            given = json.dumps({"entity": name}, ensure_ascii=False)
            given = "{" + given[1:-1].replace("{", r"\u007b").replace("}", r"\u007d") + "}"
        # A bracket follows each piece, so that its last backslashes are doubled too.
        pieces += [_escaped(text[done:start] + "(")[:-1], "[", _escaped(text[start:end] + "(")[:-1], "]", given]
        done = end
    return "".join(pieces) + _escaped(text[done:])


def looks_mistyped(marked: str) -> bool:
    """Whether what is left is nearly a mark, as `[Paris] (city)` is. Whoever escapes a bracket means it."""
    return not re.search(r"\\[\[\](){}]", marked) and bool(_MISTYPED.search(unmark(marked)[0]))


def _escaped(text: str) -> str:
    return _BRACKET.sub(lambda found: 2 * found[1] + "\\" * (found[2] in "[]") + found[2], text)


def _types(given: str) -> list[str]:
    """What follows a closing bracket names no type where it is a link's address, or other text."""
    if given.startswith("("):
        found = _NAME.fullmatch(given[1:-1])
        return [found[1]] if found and not _LINK.match(given[1:-1]) else []
    try:
        entities = json.loads(given if given.startswith("[") else f"[{given}]")
        return [entity["entity"] for entity in entities if isinstance(entity["entity"], str)]
    except (ValueError, LookupError, TypeError):
        return []
