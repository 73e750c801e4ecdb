"""OpenAPI for /predict, which reads its own body: validating through FastAPI would cost more than a small model."""

from typing import Any

from seqfw.prediction.description import Description
from seqfw.serving.service import Limits

_REFUSALS = {
    400: "The body is not JSON.",
    413: "The request is past a limit.",
    422: "An input or a setting does not suit the model.",
    503: "The queue is full.",
}


def operation(model: Description, limits: Limits) -> dict[str, Any]:
    def table(properties: dict[str, Any], *required: str) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "required": list(required)}

    def body(description: str, schema: dict[str, Any]) -> dict[str, Any]:
        return {"description": description, "content": {"application/json": {"schema": schema}}}

    text = {"type": "string", "maxLength": model.max_characters}
    rows = {"type": "array", "items": {"type": "array", "items": {"type": "number"}}}
    named = {item.name: rows | {"minItems": item.steps} if item.columns else text for item in model.inputs}
    forms = [*(named.values() if len(named) == 1 else ()), table(named, *named)]
    settings = {
        name: {"type": "integer" if isinstance(default, int) else "number", "default": default}
        | {"minimum": model.ranges[name].minimum, "maximum": model.ranges[name].maximum}
        for name, default in model.settings.items()
    }
    options = {"settings": table(settings)}
    if any(view.kind == "entities" for view in model.form.views):
        options["redact"] = {"type": "boolean", "default": False}
    inputs = {"type": "array", "maxItems": limits.max_inputs, "items": {"anyOf": forms}}
    outputs = table({"outputs": {"type": "array", "items": {"type": "object"}}}, "outputs")
    detail = table({"detail": {"type": "string"}}, "detail")
    return {
        "requestBody": body("", table({"inputs": inputs, **options}, "inputs")) | {"required": True},
        "responses": {"200": body(f"Answers of the kind `{model.answer}`.", outputs)}
        | {str(status): body(cause, detail) for status, cause in _REFUSALS.items()},
    }
