"""CSV, TSV and workbooks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from seqfw import SeqfwError
from seqfw.data import Example, Numbers, Query, Reader, Source
from seqfw_plugins.formats.cells import Row, Table, open_table
from seqfw_plugins.formats.columns import (
    JSON_SUFFIXES,
    TABLE_SUFFIXES,
    complete_examples,
    fits_cells,
    match_inputs,
    match_rows,
    no_inputs,
    unmatched,
    with_optional,
)
from seqfw_plugins.formats.indicators import indicator_columns
from seqfw_plugins.formats.records import looks_like_json
from seqfw_plugins.formats.schemes import has_prefix
from seqfw_plugins.formats.text import holds_tagged_tokens

# A first row made of these is a header, although it names none of the head's fields.
_USUAL_NAMES = re.compile(
    r"id|text|label|review|sentence|comment|content|message|sentiment|category|class|intent|input|output"
    r"|src|tgt|trg|question|answer|en|de|fr|es|zh|english|german|french|spanish|chinese|文本|标签|内容|类别",
    re.IGNORECASE,
)
_NAME = re.compile(r"[^\W\d]\w{0,23}( \w{1,12})?")
_LABELLED = (("text", "label"), ("text", "labels"))
_MEND_ROW = "Put quotes around a text that holds the delimiter, name the extra column, or set data.delimiter."
_ORANGE_TYPES = {"d", "c", "s", "t", "discrete", "continuous", "string", "time"}


class TableReader(Reader):
    """A row for each example, in CSV, TSV or a workbook."""

    toy_files = {"toy.csv": "text,label\n好看,pos\n"}

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        if source.model:
            return _claim_for_model(source, fields)
        if not fits_cells(source, fields):
            return 0
        if source.suffix() in TABLE_SUFFIXES:
            return 2
        if source.is_binary():
            return 0
        return int(fields != ("text",) or 2 * ("text" in source.columns))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        table = _open(source, fields)
        if source.suffix() == ".tab" and any(_ORANGE_TYPES.issuperset(c) for _, c in table.sample[1:2]):
            raise source.error("this is Orange's format. Remove its lines of types and flags, 2 and 3.")
        names, has_header = table.names, table.header is not False
        rows = [cells for _, cells in table.sample[table.top + has_header :]]
        has_flags = "labels" in source.kinds(fields) and len(indicator_columns(range(len(names)), rows)) > 1
        if table.named or source.columns.keys() & fields or (has_flags and len(names) > 2):
            fields = with_optional(source, names, fields)
            values = match_rows(source, names, fields, rows)
        else:
            columns, has_header = _unnamed_columns(source, table, fields)
            for field, index in zip(fields, columns, strict=True):
                source.guessed(field, names[index] if has_header else str(index + 1))

            def values(cells: Sequence[Any], line: int | str) -> list[Any]:
                return [cells[i] for i in columns]

        source.guessed("header", has_header)
        read = ((line, values(cells, line)) for line, cells in _rows(source, table, has_header))
        yield from complete_examples(source, fields, read)

    def queries(self, source: Source, fields: tuple[str, ...]) -> Iterator[Query]:
        table = _open(source, fields)
        top, names = table.sample[table.top][0], table.names
        columns, has_header = match_inputs(source, names), table.header is not False
        if not columns:
            column, has_header = _unnamed_input(source, table) or (None, False)
            if column is None:
                raise no_inputs(source, names, top)
            columns = dict.fromkeys(source.inputs, column)
        if not has_header:
            filling = {index: source.inputs[field] for field, index in columns.items()}
            names = [filling.get(index, f"column {index + 1}") for index in range(table.width)]
        titles = [name if names.index(name) == index else f"{name}.{index}" for index, name in enumerate(names)]
        for line, cells in table.whole_rows():
            if (has_header and line <= top) or (cells == [""] and len(names) > 1):
                continue
            if any(cell.strip() for cell in cells[len(names) :]):
                raise source.error(f"the row has more cells than the header. {_MEND_ROW}", line)
            cells = cells + [""] * (len(names) - len(cells))
            values = {field: str(cells[index]).strip() for field, index in columns.items()}
            query = source.query(values, dict(zip(titles, cells, strict=False)), line)
            query.is_blank = not any(values.values()) and not any(cell.strip() for cell in cells)
            yield query


def _open(source: Source, fields: tuple[str, ...]) -> Table:
    """One name makes no header in a row whose label comes again, as `text` does where texts are told from images."""
    names = [source.columns.get(field, field) for field in fields]
    table = open_table(source, [*names, *source.inputs, *source.inputs.values()])
    (line, first), *rest = table.sample[table.top :]
    if table.header is not None or table.named != 1 or len(first) != 2 or source.kinds(fields) not in _LABELLED:
        return table
    if (label := _label_column(table.sample)) is None and (label := _label_column(rest)) is None:
        return table
    labels = [cells[label] for _, cells in table.sample if len(cells) == 2 and cells != first]
    is_named = first[label].casefold() == names[1].casefold() and _NAME.fullmatch(first[1 - label])
    if first[label] in labels and not is_named:
        return replace(table, header=False, top=0, named=0)
    if first[label].casefold() == names[0].casefold() and not _NAME.fullmatch(first[1 - label]):
        raise source.error("this may be a header or an example. Set data.header to true or false.", line)
    return table


def _claim_for_model(source: Source, fields: tuple[str, ...]) -> int:
    """A file that is not named as a table is one only where that leaves no doubt. Otherwise its lines are texts."""
    is_table = source.suffix() in TABLE_SUFFIXES
    is_other = source.suffix() in JSON_SUFFIXES or (source.is_binary() and not is_table)
    if is_other or "series" in source.kinds(list(source.inputs)) or holds_tagged_tokens(source):
        return 0
    chosen = [key for key in source.inputs if key in source.columns]
    chosen += [key for key in ("delimiter", "header") if source.settings.get(key) is not None]
    is_table = is_table or any(key not in source.inherited for key in chosen)
    if is_table and fits_cells(source, fields):
        return 2 if source.is_workbook() or not _names_inputs(source, fields) else 3
    if is_table:  # it may have a token on each row
        return 3 if _names_inputs(source, fields) else 1 + (not source.settings.get("sentence_column"))
    if not source.targets or not source.sample() or looks_like_json(source):
        return 0
    table = open_table(source, [source.columns.get(field, field) for field in fields])
    if table.top > 1 or table.width < 2:
        return 0
    if table.delimiter != "\t" and len(table.sample) < 20 and f"{table.delimiter} " in source.sample()[0]:
        return 0  # as in "no, thanks"
    return 3 * bool((table.named > 1 and _names_inputs(source, fields)) or _target_column(source, table) is not None)


def _names_inputs(source: Source, fields: tuple[str, ...]) -> bool:
    try:
        return bool(match_inputs(source, _open(source, fields).names))
    except SeqfwError:  # it is raised again, if the file is read as a table
        return False


def _unnamed_input(source: Source, table: Table) -> tuple[int, bool] | None:
    """The column of a model's one input where no name tells it, and whether the first row is a header."""
    first, *rest = (cells for _, cells in table.sample[table.top :])
    target = _target_column(source, table)
    if len(source.inputs) > 1 or (target is None and table.width > 1):
        return None
    if table.header is not None:
        has_header = table.header
    elif target is not None and source.kinds(source.targets[:1]) != ("text",):
        has_header = all(map(_NAME.fullmatch, first)) and not _is_target(source, first[target])
    elif all(map(_USUAL_NAMES.fullmatch, first)) or _stands_out(first, rest):
        return None
    else:
        has_header = False
    return int(target == 0), has_header


def _target_column(source: Source, table: Table) -> int | None:
    """Of two columns, the one that holds what the model answers: its labels, numbers, or the second of a pair."""
    rows = [cells for _, cells in table.sample]
    if len(source.inputs) > 1 or not source.targets:
        return None
    is_sure = table.delimiter == "\t" or source.suffix() in TABLE_SUFFIXES
    if (*source.inputs, *source.targets) == ("source", "target"):
        widths = (2, 3) if table.delimiter == "\t" else (2,)
        return 1 if is_sure and all(len(cells) in widths for cells in rows) else None
    if any(len(cells) != 2 for cells in rows) or ("number" in source.kinds(source.targets) and not is_sure):
        return None
    counts = [sum(_is_target(source, cells[column]) for cells in rows) for column in (0, 1)]
    enough = len(rows) / 2 if is_sure else max(2, len(rows) - 1)
    return counts.index(max(counts)) if min(counts) < max(counts) >= enough else None


def _is_target(source: Source, cell: str) -> bool:
    if "number" in source.kinds(source.targets):
        return Numbers.matches(cell)
    labels = source.model.labels if source.model else []
    is_list = "labels" in source.kinds(source.targets)
    return cell in labels or (is_list and re.split("[,;|#]", cell)[0].strip("['\" ]") in labels)


def _stands_out(first: list[str], rest: list[list[str]]) -> bool:
    """Whether the first row looks like names, where most of the others do not."""
    return all(map(_NAME.fullmatch, first)) and 2 * sum(all(map(_NAME.fullmatch, cells)) for cells in rest) < len(rest)


def _rows(source: Source, table: Table, has_header: bool) -> Iterator[Row]:
    """The examples' rows, all as wide as the table."""
    line, first = table.sample[table.top]
    cells = first
    # Pairs may have a third column on some rows only.
    width = len(first) if has_header or table.delimiter != "\t" or _label_column(table.sample) is not None else 3
    if table.header is False and source.columns:
        width = table.width
    for line, cells in table.sample[: table.top] if has_header else []:
        if len(cells) >= width > 1 and all(cells):
            source.note("Rows above the header are left out", line)
    for line, cells in islice(table.rows(), table.top + 1 if has_header else 0, None):
        if len(cells) > width:
            raise source.error(f"the row has {len(cells)} cells, and the table has {width} columns. {_MEND_ROW}", line)
        if has_header and cells == first:
            source.skip("Rows that repeat the header are left out", line)
        else:
            yield line, cells + [""] * (width - len(cells))
    if cells[0].casefold() in ("total", "totals", "sum", "合计", "总计"):
        source.note("The last row is read as an example. Remove it if it is a total", line)


def _unnamed_columns(source: Source, table: Table, fields: tuple[str, ...]) -> tuple[list[int], bool]:
    """The fields' columns where no name tells them, and whether the first row is a header all the same."""
    (line, first), *rest = table.sample[table.top :]
    if len(fields) > 1 and (table.regularity < 0.6 or len(first) < 2) and source.suffix() not in TABLE_SUFFIXES:
        raise source.error(
            f"this is not a table with {' and '.join(fields)} columns. Write it as CSV, TSV or JSON Lines"
            + (", or give two line-aligned files." if fields == ("source", "target") else ".")
        )
    if source.kinds(fields) == ("text", "number") and len(first) == 2:
        numeric = [i for i in (0, 1) if all(len(cells) == 2 and Numbers.matches(cells[i]) for _, cells in rest[:50])]
        if len(numeric) == 1:
            return [1 - numeric[0], numeric[0]], not Numbers.matches(
                first[numeric[0]]
            ) if table.header is None else table.header
    usual = all(map(_USUAL_NAMES.fullmatch, first)) if table.header is None else table.header
    name_like = all(map(_NAME.fullmatch, first))
    label = _label_column(rest if usual else table.sample)
    if source.kinds(fields) in _LABELLED and len(first) == 2 and label is not None:
        labels = [cells[label] for _, cells in rest if len(cells) == 2]
        if {tag for tag in labels if not has_prefix(tag)} == {"O"} and any(map(has_prefix, [*first, *labels])):
            raise source.error("this holds tagged tokens. Use a tagger, or add the header text and label.")
        later = (cells[label : label + 1] for _, cells in islice(table.rows(), table.top + 1, None))
        has_header = usual
        if table.header is None and not usual and len(set(labels)) < len(labels) and [first[label]] not in later:
            has_header = name_like
            role = "a header" if has_header else "an example"
            reason = f"No other row has the label '{first[label]}'. If that is wrong, set data.header"
            source.note(f"The first row is taken as {role}. {reason}", line)
        return [1 - label, label], has_header
    if fields == ("source", "target") and (not usual or table.header):
        numbered = all(cells[0].isdecimal() or not cells[0] for _, cells in rest)
        if len(first) == 2 or (
            len(first) == 3 and (table.header is False or not name_like) and not (rest and numbered)
        ):
            if table.header is None and _stands_out(first, [cells for _, cells in rest]):
                source.note("The first row is read as a pair. If it is a header, set data.header or data.source", line)
            return [0, 1], usual
    raise unmatched(source, first, fields)


def _label_column(rows: list[Row]) -> int | None:
    """Of two columns, the one whose values repeat; or in a few rows, the one of short single words."""
    pairs = [cells for _, cells in rows if len(cells) == 2 and all(cells)]
    for label in (0, 1):
        labels, texts = [cells[label] for cells in pairs], [cells[1 - label] for cells in pairs]
        shorter = sum(map(len, texts)) / max(1, sum(map(len, labels)))
        if 2 * len(set(labels)) <= len(set(texts)) and shorter > 0.5:
            return label
        are_words = len(set(labels)) <= len(set(texts)) and not any(" " in value for value in labels)
        if len(pairs) < 20 and shorter >= 1.5 and are_words:
            return label
    return None
