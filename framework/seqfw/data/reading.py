"""Chooses a reader for each file, and streams the examples."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from seqfw.data.consulted import expecting, note_consulted
from seqfw.data.fields import Field, settle
from seqfw.data.options import DataOptions
from seqfw.data.reader import Reader
from seqfw.data.source import Example, Source, place_of
from seqfw.data.stored import SUFFIX, StoredReader
from seqfw.errors import SeqfwError
from seqfw.options import NONE, Options
from seqfw.resolver import Resolver, as_table

if TYPE_CHECKING:  # answering a list of texts needs no plugin, and no pluggy
    from seqfw.registry import Registry

log = logging.getLogger(__name__)

_SHOWN_CHARACTERS = 100


def read_examples(
    paths: Sequence[Path],
    declared: Sequence[Field],
    options: DataOptions,
    registry: Registry,
    limits: Mapping[str, int] = {},
    labels: set[str] | None = None,
) -> FileExamples:
    """The files' examples, read afresh on each iteration. The first full pass logs the readers' notes.

    `limits` are the most characters that some fields may have. `labels` are those of a model, or of other files that
    belong with these. They gain the files' truth values.
    """
    if not paths:
        raise SeqfwError("There is no data to read. Name a file.")
    note_consulted(field.name for field in declared if field.optional and field.kind == "text")  # it is then required
    declared = settle(declared, named_in(options))
    fields = tuple(field.name for field in declared if not field.optional)
    named = options.reader.create(Reader) if options.reader else None
    classes = {options.reader.cls: options.reader.entry.name} if options.reader else installed_readers(registry)

    def reader_for(source: Source) -> Reader | None:
        if not (able := able_readers(classes, source)):
            return None
        for index in range(len(source.paths)):
            if not source.is_binary(index) and not source.sample(index):
                raise SeqfwError(f"{source.name(index)} is empty. Name a file that holds examples.")
        return named or best_reader(able, source, fields, options)

    together = open_source(paths, declared, options)
    if any(path.is_dir() or not together.is_binary(index) for index, path in enumerate(paths)):
        note_consulted(["encoding"])
    labels = set() if labels is None else labels
    if len(paths) > 1 and not any(path.suffix == SUFFIX for path in paths) and (reader := reader_for(together)):
        return FileExamples([(together, reader)], fields, limits, labels, classes)
    readings: list[tuple[Source, Reader]] = []
    for path in paths:
        if path.suffix == SUFFIX:
            readings.append((Source([path], fields=declared), StoredReader(Options())))
            continue
        source = open_source([path], declared, options)
        if not (reader := reader_for(source)):
            raise unreadable(source, fields, options)
        readings.append((source, reader))
    return FileExamples(readings, fields, limits, labels, classes)


def data_options(table: object, fields: Sequence[Field], resolver: Resolver) -> DataOptions:
    """Checks `[data]`. The task's fields are keys of it too, and so are the options of readers."""
    data, names = as_table(table, "data"), tuple(field.name for field in fields)
    columns = {name: str(data.pop(name)) for name in names if name in data}
    of_readers: dict[str, object] = {}
    if unknown := data.keys() - DataOptions.model_fields.keys():
        for reader in installed_readers(resolver.registry):
            names += tuple(reader.Options.model_fields)
            if own := {key: data.pop(key) for key in unknown & data.keys() & reader.Options.model_fields.keys()}:
                checked = resolver.options(reader.Options, dict(own), "data")
                of_readers |= {key: getattr(checked, key) for key in sorted(own)}
    options = resolver.options(DataOptions, data, "data", also=names)
    return options.model_copy(update={"columns": columns, "of_readers": of_readers})


def open_source(paths: Sequence[Path], fields: Sequence[Field], options: DataOptions) -> Source:
    columns = {field.name: options.columns[field.name] for field in fields if field.name in options.columns}
    settings = {name: value for name, value in options if name not in ("reader", "encoding", "columns", "of_readers")}
    return Source(paths, options.encoding, columns, fields, settings | options.of_readers)


def able_readers(classes: Iterable[type[Reader]], source: Source) -> list[type[Reader]]:
    """A reader is offered a folder, or several files at once, only if it says that it takes them."""
    has_folder = any(path.is_dir() for path in source.paths)
    return [cls for cls in classes if cls.files == len(source.paths) and (cls.folders or not has_folder)]


def best_reader(
    classes: Sequence[type[Reader]], source: Source, fields: tuple[str, ...], options: DataOptions
) -> Reader | None:
    """Of equal claims, the first."""
    with expecting(()):  # what a reader that is not chosen consults does not count
        claims = {cls: cls.claim(source, fields) for cls in classes}
    if not any(claims.values()):
        return None
    best = max(claims, key=claims.__getitem__)
    source.take_notes()
    source.guesses.clear()
    own = {key: value for key, value in options.of_readers.items() if key in best.Options.model_fields}
    return best(best.Options(**own))


def unreadable(source: Source, fields: Sequence[str], options: DataOptions) -> SeqfwError:
    if source.paths[0].is_dir():
        return SeqfwError(f"{source} is a folder, and has no layout that suits the task. Name a file in it.")
    return source.error(
        f"{options.reader or 'the installed readers'} cannot find {', '.join(fields)} in this. "
        "Check that the format suits the task, or choose a reader with data.reader."
    )


def named_in(options: DataOptions) -> dict[str, bool]:
    """For each field that `[data]` names: whether it has a column, or is `none`."""
    return {name: column != NONE for name, column in options.columns.items()}


def installed_readers(registry: Registry) -> dict[type[Reader], str]:
    """Each with its name. Built-ins come last, so that an equal claim never takes a file from a plugin."""
    classes: dict[type[Reader], str] = {}
    for entry in sorted(registry.entries("reader"), key=lambda entry: entry.is_built_in):
        try:
            classes.setdefault(entry.load(), entry.name)
        except SeqfwError as error:
            log.warning("%s It is skipped.", error)
    return classes


def _shown(value: object) -> str:
    if isinstance(value, np.ndarray):
        value = value[:_SHOWN_CHARACTERS].tolist()
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…"


@dataclass
class FileExamples:
    readings: list[tuple[Source, Reader]]
    fields: tuple[str, ...]
    limits: Mapping[str, int]
    labels: set[str]
    reader_names: Mapping[type[Reader], str]
    reported: bool = False
    first: Example | None = None

    def summary(self) -> list[str]:
        """After a pass: the settings that the first file was read with, and its first example."""
        source, reader = self.readings[0]
        if not self.first or isinstance(reader, StoredReader):
            return []
        chosen = {key: value for key, value in source.guesses.items() if value != key}
        chosen = {"reader": self.reader_names[type(reader)]} | chosen
        keys = [f"data.{key}={_shown(value)}" for key, value in chosen.items()]
        names = [name for name in (*self.fields, *source.optional) if name in self.first]
        values = [f"{name}={_shown(self.first[name])}" for name in names]
        settings = f"{source} is read with {', '.join(keys)}"
        return [settings, f"The first example, {place_of(self.first)}: {', '.join(values)}"]

    def numbered(self) -> Iterator[tuple[int, Example]]:
        """For one file: each example with its row, from 0. Rows that the reader left out are counted."""
        [(source, _)] = self.readings
        return ((index + source.skipped, example) for index, example in enumerate(self))

    def __iter__(self) -> Iterator[Example]:
        for source, reader in self.readings:
            source.take_notes()  # Those of an earlier pass would be counted twice.
            source.limits, source.labels = self.limits, self.labels
            numbered = enumerate(reader.read(source, self.fields), 1)
            # A reader that knows its lines has parsed its values already, and then they stay as they are.
            examples = filter(None, (source.parse(example, f"example {number}") for number, example in numbered))
            if (first := next(examples, None)) is None:
                cause = " ".join(source.take_notes()) or "It has a header alone, or nothing."
                raise source.error(f"there are no examples. {cause}")
            missing = [field for field in self.fields if field not in first]
            if missing and not isinstance(reader, StoredReader):  # a teacher's answers may stand in for some fields
                raise source.error(f"its reader gives no '{missing[0]}'. Choose another with data.reader.")
            self.first = self.first or first
            yield first
            yield from examples
        if not self.reported:
            self.reported = True
            for source, _ in self.readings:
                source.report()
