"""What each label means, from the spec or from a table."""

import unicodedata
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from seqfw import SeqfwError, plugin
from seqfw.data import Source, text_key
from seqfw_plugins.formats.cells import open_table
from seqfw_plugins.formats.columns import find_column

_COLUMNS = ("label", "description")


def _table_or_file(value: Any) -> Any:
    if not isinstance(value, Mapping | str | Path):
        raise ValueError('give a file, or each label\'s text as head.descriptions.LABEL="…"')
    if isinstance(value, Mapping):
        if str(value.get("type")).endswith((".csv", ".tsv", ".xlsx")):  # as --set leaves a file that keys follow
            raise ValueError("give a file, or each label's text, and not both")
        for label, text in value.items():
            if not isinstance(text, str):
                raise ValueError(f'\'{label}\' needs one text. A label with a dot is written as {{"a.b" = "…"}}')
    return value


Descriptions = Annotated[dict[str, str] | Path, BeforeValidator(_table_or_file)]


def read_descriptions(given: Descriptions) -> dict[str, str]:
    """By label. Each says something, and no two say the same."""
    if isinstance(given, Path):
        entries = list(_rows(given))
    else:
        entries = [(f"head.descriptions.{label}", label, text) for label, text in given.items()]
    found: dict[str, str] = {}
    owners: dict[int, str] = {}
    for place, written, text in entries:
        label = unicodedata.normalize("NFC", written.strip())  # as the labels of data are
        if not label:
            raise SeqfwError(f"{place}: this description has no label.")
        if not any(map(str.isalnum, text)):
            raise SeqfwError(f"{place}: the description of '{label}' is empty. Write what the label means.")
        if label in found:
            raise SeqfwError(f"{place}: '{label}' is described twice. Join the two, or give them as examples.")
        if (owner := owners.setdefault(text_key([text]), label)) != label:
            raise SeqfwError(f"{place}: '{label}' has the description of '{owner}', so no text could tell them apart.")
        found[label] = text.strip()
    return found


def check_described(described: Collection[str], labels: Collection[str]) -> None:
    for label in described:
        if label not in labels:
            raise SeqfwError(
                f"head.descriptions has '{label}', which is not a label. {plugin.suggest(label, labels)} "
                "For a new label, add it to head.labels."
            )


def _rows(path: Path) -> Iterator[tuple[str, str, str]]:
    """Each row's place, label and description."""
    if not path.expanduser().is_file():
        raise SeqfwError(
            f"head.descriptions: there is no file '{path}'. Name a table with the columns label and description, or "
            'give each label\'s text as head.descriptions.LABEL="…".'
        )
    source = Source([path.expanduser()])
    source.encoding_hint = ""
    table = open_table(source, _COLUMNS)
    label, description = (find_column(source, table.names, name) for name in _COLUMNS)
    if label is None or description is None or len(table.sample) == table.top + 1:
        raise source.error("descriptions need a header with the columns label and description, and a row for each.")
    for line, record in table.records(source):
        cells = list(record.values())
        if any(cell.strip() for cell in cells):
            yield source.place(line), cells[label], cells[description]
