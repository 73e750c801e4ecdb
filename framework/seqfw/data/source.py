"""The one place where files become text."""

import gzip
import io
import logging
import sys
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from seqfw.data.consulted import Watched
from seqfw.data.fields import Field, FieldKind, kind_named
from seqfw.data.queries import Query
from seqfw.data.values import LabelLists, Numbers
from seqfw.errors import SeqfwError
from seqfw.system.files import files_in

if TYPE_CHECKING:
    from seqfw.prediction.description import Description

log = logging.getLogger(__name__)

Example = dict[str, Any]
"""A value for each of a task's fields, by name."""

SAMPLE_LINES = 1000
_SHOWN_LINES = 5


class _Located(dict[str, Any]):
    """An example that knows its file and line."""

    __slots__ = ("place",)
    place: tuple[str, int | str, str]
    """The file, the line, and the word for a line."""

    def __or__(self, other: Any) -> Any:
        changed = _Located({**self, **other})
        changed.place = self.place
        return changed


def place_of(example: Example) -> str:
    """The file and the line that it was read from, or "" if that is not known."""
    if not isinstance(example, _Located):
        return ""
    name, line, unit = example.place
    return f"{name}, {line}" if isinstance(line, str) else f"{name}, {unit} {line}"


def line_of(example: Example) -> int | str | None:
    """Where in its file the example lies, if its reader said so."""
    return example.place[1] if isinstance(example, _Located) else None


class Source:
    """Files to read together. `columns` maps a field to the column that `data.FIELD` names."""

    encoding_hint = ", or name its encoding, as in --set data.encoding=gbk (or latin-1, cp1252, utf-16)"
    """Ends the advice for text that cannot be decoded. A command without `--set` has its own."""
    model: "Description | None" = None
    """The model that will answer, if the data is read for `predict`."""
    inputs: Mapping[str, str] = {}
    """With a `model`: each field that it is given, and the name of that input."""
    targets: tuple[str, ...] = ()
    """With a `model`: the other fields. They may be absent, and are not parsed."""
    inherited: Collection[str] = ()
    """With a `model`: the keys of `[data]` that come from its run, and were not given for this file."""
    is_stream = False
    """Its lines are answered as they come, so it has no sample and is read once."""
    title = ""
    """What messages call it, in place of its path."""
    warn: Callable[[str], None] = log.warning
    """Tells whoever gave the data of something suspect in it."""

    def __init__(
        self,
        paths: Sequence[Path],
        encoding: str = "utf-8",
        columns: Mapping[str, str] = {},
        fields: Sequence[Field] = (),
        settings: Mapping[str, Any] = {},
    ) -> None:
        self.paths = tuple(map(Path, paths))
        self._names = " and ".join(path.name for path in self.paths)
        self.encoding = encoding
        self.columns = Watched(columns)
        self.settings = Watched(settings)
        """The other keys of `[data]`."""
        self.optional = tuple(field.name for field in fields if field.optional)
        """The fields that a reader adds to each example, if the file has them."""
        self.gaps = any(field.gaps for field in fields)
        """Whether a series may have NaN for what is missing."""
        self._kinds = {field.name: field.kind for field in fields}
        self._parsers: dict[str, Callable[[Any], Any]] = {
            field.name: Numbers(self.settings.get("decimal"))
            if field.kind == "number"
            else LabelLists(self.settings.get("label_separator"))
            for field in fields
            if field.kind in ("number", "labels")
        }
        self.guesses: dict[str, object] = {}
        self.labels: set[str] = set()
        self.skipped = 0
        self.limits: Mapping[str, int] = {}
        self._parts: dict[int, list[Path]] = {}
        self._samples: dict[int, list[str]] = {}
        self._piped: dict[int, bytes] = {}
        self._counts: Counter[str] = Counter()
        self._places: dict[str, list[str]] = defaultdict(list)

    def __str__(self) -> str:
        return " and ".join(map(self.name, range(len(self.paths))))

    def name(self, index: int = 0) -> str:
        return self.title or ("standard input" if str(self.paths[index]) == "-" else str(self.paths[index]))

    def suffix(self, index: int = 0) -> str:
        """The file's extension in lower case, apart from `.gz`. A folder of Parquet parts counts as one such file."""
        if self.parts(index):
            return ".parquet"
        return Path(self.paths[index].name.lower().removesuffix(".gz")).suffix

    def parts(self, index: int = 0) -> list[Path]:
        """The files of a folder that holds one table in Parquet parts. Spark's marks, such as _SUCCESS, are none."""
        if index not in self._parts:
            path = self.paths[index]
            found = [file for file in files_in(path) if not file.name.startswith("_")] if path.is_dir() else []
            self._parts[index] = found if all(file.suffix.lower() == ".parquet" for file in found) else []
        return self._parts[index]

    def is_workbook(self, index: int = 0) -> bool:
        return self.suffix(index) in (".xlsx", ".xlsm", ".xls", ".ods")

    def is_binary(self, index: int = 0) -> bool:
        """Whether it has no lines to sample: a workbook, Parquet, TMX in an encoding of its own, or a folder."""
        return self.is_workbook(index) or self.suffix(index) in (".parquet", ".tmx") or self.paths[index].is_dir()

    def beside(self, path: Path) -> "Source":
        """Another file that belongs to these, such as one in a folder."""
        return Source([path], self.encoding)

    def binary(self, index: int = 0) -> AbstractContextManager[IO[bytes]]:
        """Opens the file, unzipped."""
        return self._open(index, keep=True)

    def lines(self, index: int = 0) -> Iterator[str]:
        """Streams the lines without their ends. LF and CRLF end a line, and CR does in a file with no LF."""
        return self._lines(index, keep=False)

    def numbered(self, index: int = 0) -> Iterator[tuple[int, str]]:
        """The lines of a structured format, counted from 1. Unlike `lines`, it can read a pipe again."""
        return enumerate(self._lines(index, keep=not self.is_stream), 1)

    def sample(self, index: int = 0) -> list[str]:
        """The first lines that are not blank, to recognise a format by. A binary file has none."""
        if index not in self._samples:
            lines = () if self.is_stream or self.is_binary(index) else self.numbered(index)
            self._samples[index] = list(islice((line for _, line in lines if line.strip()), SAMPLE_LINES))
        return list(self._samples[index])

    def kinds(self, fields: Sequence[str]) -> tuple[FieldKind, ...]:
        """The kind of each."""
        return tuple(self._kinds.get(name) or kind_named(name) for name in fields)

    def guessed(self, key: str, value: object) -> None:
        """Records what was chosen for a key of `[data]`, for `build` to show."""
        self.guesses[key] = value

    def numbers(self, cells: Iterable[object], field: str = "") -> Numbers:
        """The parser of a field's numbers, once it has seen `cells`: all of them, or the first."""
        numbers = self._parsers.get(field)
        if not isinstance(numbers, Numbers):
            numbers = Numbers(self.settings.get("decimal"))
        numbers.survey(cells, self.guesses.get("delimiter"))
        if numbers.mark:
            self.guessed("decimal", numbers.mark)
        return numbers

    def label(self, cell: str) -> str:
        """Its accents are composed. A truth value keeps the spelling that the model or the data gave it first."""
        label = unicodedata.normalize("NFC", str(cell))
        if label.lower() in ("true", "false") and label not in self.labels:
            label = min((known for known in self.labels if known.lower() == label.lower()), default=label)
            self.labels.add(label)
        return label

    def query(self, values: Mapping[str, Any], cells: Mapping[str, Any], line: int | str) -> Query:
        """For `Reader.queries`. `values` holds the fields that are inputs."""
        inputs = {name: values[field] for field, name in self.inputs.items()}
        return Query(inputs, self.place(line), cells, line)

    def parse(self, example: Example, line: int | str) -> Example | None:
        """Turns the values of `number` and `labels` fields into those. None, and a note, if a number is missing.

        What it returns knows its line, for `place_of`.
        """
        if not isinstance(example, _Located):
            example = _Located(example)
            example.place = self._names, line, self._unit
        elif example.place[0] is self._names:
            return example
        for name, limit in self.limits.items():
            if (size := len(example.get(name, ""))) > limit:
                raise self.error(
                    f"the {name} has {size:,} characters, past the limit data.max_characters = {limit:,}.", line
                )
        for name, parser in self._parsers.items():
            if name in example and name not in self.targets:
                try:
                    example[name] = parser(example[name])
                except ValueError as error:
                    raise self.error(str(error), line) from None
                if example[name] is None:
                    self.skip(f"Rows with no {name} are left out", line)
                    return None
        return example

    def located(self, example: Example, line: int | str) -> Iterator[Example]:
        """For a reader to yield from: the example as `parse` gives it, unless that leaves it out."""
        return filter(None, [self.parse(example, line)])

    def place(self, line: int | str) -> str:
        """The file and a line of it, for a message."""
        return f"{self._shown}, {self._line_words(line)}"

    def error(self, message: str, line: int | str | None = None) -> SeqfwError:
        """An error to raise. `line` is a number, or words for a place in a format without lines."""
        return SeqfwError(f"{self}: {message}" if line is None else f"{self.place(line)}: {message}")

    def note(self, reason: str, line: int | str) -> None:
        """Counts a row that is left out or suspect, for `report`."""
        self._counts[reason] += 1
        if self._counts[reason] <= _SHOWN_LINES:
            self._places[reason].append(self._line_words(line))

    def skip(self, reason: str, line: int | str) -> None:
        """As `note`, for a whole row that is left out. The rows after it keep their numbers."""
        self.skipped += 1
        self.note(reason, line)

    def take_notes(self) -> list[str]:
        """One sentence for each reason noted since the last call. Rows are then counted anew."""
        notes = [
            f"{reason} ({count:,} in all: {', '.join(self._places[reason])}{', …' * (count > _SHOWN_LINES)})."
            for reason, count in self._counts.items()
        ]
        self.skipped = 0
        self._counts.clear()
        self._places.clear()
        return notes

    def report(self) -> None:
        """Gives the notes as warnings, and forgets them."""
        for note in self.take_notes():
            self.warn(f"{self}: {note}")

    @cached_property
    def _shown(self) -> str:
        return str(self)

    @cached_property
    def _unit(self) -> str:
        """A spreadsheet counts rows, and an editor lines."""
        return "row" if self.is_workbook() or self.suffix() in (".parquet", ".rows") else "line"

    def _line_words(self, line: int | str) -> str:
        return line if isinstance(line, str) else f"{self._unit} {line}"

    def _lines(self, index: int, keep: bool) -> Iterator[str]:
        with self._open(index, keep) as stream:
            try:
                text = io.TextIOWrapper(stream, self.encoding, newline="\n")
            except LookupError:
                raise SeqfwError(
                    f"data.encoding: '{self.encoding}' is not an encoding. Use a name such as utf-8 or gbk."
                ) from None
            number = 0
            try:
                for number, line in enumerate(text, 1):
                    if number <= 2:
                        line = line.removeprefix("\ufeff")
                        # Latin letters in UTF-16 are valid in most encodings, with a NUL beside each.
                        if line.count("\0") * 3 >= len(line) > 1:
                            raise self._undecodable(index, number)
                    if number == 1 and "\r" in line and not line.endswith("\n"):  # As spreadsheets on a Mac write.
                        yield from line.removesuffix("\r").split("\r")
                    elif line:
                        yield line.removesuffix("\n").removesuffix("\r")
            except UnicodeError as error:
                if isinstance(error, UnicodeDecodeError):  # It holds a block of several lines.
                    number += error.object.count(b"\n", 0, error.start)
                raise self._undecodable(index, number + 1) from None
            finally:
                if not text.closed:
                    text.detach()  # Or it would close standard input.

    def _undecodable(self, index: int, line: int) -> SeqfwError:
        return SeqfwError(
            f"{self.name(index)}, line {line}: this is not {self.encoding} text. "
            f"Save the file as UTF-8{self.encoding_hint}."
        )

    @contextmanager
    def _open(self, index: int, keep: bool) -> Iterator[IO[bytes]]:
        path, name = self.paths[index], self.name(index)
        try:
            if path.is_dir():
                raise SeqfwError(f"{name} is a folder. Name a file in it.")
            with ExitStack() as stack:
                stream: Any
                if index not in self._piped:
                    stream = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
                    if keep and (str(path) == "-" or not stream.seekable()):
                        self._piped[index] = stream.read()
                if index in self._piped:
                    stream = io.BufferedReader(io.BytesIO(self._piped[index]))
                if hasattr(stream, "peek") and stream.peek(2).startswith(b"\x1f\x8b"):
                    stream = stack.enter_context(gzip.open(stream))
                yield stream
        except FileNotFoundError:
            raise SeqfwError(f"{name}: there is no such file. Check the path.") from None
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise SeqfwError(f"{name}: the gzip file is cut short or damaged. Copy it again.") from None
        except OSError as error:
            raise SeqfwError(f"{name} cannot be read: {error.strerror or error}.") from None
