"""What the tasks share that read a text, or a pair of texts."""

from seqfw.data import Example, Field

TEXTS = (Field("text"), Field("text_pair", optional=True))
TEXT_INPUTS = {"text": "text", "text_pair": "text_pair"}


def shown_text(example: Example) -> str:
    """For a table of mistakes."""
    return "\n".join(example[field.name][:300] for field in TEXTS if field.name in example)
