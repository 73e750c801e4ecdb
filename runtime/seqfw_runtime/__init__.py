"""Answers from the .onnx files that seqfw exports, with no torch."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from seqfw_runtime.errors import SeqfwError
from seqfw_runtime.system.hardware import Device

if TYPE_CHECKING:
    from seqfw_runtime.prediction.predictor import Predictor

__all__ = ["SeqfwError", "load"]


def load(
    path: str | PathLike[str], *, device: Device = "auto", threads: int | None = None, plugins: Iterable[object] = ()
) -> Predictor:
    """Opens an exported file, as `seqfw.load` does. A file needs no plugin, so `plugins` is ignored."""
    if Path(path).is_dir():
        raise SeqfwError(f"{path} is a folder. A run needs seqfw itself: export it there, and give its .onnx file.")
    from seqfw_runtime.prediction.file import open_file

    return open_file(Path(path), device, threads)
