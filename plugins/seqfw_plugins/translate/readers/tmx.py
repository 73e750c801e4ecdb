"""A translation memory in TMX."""

import re
from collections.abc import Iterator
from itertools import islice
from xml.etree import ElementTree

from seqfw.data import Example, Reader, Source
from seqfw_plugins.translate.readers.translations import PAIR, language_pairs

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_CODES = ("bpt", "ept", "it", "ut", "ph")
"""These hold the markup of the document that a segment came from."""
_VARIABLE = re.compile(r"%[\w$.(){}@]+|\$?\{+ ?\w+ ?\}+|\$\w+")


class TmxReader(Reader):
    """The source is the header's `srclang`, unless `data.source` names another language."""

    toy_files = {
        "toy.tmx": '<tmx><header srclang="zh"/><body><tu>\n'
        '<tuv xml:lang="zh"><seg>猫</seg></tuv><tuv xml:lang="en"><seg>cat</seg></tuv>\n</tu></body></tmx>\n'
    }
    toy_fields = PAIR

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        return 3 * (fields == PAIR and source.suffix() == ".tmx")

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        languages = list(dict.fromkeys(language for _, texts in islice(_units(source), 1000) for language in texts))
        default = next((header.get("srclang", "").lower() for header in _elements(source, "header")), "")
        return language_pairs(source, _units(source), languages, default)


def _units(source: Source) -> Iterator[tuple[str, dict[str, str]]]:
    for number, unit in enumerate(_elements(source, "tu"), 1):
        texts = {}
        for variant in unit.iterfind("{*}tuv"):
            text = "".join(map(_text, variant.iterfind("{*}seg")))
            texts[variant.get(_LANGUAGE, variant.get("lang", "")).lower()] = re.sub(" ?\0[ \0]*", " ", text)
        yield f"unit {number}", texts


def _elements(source: Source, name: str) -> Iterator[ElementTree.Element]:
    """XML names its own encoding."""
    try:
        with source.binary() as stream:
            for _, element in ElementTree.iterparse(stream):
                if _name(element) == name:
                    yield element
                    element.clear()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise source.error(f"this is not well-formed XML ({error}). Export it again, in UTF-8.") from None


def _text(element: ElementTree.Element) -> str:
    """A placeholder stays if it is a variable. One such as a line break or an image leaves a NUL, to part the words."""
    if _name(element) == "ph":
        return found[0] if (found := _VARIABLE.fullmatch(element.text or "")) else "\0"
    if _name(element) in _CODES:
        return ""
    return (element.text or "") + "".join(_text(child) + (child.tail or "") for child in element)


def _name(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]
