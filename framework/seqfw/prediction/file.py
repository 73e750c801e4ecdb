"""An exported file as a predictor."""

import json
import os
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np
from onnxruntime import RunOptions
from onnxruntime.capi import onnxruntime_pybind11_state as ort_errors

from seqfw.data.ragged import code_points
from seqfw.errors import SeqfwError
from seqfw.migrations.files import migrate_description
from seqfw.prediction.answers import Row
from seqfw.prediction.description import FORMAT, METADATA_KEY, Description, parse_description
from seqfw.prediction.devices import chooses_cuda, open_session
from seqfw.prediction.predictor import Arrays, Predictor
from seqfw.system.hardware import Device, checked_device

RUN_OPTIONS: ContextVar[RunOptions | None] = ContextVar("RUN_OPTIONS", default=None)
"""For the files that this thread runs. Another thread stops them, inside a loop too, by setting its `terminate`."""

_LOAD_ERRORS = (
    ort_errors.Fail,
    ort_errors.InvalidArgument,
    ort_errors.InvalidGraph,
    ort_errors.InvalidProtobuf,
    ort_errors.NotImplemented,
    ort_errors.RuntimeException,
    ort_errors.NoSuchFile,
    UnicodeDecodeError,
)


def open_file(path: Path, device: Device = "auto", threads: int | None = None) -> "OnnxModel":
    if not path.exists():
        raise SeqfwError(f"{path} does not exist. Give a run folder or an .onnx file.")
    return OnnxModel(path, checked_device(device), threads)


class OnnxModel(Predictor):
    def __init__(self, path: Path, device: Device = "auto", threads: int | None = None, content: bytes = b"") -> None:
        """`content` stands in for the file, which then need not exist."""
        self._opened = path.absolute(), device, threads, content
        self._stamp = None if content else stamp(path)
        try:
            is_utf8 = os.fsencode(path) == str(path).encode(errors="replace")  # onnxruntime takes no other path
            model = content or (str(path) if is_utf8 else path.read_bytes())
            self.session = open_session(model, "cpu", threads)
        except _LOAD_ERRORS as error:
            raise SeqfwError(f"{path} is damaged, or is not an ONNX file: {error}") from None
        self.description = _described(self.session.get_modelmeta().custom_metadata_map, path)
        if self.description.untrained:
            raise SeqfwError(
                f"{path} was exported before its run had stored any weights, so its answers mean nothing. "
                "Train the run, and export it again."
            )
        self._types = {item.name: item.type for item in self.session.get_inputs()}
        if list(self._types) != [item.name for item in self.description.inputs]:
            raise SeqfwError(f"{path} is damaged: its metadata does not match its graph.")
        self._outputs = [item.name for item in self.session.get_outputs()]
        if chooses_cuda(device, _cuda_obstacle(self.description)):
            self.session = open_session(model, "cuda", threads)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the whole file."""
        path, device, threads, content = self._opened
        if not content and stamp(path) != self._stamp:
            raise SeqfwError(f"{path} has changed or gone since it was loaded. Load it again.")
        return OnnxModel, (path, device, threads, content or path.read_bytes())

    def compute(self, rows: list[Row], settings: Arrays) -> Arrays:
        feeds = dict(settings)
        for item in self.description.inputs:
            column = [row[item.name] for row in rows]
            if item.columns:
                feeds[item.name] = (
                    np.stack(column) if rows else np.zeros((0, item.steps, len(item.columns)), np.float32)
                )
            elif self._types[item.name] == "tensor(string)":
                feeds[item.name] = np.array(column, object)
            else:
                feeds[item.name] = code_points(column) if rows else np.zeros((0, 0), np.int32)
        return dict(zip(self._outputs, self.session.run(None, feeds, RUN_OPTIONS.get()), strict=True))


def _cuda_obstacle(description: Description) -> str | None:
    if description.int8:
        return "onnxruntime has no CUDA kernels for an int8 file's products. For a GPU, export without --int8."
    if description.format < 3:
        return "a file of an earlier seqfw adds up hashes in a way that CUDA may get wrong. Export its run again."
    return None


def stamp(path: Path) -> tuple[int, ...] | None:
    """It changes when the file does."""
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_mtime_ns, found.st_size, found.st_ino


def _described(metadata: dict[str, str], path: Path) -> Description:
    if METADATA_KEY not in metadata:
        raise SeqfwError(f"{path} is an ONNX file that `seqfw export` did not write: it has no seqfw metadata.")
    try:
        fields: dict[str, Any] = json.loads(metadata[METADATA_KEY])
        if fields["format"] <= FORMAT:
            return parse_description(migrate_description(fields))
    except (ValueError, LookupError, TypeError, AttributeError, SeqfwError) as error:
        raise SeqfwError(f"{path} is damaged: its metadata cannot be read ({error}).") from None
    raise SeqfwError(f"{path} has format {fields['format']}, and this seqfw reads up to {FORMAT}. Upgrade seqfw.")
