"""Reads a table that was pasted into the page."""

import tempfile
from pathlib import Path
from typing import Any

from fastapi import Request, Response

from seqfw.errors import SeqfwError
from seqfw.prediction.description import Description
from seqfw.prediction.series import read_series_inputs, series_source, with_names_and_dates
from seqfw.serving.batcher import Job
from seqfw.serving.bodies import Refusal, as_json
from seqfw.serving.service import Service

_DATES = 1000
"""The most future dates that are sent."""


async def read_table(request: Request, body: bytes, service: Service) -> Response:
    """For each series: its `inputs`, and its `id` and future `dates` if the table gives them."""
    name = service.name(request.path_params.get("name"))
    model = service.models[name].description
    if not model.inputs[0].columns:
        raise Refusal(422, "This model takes no series.")
    job = Job(lambda tables: [_read(tables[0], model, service)], [body], work=len(body))
    [series] = await service.run(request, name, [job])
    return as_json(series)


def _read(content: bytes, model: Description, service: Service) -> list[dict[str, Any]]:
    if b"\0" in content:  # such as a workbook, which a reader would unpack
        raise Refusal(422, "The table must be text in UTF-8.")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "table.csv")).write_bytes(content)
        try:
            found = list(read_series_inputs(series_source(path, "utf-8", model), model))
        except SeqfwError as error:
            raise Refusal(422, str(error).replace(str(path), "The table")) from None
    service.check_count(len(found))
    steps = dict.fromkeys((view.key for view in model.form.views), range(_DATES // len(found) + 1))
    return [
        {key: value for key, value in with_names_and_dates(steps, example, model).items() if key not in steps}
        | {"inputs": {name: rows.tolist() for name, rows in inputs.items()}}
        for inputs, _, example in found
    ]
