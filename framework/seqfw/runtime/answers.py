"""Shapes one row of a model's outputs into its answer."""

from collections.abc import Callable
from typing import Any

from seqfw.runtime.description import AnswerKind, Description

Answer = dict[str, Any]
Row = dict[str, Any]


def _label(given: Row, outputs: Row, model: Description) -> Answer:
    scores = dict(zip(model.labels, outputs["scores"], strict=True))
    return {"label": outputs["label"], "score": scores[outputs["label"]], "scores": scores}


def _tags(given: Row, outputs: Row, model: Description) -> Answer:
    text = given[model.inputs[0].name]
    tokens: list[Answer] = []
    entities: list[Answer] = []
    rows = zip(range(outputs["length"]), outputs["tags"], outputs["offsets"], outputs["confidence"], strict=False)
    inside = None
    for _, tag, (start, end), score in rows:
        tokens.append({"text": text[start:end], "start": start, "end": end, "tag": tag, "score": score})
        prefix, label = tag[:2], tag[2:]
        if prefix == "I-" and label == inside:
            entities[-1].update(end=end, score=min(score, entities[-1]["score"]))
        elif prefix in ("B-", "I-"):
            entities.append({"text": "", "start": start, "end": end, "label": label, "score": score})
        inside = label if prefix in ("B-", "I-") else None
    for entity in entities:
        entity["text"] = text[entity["start"] : entity["end"]]
    return {"tokens": tokens, "entities": entities}


def _pieces(given: Row, outputs: Row, model: Description) -> Answer:
    return {"text": "".join(outputs["pieces"]), "score": outputs["score"]}


def _span(given: Row, outputs: Row, model: Description) -> Answer:
    start, end = outputs["offsets"]
    return {
        "text": given[model.inputs[-1].name][start:end],
        "start": start,
        "end": end,
        "score": outputs["score"],
    }


def _raw(given: Row, outputs: Row, model: Description) -> Answer:
    return outputs


_SHAPES: dict[AnswerKind, Callable[[Row, Row, Description], Answer]] = {
    "label": _label,
    "tags": _tags,
    "pieces": _pieces,
    "span": _span,
    "vector": _raw,
    "series": _raw,
    "raw": _raw,
}


def shape_answer(given: Row, outputs: Row, model: Description) -> Answer:
    """`given` is the input by name, and `outputs` holds plain Python values."""
    truncated = outputs.pop("truncated", False)
    answer = _SHAPES[model.answer](given, outputs, model)
    return answer | {"truncated": True} if truncated else answer
