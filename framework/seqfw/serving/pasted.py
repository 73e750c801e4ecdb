"""Answers a table that was pasted into the page, as `predict --file` would."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from fastapi import Request, Response

from seqfw.data.queries import Query
from seqfw.errors import SeqfwError
from seqfw.prediction.answers import Answer
from seqfw.prediction.predictor import Predictor
from seqfw.prediction.queries import read_queries
from seqfw.serving.batcher import Job
from seqfw.serving.bodies import Refusal, as_json, parsed
from seqfw.serving.service import Service

_STEPS = 200
"""The most rows of a series' past that the page draws."""


async def answer_table(request: Request, body: bytes, service: Service) -> Response:
    """The reader's `warnings`; and for each series, its item of `inputs`, `previews` and `outputs`.

    The body is the table, so the settings are JSON in the address: ?settings={…}
    """
    name = service.name(request.path_params.get("name"))
    model = service.models[name]
    if not model.description.inputs[0].columns:
        raise Refusal(422, "This model takes no series.")
    if not isinstance(settings := parsed(request.query_params.get("settings", "{}").encode()), dict):
        raise Refusal(422, '"settings" must be an object, with a number for each name.')
    job = Job(lambda tables: [_read(tables[0], model, service)], [body], work=len(body))
    [(queries, table)] = await service.run(request, name, [job])
    answers = await service.results(request, name, model, [query.inputs for query in queries], settings)
    job = Job(_completed, list(zip(queries, answers, strict=True)), work=len(body))
    return as_json(table | {"outputs": await service.run(request, name, [job])})


def _completed(answered: list[tuple[Query, Answer]]) -> list[Answer]:
    return [query.complete(answer) for query, answer in answered]


def _read(content: bytes, model: Predictor, service: Service) -> tuple[list[Query], dict[str, Any]]:
    if b"\0" in content:  # such as a workbook, which a reader would unpack
        raise Refusal(422, "The table must be text in UTF-8.")
    warnings: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "table.csv")).write_bytes(content)
        try:
            queries = list(
                read_queries(
                    path, model.description, model.registry, {"encoding": "utf-8"}, "The table", warnings.append
                )
            )
            service.check_count(len(queries))
            for query in queries:  # here, a message can name the series
                model.check(query.inputs, query.place)
        except SeqfwError as error:
            raise Refusal(422, str(error)) from None
    inputs = [{name: np.asarray(value).tolist() for name, value in query.inputs.items()} for query in queries]
    return queries, {"warnings": warnings, "inputs": inputs, "previews": [query.preview(_STEPS) for query in queries]}
