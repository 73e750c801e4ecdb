"""Reads what a model is asked, with the readers and the settings that read its training data."""

from __future__ import annotations

import codecs
import glob
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seqfw.data.consulted import expecting, note_consulted
from seqfw.data.fields import Field, kind_named, settle
from seqfw.data.frames import column_values, is_column, is_table
from seqfw.data.given import as_files
from seqfw.data.options import DataOptions
from seqfw.data.queries import Query
from seqfw.data.reader import Reader
from seqfw.data.reading import (
    able_readers,
    best_reader,
    data_options,
    installed_readers,
    named_in,
    open_source,
    unreadable,
)
from seqfw.data.source import Source
from seqfw.errors import SeqfwError
from seqfw.options import NONE
from seqfw.prediction.description import Description
from seqfw.resolver import Resolver

if TYPE_CHECKING:  # answering a list of texts needs no plugin, and no pluggy
    from seqfw.registry import Registry

_ENCODING_SAMPLE = 1 << 20


def given_queries(inputs: Any, model: Description, registry: Callable[[], Registry]) -> Iterator[Query]:
    """The inputs of `model.predict`, however they are held. A list of them needs no reader."""
    if _names_files(inputs) or is_table(inputs):
        with tempfile.TemporaryDirectory() as folder:
            for path in as_files(inputs, _fields(model, registry()), Path(folder), may_be_empty=True):
                given = {"encoding": "utf-8", "reader": NONE} if is_table(inputs) else {}
                queries = read_queries(path, model, registry(), given, title="The table" if given else "")
                yield from (query for query in queries if not query.is_blank)
        return
    if isinstance(inputs, str | Mapping):
        raise SeqfwError("predict takes a file that exists, or a list of inputs. Put a single one in a list.")
    if is_column(inputs) and not model.inputs[0].columns:
        inputs = ("" if value is None else value for value in column_values(inputs))
    yield from (Query(item, f"Input {number}", {}) for number, item in enumerate(inputs, 1))


def _names_files(inputs: Any) -> bool:
    """A text that is given by itself is a mistake, and must not pass for a pattern. So a string needs an extension."""
    if isinstance(inputs, str):
        return bool(Path(inputs).suffix and (glob.glob(inputs, recursive=True) or glob.glob(glob.escape(inputs))))  # noqa: PTH207
    return isinstance(inputs, PathLike)


def read_queries(
    path: Path,
    model: Description,
    registry: Registry,
    given: Mapping[str, Any] = {},
    title: str = "",
    warn: Callable[[str], None] = Source.warn,
) -> Iterator[Query]:
    """Streams a file's rows. `given` are keys of `[data]` for this file, and win over the run's."""
    declared, readers = _fields(model, registry), list(installed_readers(registry))
    table = {**_stored(model, declared, readers, registry), **given}
    options = data_options(table, declared, Resolver(registry))
    declared = list(settle(declared, named_in(options)))
    source = open_source([path], declared, options)
    source.model, source.title, source.inherited = model, title, table.keys() - given.keys()
    source.warn = warn
    source.encoding_hint = ", or name its encoding, as in --set data.encoding=gbk (for predict, --encoding gbk)"
    source.inputs = input_fields(model)
    fields = tuple(field.name for field in declared if not field.optional)
    source.targets = tuple(field for field in fields if field not in source.inputs)
    is_pipe = str(path) == "-" or (path.exists() and not (path.suffix or path.is_file() or path.is_dir()))
    source.is_stream = is_pipe and given.keys() <= {"encoding"} and not model.inputs[0].columns
    if "encoding" in source.inherited and source.encoding != "utf-8" and (is_pipe or _is_plainly_utf8(source)):
        source.encoding = "utf-8"
    if path.is_dir() or not source.is_binary():
        note_consulted(["encoding"])

    readers = sorted(able_readers(readers, source), key=lambda cls: cls.queries is Reader.queries)
    reader: Reader | None
    if options.reader and ("reader" in given or _suits(options.reader.cls, readers, source, fields)):
        reader = options.reader.create(Reader)
    elif not (reader := best_reader(readers, source, fields, options)):
        raise unreadable(source, list(source.inputs), options)
    yield from reader.queries(source, fields)
    source.report()


def _is_plainly_utf8(source: Source) -> bool:
    """The run's encoding, such as Latin-1, might decode a UTF-8 file with no error, into other letters."""
    if source.is_binary():
        return False
    with source.binary() as stream:
        start = stream.read(_ENCODING_SAMPLE)
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(start)
    except UnicodeDecodeError:
        return False
    is_whole = len(start) < _ENCODING_SAMPLE
    return "\0" not in text and (is_whole or not text.isascii())


def input_fields(model: Description) -> dict[str, str]:
    """Each field that fills an input, with that input's name."""
    names = [item.name for item in model.inputs]
    fields = {name: field for field, name in model.fields.items() if field not in names}
    return {fields.get(name, name): name for name in names}


def _fields(model: Description, registry: Registry) -> list[Field]:
    """The inputs and the targets. They are as the task declares them if its plugin is there, which it need not be."""
    from seqfw.registry.discovery import with_head

    heads = with_head(registry, model.head, model.package).claims("head", model.head)
    declared: dict[str, Field] = {}
    if heads and heads[0].task:
        with suppress(SeqfwError):
            declared = {field.name: field for field in heads[0].load_task().fields}
    inputs = dict(zip(input_fields(model), model.inputs, strict=True))
    fields = []
    for name in model.fields or dict.fromkeys([*inputs, *declared]):
        if name in inputs:
            fields.append(Field(name, "series" if inputs[name].columns else "text", gaps=inputs[name].gaps))
        else:  # a series is its own target, so its other fields are optional
            fields.append(declared.get(name) or Field(name, kind_named(name), bool(model.inputs[0].columns)))
    return fields


def _stored(model: Description, fields: list[Field], readers: list[type[Reader]], registry: Registry) -> dict[str, Any]:
    """The run's `[data]`, without the keys and the reader of a plugin that is missing."""
    known = {*DataOptions.model_fields, *(field.name for field in fields)}
    known.update(*(cls.Options.model_fields for cls in readers))
    table = {key: value for key, value in model.spec.get("data", {}).items() if key in known}
    if isinstance(table.get("reader"), dict) and not registry.claims("reader", table["reader"]["type"]):
        del table["reader"]
    return table


def _suits(cls: type[Reader], rivals: list[type[Reader]], source: Source, fields: tuple[str, ...]) -> bool:
    """The run's own reader is passed over for a file that is plainly of another format."""
    with expecting(()):
        claims = {rival: rival.claim(source, fields) for rival in rivals}
    return cls in claims and (claims[cls] > 1 or (source.suffix() not in ("", ".txt") and max(claims.values()) < 2))
