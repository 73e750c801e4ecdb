"""From sentences of tagged tokens, in any layout, to examples."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple
from unicodedata import east_asian_width

from seqfw.data import Example, Source
from seqfw_plugins.formats.schemes import entities, is_entity_tag, join_tokens, with_prefixes


class Token(NamedTuple):
    line: int | str
    form: str
    tag: str
    spaced: bool | None = None
    """Whether a space follows it, where the format says."""


Sentences = Iterable[tuple[Example, list[Token]]]
"""Each with what else its example has, such as the number of its `document`."""


def tagged_examples(
    source: Source, fields: tuple[str, ...], sentences: Callable[[], Sentences], are_words: bool = False
) -> Iterator[Example]:
    """Unless the tags `are_words` for certain, it first goes through `sentences()` to learn how the file tags."""
    tags, characters = Counter[str](), 0
    for _, sentence in [] if are_words else sentences():
        tags.update(token.tag for token in sentence)
        characters += sum(len(token.form) == 1 for token in sentence)
    prefixed, by_character = None if are_words else with_prefixes(tags), characters >= 0.9 * tags.total()
    source.take_notes()  # the second pass makes them again
    if tags["O"] and not prefixed:
        source.note(
            "Few tags are O, so each tag is read as a word's class. If they mark entities, write them like B-PER",
            "the whole file",
        )
    for others, sentence in sentences():
        # `1 .` is two words in an English file, whereas wide characters are never spaced.
        glued = all(len(form) == 1 for _, form, _, _ in sentence) and (
            by_character or any(form.isalpha() and east_asian_width(form) == "W" for _, form, _, _ in sentence)
        )
        text, spans = join_tokens(
            (form, prefixed[tag] if prefixed else tag, not glued if spaced is None else spaced)
            for _, form, tag, spaced in sentence
        )
        if prefixed:
            for line, _, tag, _ in sentence:
                if not is_entity_tag(prefixed[tag]):
                    raise source.error(f"the tag '{tag}' is neither O nor like B-PER, as the others are.", line)
            spans = entities(spans)
        example = {fields[0]: text, fields[1]: spans, "tagging": "entities" if prefixed else "words"}
        yield from source.located(example | {"document": 0} | others, sentence[0].line)
