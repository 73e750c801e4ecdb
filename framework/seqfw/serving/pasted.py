"""Reads a table that was pasted into the page."""

import tempfile
from pathlib import Path
from typing import Any

from fastapi import Request, Response

from seqfw.errors import SeqfwError
from seqfw.prediction.predictor import Predictor
from seqfw.prediction.queries import read_queries
from seqfw.serving.batcher import Job
from seqfw.serving.bodies import Refusal, as_json
from seqfw.serving.service import Service

_STEPS = 1000
"""The most rows of output that a preview describes."""


async def read_table(request: Request, body: bytes, service: Service) -> Response:
    """The preview of each query that the table holds: its `inputs`, and what its reader adds."""
    name = service.name(request.path_params.get("name"))
    model = service.models[name]
    if not model.description.inputs[0].columns:
        raise Refusal(422, "This model takes no series.")
    job = Job(lambda tables: [_read(tables[0], model, service)], [body], work=len(body))
    [series] = await service.run(request, name, [job])
    return as_json(series)


def _read(content: bytes, model: Predictor, service: Service) -> list[dict[str, Any]]:
    if b"\0" in content:  # such as a workbook, which a reader would unpack
        raise Refusal(422, "The table must be text in UTF-8.")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "table.csv")).write_bytes(content)
        try:
            found = list(
                read_queries(path, model.description, model.registry, {"encoding": "utf-8"}, title="The table")
            )
        except SeqfwError as error:
            raise Refusal(422, str(error)) from None
    service.check_count(len(found))
    return [query.preview(_STEPS // len(found) + 1) for query in found]
