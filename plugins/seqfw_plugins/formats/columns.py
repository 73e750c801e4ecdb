"""From named columns, or JSON keys, to a head's fields."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from seqfw import SeqfwError
from seqfw.data import Example, Query, Source
from seqfw.plugin import suggest
from seqfw_plugins.formats.indicators import flag_names, flagged, indicator_columns, labels_in
from seqfw_plugins.formats.records import as_text

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xls", ".ods")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_SAMPLE_ROWS = 1000
_is_id = re.compile(r"(?i:(.*[_ ])?(id|idx|index)|unnamed: \d+)|.*[a-z]I[dD]").fullmatch


def find_column(source: Source, names: Sequence[str], field: str, usual: Iterable[str] = ()) -> int | None:
    """The column that `data.FIELD` names, or else the one of the field's own name or a `usual` one, in any case.

    A file that a model is asked about need not have the column that its run named.
    """
    wanted = source.columns.get(field, field)
    is_required = field in source.columns and field not in source.inherited
    plain = [name.strip().casefold() for name in names]
    for name in [wanted] if is_required else [wanted, field, source.inputs.get(field, field), *usual]:
        if (count := plain.count(key := name.strip().casefold())) > 1:
            raise source.error(f"{count} columns are named '{name}'. Rename all but one.")
        if count:
            return plain.index(key)
    if is_required:
        hint = f"{suggest(wanted, names)} The columns are {', '.join(names)[:200]}."
        raise source.error(f"data.{field} names '{wanted}', which is not a column. {hint}")
    return None


def _find_columns(source: Source, names: Sequence[str], fields: Collection[str]) -> dict[str, int]:
    """Of the fields that have one. doccano has one label or several under `label`, `labels` or `cats`."""
    taken = {*fields, *source.columns.values()}
    synonyms = [name for name in ("label", "labels", "cats") if name not in taken]
    found = {field: find_column(source, names, field, synonyms * (field in ("label", "labels"))) for field in fields}
    return {field: index for field, index in found.items() if index is not None}


def match_columns(
    source: Source, names: Sequence[str], fields: Collection[str], targets: Collection[int] = ()
) -> dict[str, int]:
    """Each field's column, or nothing if one lacks it. Where one field and one column are left over, they go together.

    That needs another of the fields to be found, or the columns of the `targets`. Beside those, ids are ignored.
    """
    columns = _find_columns(source, names, fields)
    missing, taken = [field for field in fields if field not in columns], {*columns.values(), *targets}
    others = [i for i, name in enumerate(names) if name and i not in taken and not (targets and _is_id(name))]
    is_pair = len(missing) == len(others) == 1 and (targets or (columns and not source.model))
    # `label_id` holds labels, whereas `tweet_id` holds neither labels nor texts.
    if is_pair and (missing[0] in names[others[0]].casefold() or not _is_id(names[others[0]])):
        columns[missing[0]] = others[0]
        source.guessed(missing[0], names[others[0]])
    return columns if len({*columns.values()}) == len(fields) else {}


def match_inputs(source: Source, names: Sequence[str]) -> dict[str, int]:
    """For `predict`, where the targets may be absent."""
    labels = source.model.labels if source.model and "labels" in source.kinds(source.targets) else []
    flags = [index for index, name in enumerate(names) if name in labels]
    return match_columns(source, names, source.inputs, [*flags, *_find_columns(source, names, source.targets).values()])


def record_queries(
    source: Source, records: Iterable[tuple[Any, Any]], known: Mapping[str, int] = {}
) -> Iterator[Query]:
    """Each record has a key for each input, or is the inputs alone. A missing text is empty, and has its answer."""
    keys: list[str] | None = None
    for line, record in records:
        if not isinstance(record, dict):
            cells = {next(iter(source.inputs.values())): record}
            yield Query(cells if len(source.inputs) == 1 else record, source.place(line), cells, line)
            continue
        if list(record) != keys:
            keys = list(record)
            if not (columns := known or match_inputs(source, keys)):
                raise no_inputs(source, keys, line)
        found = {field: record[keys[index]] for field, index in columns.items()}
        for field, kind in zip(found, source.kinds(list(found)), strict=True):
            if kind == "text" and type(found[field]) not in (str, bytes):
                found[field] = str(as_text(source, found[field], field, line))
        yield source.query(found, record, line)


def no_inputs(source: Source, names: Sequence[str], line: int | str) -> SeqfwError:
    missing = next(field for field in source.inputs if find_column(source, names, field) is None)
    return SeqfwError(
        f"{source.place(line)} has no '{source.columns.get(missing, missing)}'. "
        f"Its columns are: {', '.join(names)[:200]}. "
        f"Name another with data.{missing} (for predict, --column), or by its number with data.header=false. "
        "A file with one text a line needs an extension such as .txt."
    )


def with_optional(source: Source, names: Sequence[str], fields: tuple[str, ...]) -> tuple[str, ...]:
    """`fields`, and the optional ones that have a column."""
    return *fields, *(field for field in source.optional if find_column(source, names, field) is not None)


def match_rows(
    source: Source, names: Sequence[str], fields: tuple[str, ...], sample: Sequence[Sequence[str]]
) -> Callable[[Sequence[Any], int | str], list[Any]]:
    """A function from a row's cells and line to the fields' values. `sample` holds the first rows.

    A field of several labels that has no column of its own may have a column of 0 and 1 for each.
    """
    found = _find_columns(source, names, fields)
    listed = next((field for field in fields if source.kinds([field]) == ("labels",)), None)
    free = [i for i, name in enumerate(names) if name and i not in found.values() and not _is_id(name)]
    flags = indicator_columns(free, sample) if listed and listed not in found else []
    flags = flags if len(flags) > 1 else []
    if len({names[i] for i in flags}) < len(flags):
        raise source.error("two columns of labels have one name. Rename one.")
    if not (columns := match_columns(source, names, [f for f in fields if not flags or f != listed], flags)):
        raise unmatched(source, names, fields)
    if not listed:
        return lambda cells, line: [cells[columns[field]] for field in fields]
    known = [] if flags else flag_names(source, (cell for row in sample for cell in row[columns[listed] :][:1]))

    def labels(cells: Sequence[Any], line: int | str) -> Any:
        if flags:
            return flagged(source, {names[i]: cells[i] for i in flags}, line)
        return labels_in(source, cells[columns[listed]], known, line)

    return lambda cells, line: [labels(cells, line) if f == listed else cells[columns[f]] for f in fields]


def unmatched(source: Source, names: Sequence[str], fields: tuple[str, ...]) -> SeqfwError:
    listed = ", ".join(f"'{name[:40]}'" for name in names[:30])
    return source.error(
        f"it is not clear which columns hold the {' and the '.join(fields)}. The columns are {listed}. "
        f"Name them with {' and '.join(f'data.{field}' for field in fields)}. "
        "They need a header, or numbers with data.header=false. If the cells are divided wrongly, set data.delimiter."
        + "".join(f" data.{field} may name another." for field in source.optional if field not in fields)
    )


def complete_examples(
    source: Source, fields: tuple[str, ...], rows: Iterable[tuple[int | str, list[Any]]]
) -> Iterator[Example]:
    """The rows of stripped values that fill every field. Labels that differ only in form are noted."""
    if source.model:  # each row gets its answer
        yield from (
            example for line, values in rows for example in source.located(dict(zip(fields, values, strict=True)), line)
        )
        return
    spellings: dict[str, str] = {}
    seen: dict[str, tuple[str, str]] = {}

    def label_of(cell: str, line: int | str) -> str:
        if cell not in seen:
            label = source.label(cell)
            seen[cell] = label, spellings.setdefault(_plain(label), label)
        label, first = seen[cell]
        if label != first:
            source.note(f"The labels '{label}' and '{first}' differ only in case or form, and are kept apart", line)
        return label

    kinds = dict(zip(fields, source.kinds(fields), strict=True))
    needed = [field for field in fields if kinds[field] != "labels"]
    labelled = [field for field in fields if kinds[field] in ("label", "labels")]
    rows = iter(rows)
    sample = list(islice(rows, _SAMPLE_ROWS)) if "number" in kinds.values() else []
    for index, field in enumerate(fields):
        if kinds[field] == "number":
            source.numbers((values[index] for _, values in sample), field)
    for line, values in chain(sample, rows):
        cells = dict(zip(fields, values, strict=True))
        if "" in values:
            if empty := [field for field in needed if cells[field] == ""]:
                source.skip(f"Rows with no {empty[0]} are left out", line)
                continue
            source.note("Rows with an empty cell of labels are kept, as texts that have none", line)
        if not (example := source.parse(cells, line)):
            continue
        for field in labelled:
            if kinds[field] == "label":
                example[field] = label_of(example[field], line)
            else:
                example[field] = list(dict.fromkeys(label_of(label, line) for label in example[field]))
        yield example


def _plain(label: str) -> str:
    """The same for Pos, pos. and ｐｏｓ; and for 1 and 1.0."""
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".0").rstrip(".")
