"""A translation memory in TMX."""

from collections.abc import Iterator
from itertools import islice
from xml.etree import ElementTree

from seqfw.data import Example, Reader, Source
from seqfw_plugins.translate.readers.languages import PAIR, language_pairs

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_TEXT_TAGS = ("seg", "hi")
"""Other tags in a segment hold the markup of the document that it came from."""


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
        variants = {
            variant.get(_LANGUAGE, variant.get("lang", "")).lower(): variant for variant in unit.iterfind("{*}tuv")
        }
        yield (
            f"unit {number}",
            {language: "".join(map(_text, variant.iterfind("{*}seg"))) for language, variant in variants.items()},
        )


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
    if _name(element) not in _TEXT_TAGS:
        return ""
    return (element.text or "") + "".join(_text(child) + (child.tail or "") for child in element)


def _name(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]
