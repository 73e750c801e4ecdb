"""What programs may rely on. A line may be added to surface.txt; none may be changed or removed."""

import dataclasses
import importlib
import inspect
import re
from pathlib import Path

import click
from pydantic import BaseModel

import toys
from seqfw import hookspecs
from seqfw.cli import cli
from seqfw.registry import Registry
from seqfw.runtime.server import Limits, create_app

PINNED = Path(__file__).with_name("surface.txt")
# Of these classes, the other members are the framework's own.
PARTLY = {
    "Predictor": {"predict"},
    "Session": {"descend", "evaluate", "progress", "record", "checkpoint", "seconds", "budget", "checkpoint_due"},
    "Part": {"create", "cls", "options", "place"},
    "Source": {"name", "suffix", "binary", "lines", "numbered", "sample", "error", "note"},
}


def parameters(function):
    signature = inspect.signature(function)
    bare = [item.replace(annotation=item.empty) for item in signature.parameters.values()]
    return re.sub(r"<[^<>]*>+", "…", str(signature.replace(parameters=bare, return_annotation=signature.empty)))


def python_names():
    for module in map(importlib.import_module, toys.PUBLIC_MODULES):
        for name in module.__all__:
            item, place = getattr(module, name), f"{module.__name__}.{name}"
            yield place + (parameters(item) if inspect.isfunction(item) else "")
            if inspect.isclass(item) and item.__module__.startswith("seqfw") and not issubclass(item, BaseModel):
                yield from (place + member for member in members(item))
    yield from (f"hook {name}" for name in vars(hookspecs) if name.startswith("seqfw_"))


def members(cls):
    own = {**vars(cls).get("__annotations__", {}), **vars(cls)}
    if cls.__name__ not in PARTLY and (dataclasses.is_dataclass(cls) or {"__init__", "__new__"} & set(own)):
        yield parameters(cls)
    for name in sorted(PARTLY.get(cls.__name__, own)):
        if not name.startswith("_"):
            member = getattr(cls, name, None)
            abstract = " abstract" * getattr(member, "__isabstractmethod__", False)
            yield f".{name}" + (parameters(member) if inspect.isroutine(member) and callable(member) else "") + abstract


def flags(command, place):
    for item in command.params:
        yield f"{place} {' '.join(item.opts) if isinstance(item, click.Option) else item.name.upper()}"
    for name, inner in getattr(command, "commands", {}).items():
        yield from flags(inner, f"{place} {name}")


def registered():
    from seqfw.data import DataOptions
    from seqfw.interfaces import TrainOptions

    for entry in Registry().entries():
        if entry.kind == "command":
            yield from flags(entry.load(), f"seqfw {entry.name}")
        elif entry.package == "seqfw":
            yield f"{entry.kind} {entry.name}"
            options = () if entry.kind == "recipe" else entry.load().Options.model_fields
            yield from (f"{entry.kind} {entry.name}.{option}" for option in options)
    for name, table in (("data", DataOptions), ("train", TrainOptions)):
        yield from (f"spec {name}.{key}" for key, info in table.model_fields.items() if not info.exclude)


def test_the_public_surface_is_as_pinned(tmp_path):
    app = create_app(toys.load(toys.ROOT / "tests" / "release" / "format1" / "classify.onnx"), Limits(1, 1, 1))
    lines = [*python_names(), *flags(cli, "seqfw"), *registered(), *(f"route {route.path}" for route in app.routes)]
    (tmp_path / "surface.txt").write_text("\n".join(lines) + "\n", "utf-8")
    pinned = set(PINNED.read_text("utf-8").splitlines())
    assert pinned - set(lines) == set(), "These are promised, and have changed or gone."
    assert set(lines) - pinned == set(), f"To promise these too, copy {tmp_path / 'surface.txt'} over {PINNED}."
