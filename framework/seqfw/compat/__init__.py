"""What the first release named, stored and asked of a head, in today's terms. Nothing here may be removed.

This is the one part of the framework that knows that release's built-in fields, settings and tags.
"""

from typing import Any

_RENAMED = {"seqfw.control": {"choose": "where_rows", "is_one": "is_static_one", "largest": "dynamic_size"}}

PREDICT_FLAGS = {
    "question": (["--question"], "An input of a model that answers questions."),
    "context": (["--context"], "The passage that holds the answer."),
    "max_length": (["--max-length", "--length"], "The most tokens to generate."),
    "temperature": (["--temperature"], "For sampling. 0 is greedy."),
    "seed": (["--seed"], "For sampling."),
}
"""`predict` takes --NAME for any input or setting. These stay in its help."""


def add_old_names(namespace: dict[str, Any]) -> None:
    """Call it with a public module's `globals()`."""
    for old, new in _RENAMED[namespace["__name__"]].items():
        namespace[old] = namespace[new]
        namespace["__all__"].append(old)


class ReleasedRepresentation:
    """`given` is now `in_context`."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "given" in vars(cls) and "in_context" not in vars(cls):
            cls.in_context = vars(cls)["given"]  # type: ignore[attr-defined]

    def given(self, first: Any, tokens: Any) -> Any:
        return self.in_context(first, tokens)  # type: ignore[attr-defined]
