"""The JSON schema of a spec, from the options of the installed components."""

import logging
from types import NoneType
from typing import Any, get_args, get_origin

from seqfw.data.options import DataOptions
from seqfw.errors import SeqfwError
from seqfw.options import NONE, Options, slot_of
from seqfw.registry import Registry
from seqfw.spec.train import TrainOptions

log = logging.getLogger(__name__)

Schema = dict[str, Any]


def spec_schema(registry: Registry) -> Schema:
    definitions: Schema = {}
    tables, data = {"head": _part("head")}, _table(DataOptions, definitions)
    for entry in registry.entries():
        if entry.kind in ("recipe", "command", "architecture"):  # no spec names these
            continue
        try:
            cls = entry.load()
        except SeqfwError as error:
            log.warning("%s It is skipped.", error)
            continue
        name = {"enum": [entry.name, f"{entry.package}:{entry.name}"], "description": entry.summary}
        table = _table(getattr(cls, "Options", Options), definitions)
        table["properties"] = {"type": name, **table["properties"]}
        absent = {"type": "object", "properties": {"type": {"const": NONE}}, "additionalProperties": False}
        definitions.setdefault(entry.kind, {"anyOf": [{"const": NONE}, absent]})["anyOf"] += [name, table]
        if entry.kind == "head":
            tables |= {kind: _part(kind) for kind in cls.slots}
            data["properties"] |= {f.name: {"type": "string", "description": "Its column."} for f in cls.task.fields}
    tables |= {"data": data, "train": _table(TrainOptions, definitions), "tune": {"type": "object"}}
    extends = {"type": "string", "description": "The recipe or spec file that this one builds on."}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A seqfw spec",
        "type": "object",
        "properties": tables | {"extends": extends},
        "anyOf": [{"required": ["head"]}, {"required": ["extends"]}],
        "additionalProperties": False,
        "$defs": definitions,
    }


def _part(kind: str) -> Schema:
    return {"$ref": f"#/$defs/{kind}"}


def _table(options: type[Options], definitions: Schema) -> Schema:
    whole = options.model_json_schema()
    definitions |= whole.get("$defs", {})
    properties = {}
    for name, info in options.model_fields.items():
        schema = whole["properties"][name]
        if slot := slot_of(info):
            listed = get_origin(info.annotation) is list
            schema = {"type": "array", "items": _part(slot.kind)} if listed else _part(slot.kind)
            schema |= {"description": info.description or "", "default": slot.default}
        elif NoneType in get_args(info.annotation):
            schema["anyOf"] = [{"const": NONE} if item == {"type": "null"} else item for item in schema["anyOf"]]
            schema["default"] = NONE if info.default is None else schema.get("default")
        if not info.exclude:
            properties[name] = schema
    return {"type": "object", "properties": properties, "additionalProperties": False}
