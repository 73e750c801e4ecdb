"""A part of a tokenizer.json that is not implemented is refused by name."""

from typing import Any

from seqfw import SeqfwError


def unsupported(what: str) -> SeqfwError:
    return SeqfwError(
        f"The checkpoint's tokenizer has {what}, which seqfw does not implement. Choose another checkpoint: "
        "docs/tokenizers.md lists what is supported."
    )


def check_options(layout: dict[str, Any], *read: str, **allowed: tuple[Any, ...]) -> None:
    """Each option must be among those that are `read`, or have one of its `allowed` values."""
    for name, value in layout.items():
        if name not in ("type", *read) and value not in allowed.get(name, ()):
            raise unsupported(f"{layout['type']} with {name}={value!r:.80}")
