"""What programs may rely on. surface.txt is the first release's, and never changes. surface-later.txt has the rest."""

import ast
import dataclasses
import importlib
import inspect
import re
from pathlib import Path

import click
from pydantic import BaseModel

import toys
from seqfw.cli import cli
from seqfw.registry import Registry, hookspecs
from seqfw.serving.server import Limits, create_app

RELEASED, LATER = (Path(__file__).with_name(name) for name in ("surface.txt", "surface-later.txt"))
# Of these classes, the other members are the framework's own.
PARTLY = {
    "Predictor": {"predict", "explain", "description", "head", "compute", "labels"},
    "Part": {"create", "cls", "options", "place", "registry"},
    "Registry": {"entries", "find", "claims", "pinned"},
    "Source": {
        "name",
        "suffix",
        "binary",
        "lines",
        "numbered",
        "sample",
        "error",
        "note",
        "kinds",
        "parse",
        "located",
        "skip",
    },
}


def parameters(function):
    signature = inspect.signature(function)
    bare = [item.replace(annotation=item.empty) for item in signature.parameters.values()]
    return re.sub(r"<[^<>]*>+", "…", str(signature.replace(parameters=bare, return_annotation=signature.empty)))


def python_names():
    for module in map(importlib.import_module, [*toys.PUBLIC_MODULES, "seqfw.sklearn"]):
        for name in module.__all__:
            item, place = getattr(module, name), f"{module.__name__}.{name}"
            yield place + (parameters(item) if inspect.isfunction(item) else "")
            if inspect.isclass(item) and item.__module__.startswith("seqfw") and not issubclass(item, BaseModel):
                yield from (place + member for member in members(item))
    yield from (f"hook {name}" for name in vars(hookspecs) if name.startswith("seqfw_"))


def members(cls):
    own = {}
    for owner in [cls, *(base for base in cls.__bases__ if base.__module__.startswith("seqfw.compat"))]:
        own |= {**vars(owner).get("__annotations__", {}), **vars(owner)}
    if (
        cls.__name__ not in PARTLY
        and not getattr(cls, "_is_protocol", False)
        and (dataclasses.is_dataclass(cls) or {"__init__", "__new__"} & set(own))
    ):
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
            options = () if entry.kind in ("recipe", "verb") else entry.load().Options.model_fields
            yield from (f"{entry.kind} {entry.name}.{option}" for option in options)
    for name, table in (("data", DataOptions), ("train", TrainOptions)):
        yield from (f"spec {name}.{key}" for key, info in table.model_fields.items() if not info.exclude)


def test_the_public_surface_is_as_pinned(tmp_path):
    app = create_app(toys.load(toys.ROOT / "tests" / "release" / "format1" / "classify.onnx"), Limits(1, 1, 1))
    lines = [*python_names(), *flags(cli, "seqfw"), *registered(), *(f"route {route.path}" for route in app.routes)]
    released, later = (set(path.read_text("utf-8").splitlines()) for path in (RELEASED, LATER))
    gone = {old for old in (released | later) - set(lines) if not any(extends(new, old) for new in lines)}
    assert gone == set(), "These are promised, and have changed or gone."
    (tmp_path / LATER.name).write_text("".join(f"{line}\n" for line in lines if line not in released), "utf-8")
    assert set(lines) - released - later == set(), f"To promise these too, copy {tmp_path / LATER.name} over {LATER}."


def extends(new, old):
    """Whether `new` is the same signature, with more parameters at its end that all have defaults."""
    new = new.replace("output=None", "output") if "output=None" not in old else new  # it has gained a default
    start, bracket, end = old.rpartition(")")
    added = r"(, \*)?(, \w+=(\(\)|[^,()]+))+"
    return new == old or bool(bracket and re.fullmatch(re.escape(start) + added + re.escape(bracket + end), new))


def test_only_optional_parameters_extend_a_signature():
    assert extends("f(a, b=1, *, c=())", "f(a, b=1)")
    assert not any(extends(new, "f(a, b=1)") for new in ("f(a, b=1, *, c)", "f(a, b=2)", "f(a, b=1, c=2) abstract"))


def test_a_name_that_came_later_yields_to_a_plugins():
    released = set(RELEASED.read_text("utf-8").splitlines())
    for entry in Registry().entries():
        if entry.package == "seqfw":
            first = f"{entry.kind} {entry.name}" in released or (entry.kind, entry.name) == ("command", "vectors")
            assert entry.yields != first, entry


def test_built_ins_the_exporter_and_the_example_import_public_names_alone():
    public = {name: {*importlib.import_module(name).__all__} for name in toys.PUBLIC_MODULES}
    public["seqfw"].add("plugin")
    paths = [
        path for folder in ("plugins", "exporters", "examples/plugin") for path in (toys.ROOT / folder).rglob("*.py")
    ]
    imports = [
        (path.name, node.module, alias.name)
        for path in paths
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "seqfw"
        for alias in node.names
    ]
    assert imports and [item for item in imports if item[2] not in public.get(item[1], ())] == []
