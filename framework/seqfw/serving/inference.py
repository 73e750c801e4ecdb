"""The Open Inference Protocol, with binary tensors and classification, as `tritonclient.http` sends it."""

import asyncio
import struct
from collections.abc import Collection
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, ValidationError
from pydantic_core import to_json

from seqfw.data.ragged import Array
from seqfw.errors import PACKAGE
from seqfw.prediction.answers import ByLabel, ScoreOfLabel
from seqfw.prediction.description import Description
from seqfw.prediction.file import OnnxModel
from seqfw.prediction.predictor import Arrays, Predictor
from seqfw.serving import tensors
from seqfw.serving.bodies import Refusal, as_json, parsed
from seqfw.serving.service import Service

HEALTH = ("/v2/health/live", "/v2/health/ready")
_EXTENSIONS = ("binary_tensor_data", "classification", "parameters")
_HEADER_LENGTH = "inference-header-content-length"


class _InputParameters(BaseModel, extra="forbid"):
    binary_data_size: NonNegativeInt = 0


class _Input(BaseModel, extra="forbid"):
    name: str
    shape: list[NonNegativeInt] = Field(max_length=8)
    datatype: str
    parameters: _InputParameters = _InputParameters()
    data: list[Any] | None = None


class _OutputParameters(BaseModel, extra="forbid"):
    binary_data: bool | None = None
    classification: PositiveInt | None = None


class _Output(BaseModel, extra="forbid"):
    name: str
    parameters: _OutputParameters = _OutputParameters()


class _Inference(BaseModel, extra="forbid"):
    id: str | None = None
    inputs: list[_Input] = Field(max_length=64)
    outputs: list[_Output] = Field([], max_length=64)
    parameters: dict[str, Any] = {}
    """The model's settings, and `binary_data_output`."""


def add_routes(app: FastAPI, service: Service) -> None:
    async def server() -> Response:
        return as_json({"name": "seqfw", "version": version(PACKAGE), "extensions": _EXTENSIONS})

    async def healthy() -> Response:
        return Response()

    async def metadata(request: Request) -> Response:
        try:
            name = _named(request, service)
        except Refusal as refusal:
            return as_json({"error": refusal.cause}, refusal.status)
        return as_json(
            {"name": name, "versions": ["1"], "platform": "onnxruntime_onnx", **_signature(service.models[name])}
        )

    infer = service.route(_infer, lambda refusal: {"error": refusal.cause})
    app.get("/v2")(server)
    for path in HEALTH:
        app.get(path)(healthy)
    for root in ("/v2/models/{name}", "/v2/models/{name}/versions/{version}"):
        app.get(root, include_in_schema=False)(metadata)
        app.get(f"{root}/ready", include_in_schema=False)(metadata)
        app.post(f"{root}/infer", include_in_schema=False)(infer)


def _named(request: Request, service: Service) -> str:
    if request.path_params.get("version", "1") != "1":
        raise Refusal(404, "A model has only the version 1.")
    return service.name(request.path_params["name"])


def _signature(model: Predictor) -> dict[str, list[dict[str, Any]]]:
    assert isinstance(model, OnnxModel)
    inputs = [*model.session.get_inputs(), *model.session.get_overridable_initializers()]
    outputs = model.session.get_outputs()
    return {"inputs": list(map(tensors.described, inputs)), "outputs": list(map(tensors.described, outputs))}


async def _infer(request: Request, body: bytes, service: Service) -> Response:
    name, length = _named(request, service), request.headers.get(_HEADER_LENGTH, "")
    end, model = int(length) if length.isdecimal() else len(body), service.models[name]
    try:
        asked = _Inference.model_validate(parsed(body[:end]))
    except ValidationError as error:
        first = error.errors()[0]
        raise Refusal(400, f"{'.'.join(map(str, first['loc']))[:80] or 'The body'}: {first['msg']}.") from None
    inputs, outputs = ({item["name"]: item for item in items} for items in _signature(model).values())
    _check_names("input", [item.name for item in asked.inputs], inputs)
    _check_names("output", [item.name for item in asked.outputs], outputs)
    asked.outputs = asked.outputs or [_Output(name=output) for output in outputs]
    for item in asked.inputs:
        _check_input(item, inputs[item.name])
        service.check_count(item.shape[0])
    for output in asked.outputs:
        _check_output(output, outputs[output.name])
    given = _read_tensors(asked.inputs, body[end:])
    settings = _take_settings(given, asked.parameters, model.description)
    rows = _rows(given)
    if any(-1 in outputs[output.name]["shape"][1:] for output in asked.outputs):
        padded = len(rows) * max((sum(map(len, row.values())) for row in rows), default=0)
        if padded > service.limits.max_bytes // 8:
            raise Refusal(413, f"Padded to its longest input, the batch has {padded:,} characters. Send it in parts.")
    found = await service.results(request, name, model, rows, settings, raw=True)
    return await asyncio.to_thread(_reply, name, model, asked, found)


def _check_names(kind: str, names: list[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise Refusal(400, f"There is no {kind} '{name[:40]}'. The {kind}s are {', '.join(known)}.")
        if names.count(name) > 1:
            raise Refusal(400, f"The {kind} '{name}' is given twice.")


def _check_input(item: _Input, wanted: dict[str, Any]) -> None:
    sizes = zip(wanted["shape"], item.shape, strict=False)
    fits = len(item.shape) == len(wanted["shape"]) and all(size in (-1, given) for size, given in sizes)
    if item.datatype != wanted["datatype"] or not fits:
        raise Refusal(400, f"The input '{item.name}' must be {wanted['datatype']}, of the shape {wanted['shape']}.")


def _check_output(item: _Output, output: dict[str, Any]) -> None:
    if item.parameters.classification and (output["datatype"] == "BYTES" or len(output["shape"]) != 2):
        raise Refusal(400, f"classification (class_count) needs a row of numbers for each input, unlike '{item.name}'.")


def _read_tensors(given: list[_Input], binary: bytes) -> Arrays:
    arrays = {}
    for item in given:
        try:
            if item.data is None:
                size = item.parameters.binary_data_size
                arrays[item.name], binary = tensors.from_bytes(binary[:size], item.datatype, item.shape), binary[size:]
            else:
                arrays[item.name] = tensors.from_json(item.data, item.datatype, item.shape)
        except (TypeError, ValueError, OverflowError, struct.error):
            cause = f"The data of '{item.name}' does not fit its type and shape. Texts must be UTF-8."
            raise Refusal(400, cause) from None
    if binary:
        raise Refusal(400, f"{len(binary):,} bytes belong to no input's binary_data_size.")
    return arrays


def _take_settings(given: Arrays, parameters: dict[str, Any], model: Description) -> dict[str, Any]:
    """A setting is an input or a parameter. It is removed from `given`."""
    known = [*model.settings, "binary_data_output"]
    for key in parameters:
        if key not in known:
            raise Refusal(400, f"There is no parameter '{key[:40]}'. The parameters are {', '.join(known)}.")
        if key in given:
            raise Refusal(400, f"'{key}' is given twice, as an input and as a parameter.")
    settings = {key: given.pop(key).item() for key in model.settings if key in given}
    return settings | {key: parameters[key] for key in model.settings if key in parameters}


def _rows(given: Arrays) -> list[dict[str, Any]]:
    """A file with no strings takes code points, which are checked as the texts that they spell."""
    counts = {len(tensor) for tensor in given.values()}
    if len(counts) != 1 or not all(tensor.size or not len(tensor) for tensor in given.values()):
        raise Refusal(400, "The inputs must have the same number of rows, and no row may be empty.")
    try:
        columns = {
            name: [row.tobytes().decode("utf-32-le").rstrip("\0") for row in tensor]
            if tensor.dtype == "<i4"
            else tensor
            for name, tensor in given.items()
        }
    except UnicodeDecodeError:
        raise Refusal(400, "An input holds a number that is no code point.") from None
    return [{name: column[row] for name, column in columns.items()} for row in range(counts.pop())]


def _reply(name: str, model: Predictor, asked: _Inference, found: list[Arrays]) -> Response:
    described: list[dict[str, Any]] = []
    binary = b""
    for item in asked.outputs:
        array = _output(item, model, found)
        described.append({"name": item.name, "datatype": tensors.datatype_of(array), "shape": array.shape})
        is_binary = item.parameters.binary_data
        if asked.parameters.get("binary_data_output") if is_binary is None else is_binary:
            content = tensors.to_bytes(array)
            described[-1]["parameters"], binary = {"binary_data_size": len(content)}, binary + content
        else:
            described[-1]["data"] = array.ravel().tolist()
    reply = {"model_name": name, "model_version": "1", "outputs": described} | ({"id": asked.id} if asked.id else {})
    if all("data" in item for item in described):
        return as_json(reply)
    header = to_json(reply, inf_nan_mode="null")
    return Response(header + binary, headers={_HEADER_LENGTH: str(len(header))}, media_type="application/octet-stream")


def _output(item: _Output, model: Predictor, found: list[Arrays]) -> Array:
    if not all(item.name in outputs for outputs in found):
        raise Refusal(413, f"A text this long is read in pieces, which give no '{item.name}'. Ask for other outputs.")
    array = tensors.stacked([outputs[item.name] for outputs in found]) if found else model.compute([], {})[item.name]
    if not (count := item.parameters.classification):
        return array
    rules = model.description.form.keys.values()
    by_label = {rule.output for rule in rules if isinstance(rule, ByLabel)}
    by_label |= {rule.scores for rule in rules if isinstance(rule, ScoreOfLabel)}
    return tensors.top_classes(array, count, model.labels if item.name in by_label else [])
