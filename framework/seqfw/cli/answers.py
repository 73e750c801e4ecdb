"""Each view of an answer, for a terminal."""

from __future__ import annotations

import zlib
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from seqfw.cli.display import plain
from seqfw.system.strict_json import to_json

if TYPE_CHECKING:
    from seqfw.prediction.answers import Answer, Row, View
    from seqfw.prediction.description import Description

_COLOURS = ("cyan", "green", "yellow", "magenta", "blue", "red")


def render(inputs: Row, answer: Answer, model: Description, keep_lines: bool = False) -> str:
    views = model.form.views
    if "redacted" in answer:  # it takes the place of the marked text, which shows the entities
        views = [replace(view, kind="text", key="redacted") if view.kind == "entities" else view for view in views]
    shown = [(view, _view(view, answer[view.key], inputs, model)) for view in views]
    parts = [text if keep_lines or view.kind == "rows" else _escaped(text) for view, text in shown if text is not None]
    return "\t".join(parts) if parts else to_json(answer)


def one_line(value: object) -> str:
    """A line end or a tab would shift the answers against their inputs."""
    return _escaped(plain(str(value)))


def _escaped(text: str) -> str:
    return text.translate({10: "\\n", 9: "\\t", 0x2028: "\\u2028", 0x2029: "\\u2029"})


def render_evidence(text: str, evidence: list[Answer]) -> str:
    """The text, with the strong words and their weights marked: green for the answer, and red against it."""
    strongest = max((abs(span["weight"]) for span in evidence), default=0)
    parts, position = [], 0
    for span in sorted(evidence, key=lambda span: span["start"]):
        if abs(span["weight"]) > 0.2 * strongest:
            marked = plain(f"[{span['text']}]({span['weight']:+.2g})")
            parts += [
                plain(text[position : span["start"]]),
                click.style(marked, "green" if span["weight"] > 0 else "red", bold=True),
            ]
            position = span["end"]
    return _escaped("".join([*parts, plain(text[position:])]))


def _view(view: View, value: Any, inputs: Row, model: Description) -> str | None:
    match view.kind:
        case "text" | "excerpt":
            return plain(", ".join(map(str, value)) if isinstance(value, list) else str(value))
        case "probability":
            return f"{value:.4f}"
        case "numbers":
            return " ".join(f"{number:.5g}" for number in value) if isinstance(value, list) else f"{value:.7g}"
        case "entities":
            return _highlighted(inputs[view.input], value)
        case "tokens":
            return " ".join(plain(token["text"]) + _styled("/", token["tag"]) for token in value)
        case "rows":
            rows = ["\t".join(f"{number:.6g}" for number in row) for row in value]
            return "\n".join([plain("\t".join(model.labels)), *rows])
        case "bars":
            return None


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
