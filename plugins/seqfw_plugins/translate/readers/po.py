"""A gettext catalogue."""

from collections.abc import Iterator

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.columns import complete_examples
from seqfw_plugins.translate.readers.languages import PAIR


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
    for entry in catalogue:
        line = entry.linenum or 1
        if not entry.translated():
            source.skip("Entries that are untranslated, fuzzy or obsolete are left out", line)
        elif not entry.msgid_plural:
            yield line, [entry.msgid.strip(), entry.msgstr.strip()]
        else:
            forms = list(entry.msgstr_plural.values())
            yield line, [entry.msgid.strip(), forms[0].strip()]
            if len(forms) == 2:  # with more forms, which one is the plural depends on the number
                yield line, [entry.msgid_plural.strip(), forms[1].strip()]
