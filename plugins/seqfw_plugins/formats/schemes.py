"""From a tag on each token to spans of a text, in IOB1, BIO, BIOES, BILOU or BMES."""

import re
from collections import Counter
from collections.abc import Iterable

TAGGED = ("text", "spans")
"""The kinds of a tagger's fields."""
Span = tuple[int, int, str]

_PREFIXED = re.compile(r"[BIMELSU][-_]\w.*")
_SUFFIXED = re.compile(r"(\w.*)[-_]([BIMELSU])")
_OUTSIDE = re.compile(r"o|[BIMELSUO][-_]O|O[-_][BIMELSU]|[bi]-o")
"""Other spellings of O. A program may have given it a prefix, as to any other tag."""
_UNNAMED = "ENT"
_PLACEHOLDER = re.compile(r"PAD|\[\w+\]|</?\w+>")
"""What some models were taught for special tokens."""


def has_prefix(tag: str) -> bool:
    return bool(_PREFIXED.fullmatch(tag))


def is_entity_tag(tag: str) -> bool:
    return tag == "O" or has_prefix(tag)


def with_prefixes(tags: Counter[str]) -> dict[str, str] | None:
    """Each tag as B-PER is written, where a file's tags mark entities. None, where they are parts of speech."""
    plain = {tag: "O" if _OUTSIDE.fullmatch(tag) else tag for tag in tags}
    counts = Counter[str]()
    for tag, count in tags.items():
        counts[plain[tag]] += count
    prefixed = _with_prefixes(counts)
    return prefixed and {tag: prefixed[plain[tag]] for tag in tags}


def model_tags(labels: list[str]) -> list[str] | None:
    """A model's labels as B-PER is written, by the rules for a file. None, where they are parts of speech."""
    tags = Counter(label for label in labels if not _PLACEHOLDER.fullmatch(label))
    if any(has_prefix(tag) or _SUFFIXED.fullmatch(tag) for tag in tags):
        del tags["X"]  # for a word's later pieces
    if not {"N", "V"} <= tags.keys():  # among these, O is a pronoun
        tags.update({tag: len(labels) for tag in tags if tag == "O" or _OUTSIDE.fullmatch(tag)})  # as common as in text
    if not (prefixed := with_prefixes(tags)) or not any(map(has_prefix, prefixed.values())):
        return None
    found = [prefixed.get(label, "O") for label in labels]
    return [tag if tag == "O" else f"{tag[0]}-{tag[2:]}" if has_prefix(tag) else f"I-{tag}" for tag in found]


def _with_prefixes(tags: Counter[str]) -> dict[str, str] | None:
    total, others = tags.total(), [tag for tag in tags if tag != "O"]
    marked = sum(count for tag, count in tags.items() if has_prefix(tag))
    if not others or (marked and 2 * (marked + tags["O"]) > total):
        return {tag: tag for tag in tags}
    if all(tag == "O" or (tag[1:2] == "-" and has_prefix(tag.capitalize())) for tag in tags):
        return {tag: tag[0].upper() + tag[1:] for tag in tags}
    suffixed = [found for tag in others if (found := _SUFFIXED.fullmatch(tag))]
    if len(suffixed) == len(others):
        return {"O": "O"} | {found[0]: f"{found[2]}-{found[1]}" for found in suffixed}
    if tags["O"] and set(others) <= set("BIMELSU"):
        return {"O": "O"} | {tag: f"{tag}-{_UNNAMED}" for tag in others}
    if 4 * tags["O"] >= total:  # no part of speech that is called O is so common
        return {"O": "O"} | {tag: f"I-{tag}" for tag in others}
    return None


def join_tokens(tokens: Iterable[tuple[str, str, bool]]) -> tuple[str, list[Span]]:
    """The text and each token's span, from each token's form, its tag, and whether a space follows it."""
    pieces, spans, start = [], [], 0
    for form, tag, spaced in tokens:
        pieces += [form, " " * spaced]
        spans.append((start, start + len(form), tag))
        start += len(form) + spaced
    return "".join(pieces[:-1]), spans


def entities(tokens: Iterable[Span]) -> list[Span]:
    """One rule for every scheme: I, M, E and L extend an open entity of their type, or else open one."""
    spans: list[Span] = []
    open_label = None
    for start, end, tag in tokens:
        prefix, label = tag[0], tag[2:]
        if prefix in "IMEL" and label == open_label:
            spans[-1] = (spans[-1][0], end, label)
        elif prefix != "O":
            spans.append((start, end, label))
        open_label = label if prefix in "BIM" else None
    return spans
