"""What a file or a run is. For a file, that needs no torch."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import onnx

from seqfw.inspection.sizes import file_sizes, run_sizes
from seqfw.prediction.description import Description
from seqfw.prediction.file import open_file
from seqfw.registry import Registry

Facts = dict[str, Any]


def facts_of(path: Path, plugins: Iterable[Path]) -> Facts:
    model, own = _run(path, Registry(plugins)) if path.is_dir() else _file(path)
    settings = [
        {"name": name, "default": default, "minimum": model.ranges[name].minimum, "maximum": model.ranges[name].maximum}
        for name, default in model.settings.items()
    ]
    origin = {"package": model.package, "sources": model.sources, "data_digests": model.data_digests}
    origin |= {"trimming": model.trimming} if model.trimming else {}
    return {
        "kind": own["kind"],
        "task": model.head,
        "components": {slot: table["type"] for slot, table in model.spec.items() if "type" in table},
        "inputs": [
            {"name": item.name} | tensor | ({"columns": item.columns, "min_steps": item.steps} if item.columns else {})
            for item, tensor in zip(model.inputs, own["inputs"], strict=True)
        ],
        "max_characters": model.max_characters,
        "outputs": own["outputs"],
        "answer": list(model.form.keys) or [output["name"] for output in own["outputs"]],
        "settings": settings,
        "labels": model.labels,
        "bytes": sum(own["sizes"].values()),
        "bytes_by_part": own["sizes"],
        "scores": model.metrics,
        "measured_against": model.measured_against or None,
        "origin": own["origin"] | origin,
    }


def _file(path: Path) -> tuple[Description, Facts]:
    file = open_file(path, "cpu", 1)
    stored = onnx.load_model_from_string(path.read_bytes())

    def tensor(item: Any) -> Facts:
        return {"name": item.name, "type": item.type.removeprefix("tensor(").removesuffix(")"), "shape": item.shape}

    return file.description, {
        "kind": "file",
        "inputs": [tensor(item) for item in file.session.get_inputs()],
        "outputs": [tensor(item) for item in file.session.get_outputs()],
        "sizes": file_sizes(path, stored),
        "origin": {
            "format": file.description.format,
            "exported_by": f"{stored.producer_name} {stored.producer_version}",
        },
    }


def _run(path: Path, registry: Registry) -> tuple[Description, Facts]:
    from seqfw.interfaces.component import Component
    from seqfw.training import storage
    from seqfw.training.run import open_whole

    run = open_whole(path, registry, "cpu", 1)
    model, manifest = run.description, run.manifest
    rows = run.samples()[:1] or [{item.name: "a" for item in model.inputs}]
    shortest = run.check_settings({name: max(item.minimum, 1) for name, item in model.ranges.items() if item.is_length})
    types = {name: array.dtype.name.replace("float32", "float") for name, array in run.compute(rows, shortest).items()}
    parts = {name: module.part for name, module in run.head.named_modules() if isinstance(module, Component)}
    places = {f"{name}.": part.place for name, part in parts.items() if part} | {"": "head"}
    return model, {
        "kind": "run",
        "inputs": [{"type": "float" if item.columns else "string"} for item in model.inputs],
        "outputs": [
            {"name": name, "type": "string" if name in model.strings else kind} for name, kind in types.items()
        ],
        "sizes": run_sizes(path, storage.load(run.folder.weights), storage.load(run.folder.fitted), places),
        "origin": {
            "format": manifest.format,
            "status": manifest.status,
            "built_by": sorted({f"{plugin['package']} {plugin['version']}" for plugin in manifest.plugins}),
            **{part: [item["path"] for item in manifest.data[part]] for part in ("train", "dev")},
        },
    }
