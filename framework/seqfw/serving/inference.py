"""The Open Inference Protocol, with its extension for binary tensors, as `tritonclient.http` sends it."""

import struct
from importlib.metadata import version
from typing import Any

import numpy as np
from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, NonNegativeInt, ValidationError
from pydantic_core import to_json

from seqfw.data.ragged import Array
from seqfw.errors import PACKAGE
from seqfw.runtime.file import OnnxModel
from seqfw.serving.service import Refusal, Service, as_json, parsed
from seqfw.tasks.predictor import Predictor

HEALTH = ("/v2/health/live", "/v2/health/ready")
_HEADER_LENGTH = "inference-header-content-length"
_DTYPES = {"BYTES": "O", "BOOL": "?", "INT32": "<i4", "INT64": "<i8", "FP32": "<f4", "FP64": "<f8"}
_OF_ONNX = {"string": "BYTES", "bool": "BOOL", "int32": "INT32", "int64": "INT64", "float": "FP32", "double": "FP64"}


class _Tensor(BaseModel):
    name: str
    shape: list[NonNegativeInt] = []
    datatype: str = ""
    parameters: dict[str, Any] = {}
    data: list[Any] | None = None


class _Inference(BaseModel):
    id: str | None = None
    inputs: list[_Tensor]
    outputs: list[_Tensor] = []
    parameters: dict[str, Any] = {}


def add_routes(app: FastAPI, service: Service) -> None:
    async def server() -> Response:
        return as_json({"name": "seqfw", "version": version(PACKAGE), "extensions": ["binary_tensor_data"]})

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

    async def infer(request: Request) -> Response:
        return await service.counted(_infer(request, service), lambda refusal: {"error": refusal.cause})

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
    def described(item: Any) -> dict[str, Any]:
        shape = [size if isinstance(size, int) else -1 for size in item.shape]
        return {
            "name": item.name,
            "datatype": _OF_ONNX.get(item.type.removeprefix("tensor(")[:-1], item.type),
            "shape": shape,
        }

    assert isinstance(model, OnnxModel)
    inputs = [*model.session.get_inputs(), *model.session.get_overridable_initializers()]
    return {"inputs": list(map(described, inputs)), "outputs": list(map(described, model.session.get_outputs()))}


async def _infer(request: Request, service: Service) -> Response:
    name, body = _named(request, service), await service.body(request)
    if "content-encoding" in request.headers:
        raise Refusal(415, "The request must not be compressed.")
    length = request.headers.get(_HEADER_LENGTH, "")
    end, model = int(length) if length.isdecimal() else len(body), service.models[name]
    try:
        asked = _Inference.model_validate(parsed(body[:end]))
    except ValidationError as error:
        first = error.errors()[0]
        raise Refusal(400, f"{'.'.join(map(str, first['loc'])) or 'The body'}: {first['msg']}.") from None
    signature = _signature(model)
    tensors = _read_tensors(asked.inputs, body[end:], {item["name"]: item for item in signature["inputs"]})
    known = [item["name"] for item in signature["outputs"]]
    if unknown := [item.name for item in asked.outputs if item.name not in known]:
        raise Refusal(400, f"There is no output '{unknown[0][:40]}'. The outputs are {', '.join(known)}.")
    settings = {key: tensors.pop(key).item() for key in model.description.settings if key in tensors}
    outputs = await service.outputs(request, name, model, *service.checked(model, _rows(tensors), settings))
    return _reply(name, asked, outputs)


def _read_tensors(given: list[_Tensor], binary: bytes, expected: dict[str, dict[str, Any]]) -> dict[str, Array]:
    tensors = {}
    for item in given:
        if not (wanted := expected.get(item.name)):
            raise Refusal(400, f"There is no input '{item.name[:40]}'. The inputs are {', '.join(expected)}.")
        sizes = zip(wanted["shape"], item.shape, strict=False)
        if (
            item.datatype != wanted["datatype"]
            or len(item.shape) != len(wanted["shape"])
            or any(a not in (-1, b) for a, b in sizes)
        ):
            raise Refusal(400, f"The input '{item.name}' must be {wanted['datatype']}, of the shape {wanted['shape']}.")
        try:
            values: Any = item.data
            if values is None:
                size = int(item.parameters["binary_data_size"])
                values, binary = _from_bytes(binary[:size], item.datatype), binary[size:]
            tensors[item.name] = np.array(values, _DTYPES[item.datatype]).reshape(item.shape)
        except (KeyError, TypeError, ValueError, OverflowError, struct.error):
            raise Refusal(
                400, f"The data of '{item.name}' does not fit its type and shape. Texts must be UTF-8."
            ) from None
    return tensors


def _from_bytes(content: bytes, datatype: str) -> Any:
    if datatype != "BYTES":
        return np.frombuffer(content, _DTYPES[datatype])
    texts, place = [], 0
    while place < len(content):
        [size] = struct.unpack_from("<I", content, place)
        texts.append(struct.unpack_from(f"{size}s", content, place + 4)[0].decode())
        place += 4 + size
    return texts


def _rows(tensors: dict[str, Array]) -> list[dict[str, Any]]:
    """A file with no strings takes code points, which are checked as the texts that they spell."""
    counts = {len(tensor) for tensor in tensors.values()}
    if len(counts) != 1 or not all(tensor.size or not len(tensor) for tensor in tensors.values()):
        raise Refusal(400, "The inputs must have the same number of rows, and no row may be empty.")
    try:
        columns = {
            name: [row.tobytes().decode("utf-32-le").rstrip("\0") for row in tensor]
            if tensor.dtype == "<i4"
            else tensor
            for name, tensor in tensors.items()
        }
    except UnicodeDecodeError:
        raise Refusal(400, "An input holds a number that is no code point.") from None
    return [{name: column[row] for name, column in columns.items()} for row in range(counts.pop())]


def _reply(name: str, asked: _Inference, outputs: dict[str, Array]) -> Response:
    described: list[dict[str, Any]] = []
    binary = b""
    for item in asked.outputs or [_Tensor(name=output) for output in outputs]:
        array = outputs[item.name]
        datatype = next(key for key, dtype in _DTYPES.items() if array.dtype == dtype)
        described.append({"name": item.name, "datatype": datatype, "shape": array.shape})
        if item.parameters.get("binary_data", asked.parameters.get("binary_data_output")):
            texts = map(str.encode, array.flat)
            content = (
                b"".join(struct.pack("<I", len(text)) + text for text in texts)
                if datatype == "BYTES"
                else array.tobytes()
            )
            described[-1]["parameters"], binary = {"binary_data_size": len(content)}, binary + content
        else:
            described[-1]["data"] = array.ravel().tolist()
    reply = {"model_name": name, "model_version": "1", "outputs": described} | ({"id": asked.id} if asked.id else {})
    if all("data" in item for item in described):
        return as_json(reply)
    header = to_json(reply, inf_nan_mode="null")
    return Response(header + binary, headers={_HEADER_LENGTH: str(len(header))}, media_type="application/octet-stream")
