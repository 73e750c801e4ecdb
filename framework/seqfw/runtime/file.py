"""An exported file as a predictor."""

import dataclasses
import json
from pathlib import Path
from typing import Any, get_args

import numpy as np
from onnxruntime.capi import onnxruntime_pybind11_state as ort_errors

from seqfw.data.ragged import code_points
from seqfw.errors import SeqfwError
from seqfw.hardware import Device
from seqfw.runtime.answers import Row
from seqfw.runtime.description import FORMAT, AnswerKind, Description, Input
from seqfw.runtime.devices import open_session
from seqfw.runtime.predictor import Arrays, Predictor

METADATA_KEY = "seqfw"

_LOAD_ERRORS = (
    ort_errors.Fail,
    ort_errors.InvalidArgument,
    ort_errors.InvalidGraph,
    ort_errors.InvalidProtobuf,
    ort_errors.NotImplemented,
    ort_errors.RuntimeException,
    UnicodeDecodeError,
)


class OnnxModel(Predictor):
    def __init__(self, path: Path, device: Device = "auto", threads: int | None = None) -> None:
        try:
            # In an ASCII locale, onnxruntime cannot be given any other path.
            self.session = open_session(str(path) if str(path).isascii() else path.read_bytes(), device, threads)
        except _LOAD_ERRORS as error:
            reason = str(error).rpartition("failed:")[2].strip()
            raise SeqfwError(f"{path} is damaged, or is not an ONNX file: {reason}") from None
        self.description = _described(self.session.get_modelmeta().custom_metadata_map, path)
        self._types = {item.name: item.type for item in self.session.get_inputs()}
        if list(self._types) != [item.name for item in self.description.inputs]:
            raise SeqfwError(f"{path} is damaged: its metadata does not match its graph.")
        self._outputs = [item.name for item in self.session.get_outputs()]

    def compute(self, rows: list[Row], settings: Arrays) -> Arrays:
        feeds = dict(settings)
        for name, kind in self._types.items():
            column = [row[name] for row in rows]
            if kind == "tensor(string)":
                feeds[name] = np.array(column, object)
            else:
                feeds[name] = code_points(column) if kind == "tensor(int32)" else np.stack(column)
        return dict(zip(self._outputs, self.session.run(None, feeds), strict=True))


def metadata_of(description: Description) -> dict[str, str]:
    return {METADATA_KEY: json.dumps(dataclasses.asdict(description), ensure_ascii=False)}


def _described(metadata: dict[str, str], path: Path) -> Description:
    if METADATA_KEY not in metadata:
        raise SeqfwError(f"{path} is an ONNX file that `seqfw export` did not write: it has no seqfw metadata.")
    try:
        fields: dict[str, Any] = json.loads(metadata[METADATA_KEY])
        if fields["format"] > FORMAT:
            raise SeqfwError(
                f"{path} has format {fields['format']}, and this seqfw reads up to {FORMAT}. Upgrade seqfw."
            )
        if fields["answer"] not in get_args(AnswerKind):
            raise ValueError(f"there is no kind of answer '{fields['answer']}'")
        fields["inputs"] = tuple(Input(i["name"], tuple(i["columns"]), i["steps"]) for i in fields["inputs"])
        return Description(**fields)
    except (ValueError, KeyError, TypeError) as error:
        raise SeqfwError(f"{path} is damaged: its metadata cannot be read ({error}).") from None
