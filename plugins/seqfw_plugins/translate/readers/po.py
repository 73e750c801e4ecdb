"""A gettext catalogue."""

import gettext
import re
from collections.abc import Iterator

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.columns import complete_examples
from seqfw_plugins.translate.readers.translations import PAIR


class PoReader(Reader):
    """Each `msgid` with its translation. Entries that are untranslated, fuzzy or obsolete are left out."""

    toy_files = {"toy.po": 'msgid "cat"\nmsgstr "猫"\n'}
    toy_fields = PAIR

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        return 3 * (fields == PAIR and source.suffix() in (".po", ".pot"))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        return complete_examples(source, fields, _rows(source))


def _rows(source: Source) -> Iterator[tuple[int, list[str]]]:
    import polib

    try:
        # The last line end keeps polib from taking the text for a file's name.
        catalogue = polib.pofile("\n".join(line for _, line in source.numbered()) + "\n", encoding="utf-8")
    except (OSError, ValueError, IndexError) as error:
        raise source.error(f"this is not a PO file ({error}).") from None
    forms = _plural_forms(source, catalogue.metadata.get("Plural-Forms", ""))
    for entry in catalogue:
        line = entry.linenum or 1
        if not entry.translated():
            source.skip("Entries that are untranslated, fuzzy or obsolete are left out", line)
        elif not entry.msgid_plural:
            yield line, [entry.msgid.strip(), entry.msgstr.strip()]
        else:
            for text, form in forms:
                yield line, [getattr(entry, text).strip(), entry.msgstr_plural.get(form, "").strip()]


def _plural_forms(source: Source, header: str) -> list[tuple[str, int]]:
    """The singular goes with the form for one, and the plural with that for five, where the language has another."""
    try:
        form = gettext.c2py(found[1] if (found := re.search(r"plural\s*=([^;]+)", header)) else "n != 1")
        one, five = form(1), form(5)
    except (ValueError, ArithmeticError):
        raise source.error(f"its header's Plural-Forms, '{header[:60]}', is no formula. Mend or remove it.") from None
    return [("msgid", one), ("msgid_plural", five)] if one != five else [("msgid", one)]
