"""CSV, TSV and workbooks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from seqfw import SeqfwError
from seqfw.data import Example, Numbers, Query, Reader, Source
from seqfw_plugins.formats.cells import MEND_ROW, Row, Table, open_table
from seqfw_plugins.formats.columns import (
    JSON_SUFFIXES,
    TABLE_SUFFIXES,
    complete_examples,
    match_inputs,
    match_rows,
    no_inputs,
    record_queries,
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
_PAIR = ("source", "target")
_LABELLED = (("text", "label"), ("text", "labels"))
_SET_HEADER = "If that is wrong, set data.header"
_ORANGE_TYPES = {"d", "c", "s", "t", "discrete", "continuous", "string", "time"}


class TableReader(Reader):
    """A row for each example, in CSV, TSV or a workbook."""

    toy_files = {"toy.csv": "text,label\n好看,pos\n"}

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        if source.model:
            return _claim_for_model(source, fields)
        if not _fits_cells(source, fields):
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
        names, rows = table.names, [cells for _, cells in table.sample[table.top + (table.header is not False) :]]
        has_flags = "labels" in source.kinds(fields) and len(indicator_columns(range(len(names)), rows)) > 1
        if not (table.named or source.columns.keys() & fields or (has_flags and len(names) > 2)):
            table, columns = _guessed(source, table, fields)
            if not columns:
                raise _no_columns(source, table, fields)
            for field, index in columns.items():
                source.guessed(field, table.names[index])
            names = sorted(columns, key=columns.__getitem__)
        fields = with_optional(source, names, fields)
        values = match_rows(source, names, fields, rows)
        source.guessed("header", table.header is not False)
        return complete_examples(source, fields, ((line, values(cells, line)) for line, cells in _rows(source, table)))

    def queries(self, source: Source, fields: tuple[str, ...]) -> Iterator[Query]:
        table = _open(source, fields)
        line, names = table.sample[table.top][0], table.names
        if not (columns := match_inputs(source, names)):
            table, columns = _guessed(source, table, fields)
            if not columns:
                raise no_inputs(source, names, line)
            if table.header:
                [(field, index)] = columns.items()
                remedy = f"Name another with data.{field} (for predict, --column)"
                source.note(f"No column is named '{field}', so '{names[index]}' is read. {remedy}", line)
        filling = {index: source.inputs[field] for field, index in columns.items()}
        titles = [filling.get(index, f"column {index + 1}") for index in range(_width(source, table))]
        for query in record_queries(source, table.records(source, titles if table.header is False else []), columns):
            query.inputs = {name: text.strip() for name, text in query.inputs.items()}
            query.is_blank = not any(cell.strip() for cell in query.cells.values())
            yield query


def _fits_cells(source: Source, fields: tuple[str, ...]) -> bool:
    return not {"spans", "series"}.intersection(source.kinds(fields))


def _open(source: Source, fields: tuple[str, ...]) -> Table:
    """One name makes no header in a row whose label comes again, as `text` does where texts are told from images."""
    names = [source.columns.get(field, field) for field in fields]
    table = open_table(source, [*names, *source.inputs, *source.inputs.values()])
    line, first = table.sample[table.top]
    if table.header is not None or table.named != 1 or len(first) != 2 or source.kinds(fields) not in _LABELLED:
        return table
    rows = [cells for _, cells in table.sample]
    if (label := _label_column(rows)) is None and (label := _label_column(rows[table.top + 1 :])) is None:
        return table
    labels = [cells[label] for cells in rows if len(cells) == 2 and cells != first]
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
    if is_table and _fits_cells(source, fields):
        return 2 if source.is_workbook() or not _names_inputs(source, fields) else 3
    if is_table:  # it may have a token on each row
        return 3 if _names_inputs(source, fields) else 1 + (not source.settings.get("sentence_column"))
    if not source.targets or not source.sample() or looks_like_json(source):
        return 0
    table = open_table(source, [source.columns.get(field, field) for field in fields])
    rows, is_tabbed = [cells for _, cells in table.sample], table.delimiter == "\t"
    if table.top > 1 or table.width < 2:
        return 0
    if not is_tabbed and len(rows) < 20 and f"{table.delimiter} " in source.sample()[0]:
        return 0  # as in "no, thanks"
    if table.named > 1 and _names_inputs(source, fields):
        return 3
    target = _target_column(source, rows, fields)
    if target is None or not {*map(len, rows)} <= ({2, 3} if fields == _PAIR else {2}):
        return 0
    known = sum(_is_target(source, cells[target], fields) for cells in rows)
    return 3 * (is_tabbed or ("number" not in source.kinds(fields) and known >= max(2, len(rows) - 1)))


def _names_inputs(source: Source, fields: tuple[str, ...]) -> bool:
    try:
        return bool(match_inputs(source, _open(source, fields).names))
    except SeqfwError:  # it is raised again, if the file is read as a table
        return False


def _width(source: Source, table: Table) -> int:
    """Without a header, pairs in TSV may have a third column on some rows only."""
    width = len(table.sample[table.top][1])
    if table.header is not False:
        return width
    if source.settings.get("header") is False and source.columns:
        return table.width
    is_pairs = table.delimiter == "\t" and width > 1 and _label_column([row for _, row in table.sample]) is None
    return 3 if is_pairs and (table.width > 2 or not source.model) else width


def _rows(source: Source, table: Table) -> Iterator[Row]:
    """The examples' rows, all as wide as the table."""
    line, first = table.sample[table.top]
    cells, width, has_header = first, _width(source, table), table.header is not False
    for line, cells in table.sample[: table.top] if has_header else []:
        if len(cells) >= width > 1 and all(cells):
            source.note("Rows above the header are left out", line)
    for line, cells in islice(table.rows(), table.top + 1 if has_header else 0, None):
        if len(cells) > width:
            raise source.error(f"the row has {len(cells)} cells, and the table has {width} columns. {MEND_ROW}", line)
        if has_header and cells == first:
            source.skip("Rows that repeat the header are left out", line)
        else:
            yield line, cells + [""] * (width - len(cells))
    if cells[0].casefold() in ("total", "totals", "sum", "合计", "总计"):
        source.note("The last row is read as an example. Remove it if it is a total", line)


def _no_columns(source: Source, table: Table, fields: tuple[str, ...]) -> SeqfwError:
    if len(fields) > 1 and not _is_regular(source, table):
        return source.error(
            f"this is not a table with {' and '.join(fields)} columns. Write it as CSV, TSV or JSON Lines"
            + (", or give two line-aligned files." if fields == _PAIR else ".")
        )
    return unmatched(source, table.sample[table.top][1], fields)


def _is_regular(source: Source, table: Table) -> bool:
    return table.regularity >= 0.6 or source.suffix() in TABLE_SUFFIXES


def _guessed(source: Source, table: Table, fields: tuple[str, ...]) -> tuple[Table, dict[str, int]]:
    """Where no name tells them: the table with its `header` settled, and the columns of a text and its target."""
    first, *rest = rows = [cells for _, cells in table.sample[table.top :]]
    is_usual = table.header is None and all(map(_USUAL_NAMES.fullmatch, first))
    is_doubtful = table.header is None and _is_names(first) and 2 * sum(map(_is_names, rest)) < len(rest)
    if table.width == 1 and len(source.inputs or fields) == 1 and not (is_usual or is_doubtful):
        return replace(table, header=bool(table.header)), {next(iter(source.inputs or fields)): 0}
    target = _target_column(source, rest if (is_usual or table.header) and rest else rows, fields)
    if target is None or not 2 <= len(first) <= 2 + (fields == _PAIR) or not _is_regular(source, table):
        return table, {}
    if fields == _PAIR:
        if is_usual or (len(first) == 3 and table.header is not False and _is_names(first)):
            return table, {}
        if is_doubtful:
            source.note(f"The first row is read as a pair. {_SET_HEADER}", table.sample[table.top][0])
    elif {cells[target] for cells in rest if len(cells) == 2 and not has_prefix(cells[target])} == {"O"} and any(
        has_prefix(cells[-1]) for cells in rows
    ):
        raise source.error("this holds tagged tokens. Use a tagger, or add the header text and label.")
    elif table.header is None:
        table = replace(table, header=is_usual or _is_header(source, table, target, fields))
    columns = dict.fromkeys(source.inputs, 1 - target) or {fields[0]: 1 - target, fields[1]: target}
    return replace(table, header=bool(table.header)), columns


def _is_header(source: Source, table: Table, target: int, fields: tuple[str, ...]) -> bool:
    """A first row is an example if it has a number, or a label that the model or a later row has."""
    (line, first), *rest = table.sample[table.top :]
    if "number" in source.kinds(fields):
        return not (Numbers.matches(first[target]) or Numbers.is_missing(first[target]))
    later = (cells[target : target + 1] for _, cells in islice(table.rows(), table.top + 1, None))
    labels = [cells[target] for _, cells in rest if len(cells) == 2]
    are_all_new = not source.model and len(set(labels)) == len(labels)
    if are_all_new or _is_target(source, first[target], fields) or [first[target]] in later:
        return False
    role = "a header" if _is_names(first) else "an example"
    source.note(f"The first row is taken as {role}. No other row has the label '{first[target]}'. {_SET_HEADER}", line)
    return _is_names(first)


def _is_names(cells: list[str]) -> bool:
    return all(map(_NAME.fullmatch, cells))


def _target_column(source: Source, rows: list[list[str]], fields: tuple[str, ...]) -> int | None:
    """Of two columns, the one with the numbers or the labels. Pairs have it second, unless the first counts rows."""
    if fields == _PAIR:
        is_numbered = len(rows) > 1 and all(cells[0].isdecimal() or not cells[0] for cells in rows[1:])
        return 1 if len(rows[0]) == 2 or (len(rows[0]) == 3 and not is_numbered) else None
    if len(rows[0]) != 2 or len(fields) < 2 or len(source.inputs) > 1:
        return None
    if not source.model and source.kinds(fields) != ("text", "number"):
        return _label_column(rows) if source.kinds(fields) in _LABELLED else None
    counts = [sum(len(cells) == 2 and _is_target(source, cells[i], fields) for cells in rows) for i in (0, 1)]
    return counts.index(max(counts)) if min(counts) < max(counts) >= len(rows) / 2 else None


def _is_target(source: Source, cell: str, fields: tuple[str, ...]) -> bool:
    if "number" in source.kinds(fields):
        return Numbers.matches(cell)
    labels = source.model.labels if source.model else []
    is_list = "labels" in source.kinds(fields)
    return cell in labels or (is_list and re.split("[,;|#]", cell)[0].strip("['\" ]") in labels)


def _label_column(rows: list[list[str]]) -> int | None:
    """Of two columns, the one whose values repeat; or in a few rows, the one of short single words."""
    pairs = [cells for cells in rows if len(cells) == 2 and all(cells)]
    for label in (0, 1):
        labels, texts = [cells[label] for cells in pairs], [cells[1 - label] for cells in pairs]
        shorter = sum(map(len, texts)) / max(1, sum(map(len, labels)))
        if 2 * len(set(labels)) <= len(set(texts)) and shorter > 0.5:
            return label
        are_words = len(set(labels)) <= len(set(texts)) and not any(" " in value for value in labels)
        if len(pairs) < 20 and shorter >= 1.5 and are_words:
            return label
    return None
