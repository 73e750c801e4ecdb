"""The series in a file that a model is asked about, and the long table of their forecasts."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from seqfw.data.fields import Field
from seqfw.data.source import Example, Source
from seqfw.data.tables import in_column_order, read_all_series
from seqfw.errors import SeqfwError
from seqfw.prediction.answers import Answer, Row
from seqfw.prediction.description import Description

log = logging.getLogger(__name__)


def series_source(path: Path, encoding: str, model: Description) -> Source:
    """It is read as the training data was."""
    first, trained_on = model.inputs[0], model.spec.get("data", {})
    named = {name: trained_on[name] for name in (first.name, "id") if trained_on.get(name, "none") != "none"}
    fields = [Field(first.name, "series", gaps=first.gaps)] + [Field("id", "label", True)] * (
        trained_on.get("id") != "none"
    )
    return Source([path], encoding, named, fields, {"decimal": trained_on.get("decimal", "").replace("none", "")})


def read_series_inputs(source: Source, model: Description) -> Iterator[tuple[Row, str, Example]]:
    """For each series: the model's inputs, words for its place, and what the reader found, with its `past` rows.

    A second input takes the rows that follow the last one with a value to forecast.
    """
    found = read_all_series(source)
    source.report()
    history, *later = model.inputs
    for example in found:
        place = f"{source}, series '{example['id']}'" if "id" in example else str(source)
        values = in_column_order(example, history.columns, place)
        past = len(values)
        if later:
            given = ~np.isnan(in_column_order(example, model.labels, place)).all(1)
            past = int(np.flatnonzero(given).max(initial=-1)) + 1
            if len(values) - past < later[0].steps:
                raise SeqfwError(
                    f"{place}: the model needs {', '.join(later[0].columns)} for the {later[0].steps} rows that it "
                    f"forecasts, and has them for {len(values) - past}. Add those rows, with {model.labels[0]} empty."
                )
        inputs = {item.name: in_column_order(example, item.columns, place)[past:][: item.steps] for item in later}
        yield {history.name: values[:past], **inputs}, place, example | {"past": past}


def with_names_and_dates(answer: Answer, example: Mapping[str, Any], model: Description) -> Answer:
    named = {"id": example["id"]} if "id" in example else {}
    if keys := _row_keys(model) if "clock" in example and example["clock"].step else []:
        named["dates"] = [example["clock"].label(example["past"] + row) for row in range(len(answer[keys[0]]))]
    return named | answer


def long_table(answer: Answer, example: Mapping[str, Any], model: Description) -> Iterator[tuple[Row, Answer]]:
    """For each step and each column that is forecast: the cells that place it, and its numbers."""
    if not (keys := _row_keys(model)):
        yield {}, answer
        return
    id_title, date_title = example.get("titles", ("id", "date"))
    for step in range(len(answer[keys[0]])):
        cells = {id_title: answer["id"]} if "id" in answer else {}
        cells |= {date_title: answer["dates"][step]} if "dates" in answer else {"step": step + 1}
        for index, label in enumerate(model.labels):
            column = {"column": label} if len(model.labels) > 1 else {}
            # The shortest spelling of each float32, without the digits that a double adds.
            yield cells | column, {key: float(str(np.float32(answer[key][step][index]))) for key in keys}


def _row_keys(model: Description) -> list[str]:
    return [view.key for view in model.form.views if view.kind == "rows"]
