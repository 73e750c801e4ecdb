"""Records with a `translation` that is keyed by language, as data sets on the Hugging Face hub have."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.columns import complete_examples
from seqfw_plugins.formats.records import as_text, first_record, read_records

PAIR = ("source", "target")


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


def language_pairs(
    source: Source, units: Iterable[tuple[int | str, Mapping[str, str]]], languages: Sequence[str], default: str = ""
) -> Iterator[Example]:
    """`data.source` and `data.target` choose among `languages`. `default` is the source that the file names."""
    chosen = {field: _find(source, field, languages) for field in PAIR if field in source.columns}
    if "source" not in chosen and default in languages and default not in chosen.values():
        chosen["source"] = default
    others = [language for language in languages if language not in chosen.values()]
    if len(chosen) == len(others) == 1:
        chosen = dict.fromkeys(PAIR, others[0]) | chosen
    if len(set(chosen.values())) < 2:
        raise source.error(f"its languages are {', '.join(languages)}. Choose them with data.source and data.target.")
    rows = ((line, [texts.get(chosen[field], "").strip() for field in PAIR]) for line, texts in units)
    return complete_examples(source, PAIR, rows)


def _find(source: Source, field: str, languages: Sequence[str]) -> str:
    """`de` finds `de-DE` too."""
    wanted = source.columns[field].casefold()
    found = [language for language in languages if language.casefold() == wanted]
    found = found or [
        language for language in languages if language.casefold().startswith((f"{wanted}-", f"{wanted}_"))
    ]
    if len(found) != 1:
        raise source.error(
            f"data.{field} names '{source.columns[field]}', and its languages are {', '.join(languages)}."
        )
    return found[0]
