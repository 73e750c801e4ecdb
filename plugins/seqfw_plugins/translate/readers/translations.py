"""Records with a `translation` that is keyed by language, as data sets on the Hugging Face hub have."""

from collections.abc import Iterator

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.records import as_text, first_record, read_records
from seqfw_plugins.translate.readers.languages import PAIR, language_pairs


class TranslationsReader(Reader):
    """`data.source` names the source's language."""

    toy_files = {"toy.jsonl": '{"translation": {"source": "猫", "target": "cat"}}\n'}
    toy_fields = PAIR

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        return 3 * (fields == PAIR and isinstance(first_record(source).get("translation"), dict))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        languages = next((list(texts) for _, texts in _units(source)), [])
        return language_pairs(source, _units(source), languages, default="source")


def _units(source: Source) -> Iterator[tuple[int | str, dict[str, str]]]:
    for line, record in read_records(source):
        if not isinstance(texts := record.get("translation"), dict):
            raise source.error('each record needs a "translation" that is keyed by language.', line)
        yield line, {language: as_text(source, text, language, line) for language, text in texts.items()}
