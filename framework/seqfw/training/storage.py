"""Stores tensors and JSON together in one safetensors file, with a checksum."""

import json
import zlib
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from seqfw.errors import SeqfwError, WriteError
from seqfw.system import files


def save(path: Path, content: dict[str, Any]) -> None:
    """`content` holds tensors, JSON values, and dicts of those with string keys."""
    tensors: dict[str, Tensor] = {}
    storages: set[int] = set()

    def without_tensors(value: Any, name: str) -> Any:
        if isinstance(value, Tensor):
            name += f"#{len(tensors)}" * (name in tensors)
            # safetensors refuses a part of a storage, or one that is shared, as tied and cuDNN weights have.
            storage = value.untyped_storage()
            is_alone = storage.nbytes() == value.nbytes and storage.data_ptr() not in storages
            storages.add(storage.data_ptr())
            tensors[name] = value.detach().to("cpu", copy=not is_alone).contiguous()
            return {"tensor": name}
        if isinstance(value, dict):
            return {"dict": {key: without_tensors(item, f"{name}/{key}".lstrip("/")) for key, item in value.items()}}
        return {"json": value}

    outline = json.dumps(without_tensors(content, ""))
    with files.drafting(path) as draft:
        mode = draft.stat().st_mode
        try:
            safetensors.torch.save_file(tensors, draft, {"outline": outline, "crc32": _checksum(outline, tensors)})
        except SafetensorError as error:
            raise WriteError(path, str(error)) from None
        draft.chmod(mode)  # safetensors makes a file that its owner alone can read


def load(path: Path, remedy: str = "Restore it, or build the run again.", mapped: bool = False) -> dict[str, Any]:
    """Tensors that are `mapped` take no memory of their own. They change with the file, so are not for keeping."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name).to("cpu", copy=not mapped) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise SeqfwError(f"{path} is damaged or missing ({error}). {remedy}") from None
    outline = metadata.get("outline", "")
    if metadata.get("crc32") != _checksum(outline, tensors):
        raise SeqfwError(f"{path} is damaged: its checksum does not match. {remedy}")

    def with_tensors(node: dict[str, Any]) -> Any:
        if "dict" in node:
            return {key: with_tensors(item) for key, item in node["dict"].items()}
        return tensors[node["tensor"]] if "tensor" in node else node["json"]

    content: dict[str, Any] = with_tensors(json.loads(outline))
    return content


def _checksum(outline: str, tensors: dict[str, Tensor]) -> str:
    value = zlib.crc32(outline.encode())
    for name in sorted(tensors):
        if tensors[name].numel():
            value = zlib.crc32(tensors[name].flatten().view(torch.uint8).numpy().data, value)
    return f"{value:08x}"
