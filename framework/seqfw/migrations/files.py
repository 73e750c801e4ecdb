"""The metadata of a file of an earlier format. A file opens with no plugin, so format 1's built-ins are named here."""

from typing import Any

from seqfw.errors import PACKAGE

Table = dict[str, Any]

_FIELDS = {"classify": {"text": "text", "label": ""}, "translate": {"source": "text", "target": ""}}
_HEADS = ("classify", "tag", "translate", "lm", "qa", "vectors", "forecast")
_LARGEST = 2**63 - 1


def migrate_description(stored: Table) -> Table:
    if stored["format"] == 1:
        stored["form"] = _form(stored["answer"], [item["name"] for item in stored["inputs"]], stored["labels"])
        stored["fields"] = _FIELDS.get(stored["head"], {})
        stored["package"] = PACKAGE if stored["head"] in _HEADS else ""  # any other was a plugin's
        limit = stored["max_characters"]
        stored["ranges"] = {name: _range(name, default, limit) for name, default in stored["settings"].items()}
    return stored


def _range(name: str, default: float, max_characters: int) -> Table:
    if name == "max_length":
        return {"name": name, "minimum": 0, "maximum": max(max_characters, default), "is_length": True}
    return {"name": name, "minimum": -_LARGEST if default < 0 else 0}


def _form(kind: str, inputs: list[str], labels: list[str]) -> Table:
    """Format 1 named a kind of answer, where later ones declare it."""
    first, last = inputs[0], inputs[-1]
    score = _rule("Output", output="score")
    keys: dict[str, Table] = {
        "label": {
            "label": _rule("Output", output="label"),
            "score": _rule("ScoreOfLabel", scores="scores", label="label"),
            "scores": _rule("ByLabel", output="scores"),
        },
        "tags": {
            "tokens": _rule(
                "Spans", input=first, offsets="offsets", length="length", values={"tag": "tags", "score": "confidence"}
            ),
            "entities": _rule("MergedSpans", input=first, spans="tokens", begin="B-", inside="I-"),
        },
        "pieces": {"text": _rule("Joined", output="pieces"), "score": score},
        "span": {
            "text": _rule("Excerpt", input=last, offsets="offsets"),
            "start": _rule("Item", output="offsets", index=0),
            "end": _rule("Item", output="offsets", index=1),
            "score": score,
        },
    }
    tagged = "entities" if any(label.startswith("B-") for label in labels) else "tokens"
    views: dict[str, list[Table]] = {
        "label": [_view("text", "label"), _view("probability", "score"), _view("bars", "scores")],
        "tags": [_view(tagged, tagged, first)],
        "pieces": [_view("text", "text")],
        "span": [_view("excerpt", "text", last)],
        "vector": [_view("numbers", "vector")],
        "series": [_view("rows", "forecast", first)],
        "raw": [],
    }
    return {"name": kind, "keys": keys.get(kind, {}), "views": views[kind]}


def _rule(rule: str, **arguments: Any) -> Table:
    return {"rule": rule, **arguments}


def _view(kind: str, key: str, input_name: str = "") -> Table:
    return {"kind": kind, "key": key, "input": input_name}
