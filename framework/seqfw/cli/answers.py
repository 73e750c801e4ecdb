"""Each kind of answer, for a terminal."""

from __future__ import annotations

import json
import zlib
from typing import TYPE_CHECKING

import click

from seqfw.cli.display import plain

if TYPE_CHECKING:
    from seqfw.runtime.answers import Answer, Row
    from seqfw.runtime.description import Description

_COLOURS = ("cyan", "green", "yellow", "magenta", "blue", "red")


def render(given: Row, answer: Answer, model: Description) -> str:
    match model.answer:
        case "label":
            return f"{plain(answer['label'])}\t{answer['score']:.4f}"
        case "tags" if any(label.startswith("B-") for label in model.labels):
            return _highlighted(given[model.inputs[0].name], answer["entities"])
        case "tags":
            return " ".join(plain(token["text"]) + _styled("/", token["tag"]) for token in answer["tokens"])
        case "pieces" | "span":
            return plain(answer["text"])
        case "vector":
            return " ".join(f"{value:.5g}" for value in answer["vector"])
        case "series":
            rows = ["\t".join(f"{value:.6g}" for value in row) for row in answer["forecast"]]
            return "\n".join([plain("\t".join(model.labels)), *rows])
    return json.dumps(answer, ensure_ascii=False)


def _highlighted(text: str, entities: list[Answer]) -> str:
    parts, position = [], 0
    for entity in entities:
        marked = _styled(f"[{entity['text']}](", entity["label"], ")")
        parts += [plain(text[position : entity["start"]]), marked]
        position = entity["end"]
    return "".join(parts) + plain(text[position:])


def _styled(before: str, label: str, after: str = "") -> str:
    colour = _COLOURS[zlib.crc32(label.encode()) % len(_COLOURS)]
    return click.style(plain(before + label + after), fg=colour, bold=True)
