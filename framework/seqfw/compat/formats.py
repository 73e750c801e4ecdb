"""Reads what formats 1 and 2 stored."""

import dataclasses
from typing import Any

from seqfw.compat.heads import RELEASED_SETTINGS, released_form
from seqfw.prediction.description import setting_ranges

_FIELDS = {"classify": {"text": "text", "label": ""}, "translate": {"source": "text", "target": ""}}


def upgrade_description(stored: dict[str, Any]) -> dict[str, Any]:
    """A file's metadata. Format 1 named a kind of answer, where later ones declare it."""
    if stored["format"] > 1:
        return stored
    form = released_form(stored["answer"], [item["name"] for item in stored["inputs"]], stored["labels"])
    ranges = setting_ranges(stored["settings"], RELEASED_SETTINGS, stored["max_characters"])
    declared = {name: dataclasses.asdict(setting) for name, setting in ranges.items()}
    fields = _FIELDS.get(stored["head"], {})
    return stored | {"form": dataclasses.asdict(form), "ranges": declared, "fields": fields}


def upgrade_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    """A run's run.json."""
    if stored["format"] < 2:
        stored = stored | {"local_names": None}
    if stored["format"] < 3:  # its split cannot be made again, so the rows that are held out now may have been learnt
        stored = stored | {"held_out_used": stored.get("status", "built") != "built"}
    return stored
