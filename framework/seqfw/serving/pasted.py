"""Reads a table that was pasted into the page."""

import asyncio
import tempfile
from pathlib import Path
from typing import Any

from seqfw.errors import SeqfwError
from seqfw.serving.service import Refusal
from seqfw.tasks.description import Description
from seqfw.tasks.series import read_series_inputs, series_source, with_names_and_dates

_DATES = 1000
"""The most future dates that are sent."""


async def series_inputs(content: bytes, model: Description) -> list[dict[str, Any]]:
    """For each series: its `inputs`, and its `id` and future `dates` if the table gives them."""
    if not model.inputs[0].columns:
        raise Refusal(422, "This model takes no series.")
    return await asyncio.to_thread(_read, content, model)


def _read(content: bytes, model: Description) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "table.csv")).write_bytes(content)
        try:
            found = list(read_series_inputs(series_source(path, "utf-8", model), model))
        except SeqfwError as error:
            raise Refusal(422, str(error).replace(str(path), "The table")) from None
    steps = dict.fromkeys((view.key for view in model.form.views), range(_DATES // len(found) + 1))
    return [
        {key: value for key, value in with_names_and_dates(steps, example, model).items() if key not in steps}
        | {"inputs": {name: rows.tolist() for name, rows in inputs.items()}}
        for inputs, _, example in found
    ]
