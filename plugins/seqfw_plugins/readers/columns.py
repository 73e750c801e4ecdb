"""From named columns, or JSON keys, to a head's fields."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from seqfw import SeqfwError
from seqfw.data import Example, Source
from seqfw.plugin import suggest

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xls", ".ods")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_ROW_NUMBER = re.compile(r"(?i:(.*[_ ])?(id|idx|index)|unnamed: \d+)|.*[a-z]I[dD]")


def fits_cells(source: Source, fields: tuple[str, ...]) -> bool:
    """Whether a cell can hold each of the fields."""
    return not {"spans", "series"}.intersection(source.kinds(fields))


def find_column(source: Source, names: Sequence[str], field: str) -> int | None:
    """The column that `data.FIELD` names, or else the one of the field's own name, in any case."""
    wanted = source.columns.get(field, field)
    found = [i for i, name in enumerate(names) if name.strip().casefold() == wanted.strip().casefold()]
    if len(found) > 1:
        raise source.error(f"{len(found)} columns are named '{wanted}'. Rename all but one.")
    if not found and field in source.columns:
        raise source.error(f"data.{field} names '{wanted}', which is not a column. {suggest(wanted, names)}")
    return found[0] if found else None


def match_columns(source: Source, names: Sequence[str], fields: tuple[str, ...]) -> list[int]:
    """Each field's column. Where just one field and one column are left over, they go together."""
    found = [find_column(source, names, field) for field in fields]
    others = [i for i, name in enumerate(names) if name and i not in found]
    if found.count(None) == len(others) == 1 < len(fields):
        missing = found.index(None)
        # `label_id` holds labels, whereas `tweet_id` holds neither labels nor texts.
        if fields[missing] in names[others[0]].casefold() or not _ROW_NUMBER.fullmatch(names[others[0]]):
            found[missing] = others[0]
    columns = [index for index in found if index is not None]
    if len(set(columns)) < len(fields):
        raise unmatched(source, names, fields)
    return columns


def unmatched(source: Source, names: Sequence[str], fields: tuple[str, ...]) -> SeqfwError:
    listed = ", ".join(f"'{name[:40]}'" for name in names[:30])
    return source.error(
        f"it is not clear which columns hold the {' and the '.join(fields)}. The columns are {listed}. "
        f"Name them with {' and '.join(f'data.{field}' for field in fields)}. They need a header."
    )


def complete_examples(
    source: Source, fields: tuple[str, ...], rows: Iterable[tuple[int | str, list[str]]]
) -> Iterator[Example]:
    """The rows of stripped values that fill every field. Labels that differ only in form are noted."""
    spellings: dict[str, str] = {}
    for line, values in rows:
        if not all(values):
            source.note(f"Rows with no {fields[values.index('')]} are left out", line)
            continue
        example = dict(zip(fields, values, strict=True))
        if (label := example.get("label")) and (first := spellings.setdefault(_plain(label), label)) != label:
            source.note(f"The labels '{label}' and '{first}' differ only in case or form, and are kept apart", line)
        yield example


def _plain(label: str) -> str:
    """The same for Pos, pos. and ｐｏｓ; and for 1 and 1.0."""
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".0").rstrip(".")
