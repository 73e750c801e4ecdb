"""Checks inputs, batches them by length, and shapes the answers: the same for a run and for a file."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from seqfw.data.queries import Query
from seqfw.errors import SeqfwError, suggest
from seqfw.prediction.answers import FLAGS, Answer, Row
from seqfw.prediction.description import Description, Input
from seqfw.prediction.evidence import find_evidence
from seqfw.prediction.pieces import PIECE, divisible_input, in_pieces
from seqfw.prediction.queries import given_queries

if TYPE_CHECKING:  # answering a list of texts needs no plugin, and no pluggy
    from seqfw.registry import Registry

log = logging.getLogger(__name__)

Arrays = dict[str, NDArray[Any]]

MAX_ROWS = 64
MAX_CELLS = 16_384
"""A batch's padded size in characters, unless it holds one input. So memory follows the total length."""


class Predictor(ABC):
    """A trained model. `seqfw.load` returns one."""

    description: Description
    head: Any = None
    """The PyTorch model, where this is a run."""

    @cached_property
    def labels(self) -> list[str]:
        """In the order of its scores."""
        return list(self.description.labels)

    @cached_property
    def registry(self) -> "Registry":
        """The plugins whose readers read its files and tables."""
        from seqfw.registry import Registry

        return Registry()

    def __repr__(self) -> str:
        described = self.description
        parts = [f"takes {' and '.join(item.name for item in described.inputs)}"]
        if labels := described.labels:
            parts.append(f"{len(labels):,} labels: {', '.join(labels[:6])}{', …' * (len(labels) > 6)}")
        first = list(described.metrics.items())[:1]
        parts += [f"dev {name} {value:.4g}" for name, value in first if value is not None]
        return f"<seqfw {described.head} model: {'; '.join(parts)}>"

    @abstractmethod
    def compute(self, rows: list[Row], settings: Arrays) -> Arrays:
        """The outputs for one batch of checked inputs. A file must take an empty batch too."""

    def predict(self, inputs: Iterable[Any], *, redact: bool = False, **settings: float) -> list[Answer]:
        """An answer for each input, in order. An input is a text or a series; or several, by name or in order.

        `inputs` may also be a path, a pattern of paths, a DataFrame, an Arrow table or a data set. A table has a column
        for each of the model's inputs, or holds series as a file does. With `redact`, each answer has `redacted`: its
        text with `[TYPE]` in each entity's place.
        """
        redactor = self.description.form.redactor() if redact else None
        queries = self._queries(inputs)
        rows = [self.check(query.inputs, query.place) for query in queries]
        answers = self.answer(rows, self.check_settings(settings))
        if redactor:
            answers = list(map(redactor, rows, answers))
        warn_of_flags(answers)
        return [query.complete(answer) for query, answer in zip(queries, answers, strict=True)]

    def _queries(self, inputs: Iterable[Any]) -> list[Query]:
        return list(given_queries(inputs, self.description, lambda: self.registry))

    def explain(self, inputs: Iterable[Any], **settings: float) -> list[Answer]:
        """As `predict`, and each answer has `evidence`: the words that moved it, with their weights."""
        rows = [self.check(query.inputs, query.place) for query in self._queries(inputs)]
        return self.answer_with_evidence(rows, self.check_settings(settings))

    def answer_with_evidence(self, rows: list[Row], settings: Arrays) -> list[Answer]:
        ask = partial(self.answer, settings=settings)
        return [
            answer | {"evidence": find_evidence(row, answer, ask, self.description)}
            for row, answer in zip(rows, ask(rows), strict=True)
        ]

    def answer(self, rows: list[Row], settings: Arrays) -> list[Answer]:
        """As `predict`, for what `check` and `check_settings` returned."""
        answers: list[Answer] = [{}] * len(rows)
        form, labels = self.description.form, self.description.labels
        for batch in self._batches(rows):
            if self._needs_pieces(first := rows[batch[0]]):
                found = [in_pieces(form, first, lambda row: self._plain_outputs([row], settings)[0])]
            else:
                found = self._plain_outputs([rows[index] for index in batch], settings)
            for index, outputs in zip(batch, found, strict=True):
                answers[index] = form.shape(rows[index], outputs, labels)
        return answers

    def outputs(self, rows: list[Row], settings: Arrays) -> list[Arrays]:
        """For each input, its part of the model's own outputs. They are computed in the batches that `answer` uses."""
        found: list[Arrays] = [{}] * len(rows)
        for batch in map(sorted, self._batches(rows)):  # so that one batch gives what the file itself would
            if self._needs_pieces(rows[batch[0]]):
                found[batch[0]] = self._outputs_in_pieces(rows[batch[0]], settings)
                continue
            outputs = self.compute([rows[index] for index in batch], settings)
            for place, index in enumerate(batch):
                found[index] = {name: array[place, ...] for name, array in outputs.items()}
        return found

    def _outputs_in_pieces(self, row: Row, settings: Arrays) -> Arrays:
        def compute(piece: Row) -> Row:
            return {name: array.tolist()[0] for name, array in self.compute([piece], settings).items()}

        empty = self.compute([row | {str(self._divisible): ""}], settings)  # it has each output's type and last sizes
        plain = in_pieces(self.description.form, row, compute)
        joined = {name: np.array(values, empty[name].dtype) for name, values in plain.items()}
        return {name: array if array.size else empty[name][0, :0] for name, array in joined.items()}

    def _needs_pieces(self, row: Row) -> bool:
        """Whether the input is long enough to be read in pieces. It is then alone in its batch."""
        return self._divisible is not None and len(row[self._divisible]) > 2 * PIECE

    @cached_property
    def _divisible(self) -> str | None:
        return divisible_input(self.description.form)

    def _plain_outputs(self, rows: list[Row], settings: Arrays) -> list[Row]:
        outputs = self.compute(rows, settings)
        columns = [self._plain(name, array) for name, array in outputs.items()]
        return [dict(zip(outputs, values, strict=True)) for _, *values in zip(rows, *columns, strict=True)]

    def check(self, item: Any, place: str) -> Row:
        """One input by name, or an error that begins with `place`."""
        inputs = self.description.inputs
        if not isinstance(item, Mapping):
            values = [item] if len(inputs) == 1 else item
            if not isinstance(values, list | tuple) or len(values) != len(inputs):
                raise SeqfwError(f"{place}: this model needs {' and '.join(i.name for i in inputs)}, by name.")
            item = {spec.name: value for spec, value in zip(inputs, values, strict=True)}
        row = {}
        for spec in inputs:
            if spec.name not in item:
                raise SeqfwError(f"{place} has no '{spec.name}'. Its keys are: {', '.join(map(str, item))}.")
            value = item[spec.name]
            row[spec.name] = _series(value, spec, place) if spec.columns else self._text(value, spec, place)
        return row

    def check_settings(self, settings: Mapping[str, Any]) -> Arrays:
        defaults = self.description.settings
        for name in settings:
            if name not in defaults:
                hint = suggest(name, defaults) if defaults else "It has none."
                raise SeqfwError(f"This {self.description.head} model has no setting '{name}'. {hint}")
        return {name: self.description.setting_array(name, value) for name, value in settings.items()}

    def _text(self, value: Any, spec: Input, place: str) -> str:
        if not isinstance(value, str):
            raise SeqfwError(f"{place}: '{spec.name}' must be a string, not {type(value).__name__}.")
        if len(value) > (limit := self.description.max_characters):
            raise SeqfwError(f"{place} has {len(value):,} characters, past the limit data.max_characters = {limit:,}.")
        try:
            value.encode()
        except UnicodeEncodeError as error:
            raise SeqfwError(f"{place} holds a lone surrogate at offset {error.start}, which is not text.") from None
        return value

    def _plain(self, name: str, array: NDArray[Any]) -> list[Any]:
        if name in self.description.strings:
            table = self.description.strings[name]
            array = np.array([table[index] for index in array.ravel().tolist()], object).reshape(array.shape)
        values: list[Any] = array.tolist()
        return values

    def _batches(self, rows: list[Row]) -> Iterator[list[int]]:
        sizes = [sum(map(len, row.values())) for row in rows]
        series = [spec.name for spec in self.description.inputs if spec.columns]  # these cannot be padded
        batch: list[int] = []
        for index in sorted(range(len(rows)), key=sizes.__getitem__):
            full = len(batch) == MAX_ROWS or (len(batch) + 1) * sizes[index] > MAX_CELLS
            if batch and (full or any(len(rows[index][name]) != len(rows[batch[0]][name]) for name in series)):
                yield batch
                batch = []
            batch.append(index)
        if batch:
            yield batch


def warn_of_flags(answers: list[Answer]) -> None:
    for flag, cause in FLAGS.items():
        if count := sum(flag in answer for answer in answers):
            log.warning(f"{count} of {len(answers)} answers are marked '{flag}': {cause}.")


def _series(value: Any, spec: Input, place: str) -> NDArray[np.float32]:
    try:
        with np.errstate(over="ignore"):
            series = np.asarray(value, np.float32)
    except (TypeError, ValueError, OverflowError):
        series = np.array(math.nan, np.float32)
    if series.ndim == 1:
        series = series[:, None]
    if series.ndim != 2 or series.shape[1] != len(spec.columns):
        raise SeqfwError(f"{place}: '{spec.name}' must be rows of numbers, for: {', '.join(spec.columns)}.")
    if spec.gaps and len(series) and np.isnan(series).all():
        raise SeqfwError(f"{place}: every value of '{spec.name}' ({', '.join(spec.columns)}) is missing.")
    if len(bad := np.flatnonzero((np.isinf(series) if spec.gaps else ~np.isfinite(series)).any(1))):
        raise SeqfwError(f"{place}: row {bad[0] + 1} of the series is not a finite number.")
    if len(series) < spec.steps:
        raise SeqfwError(f"{place}: '{spec.name}' has {len(series)} rows, and this model needs {spec.steps} or more.")
    return series
