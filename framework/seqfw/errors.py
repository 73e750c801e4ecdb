"""The exceptions that a user's mistake raises."""

from collections.abc import Iterable
from pathlib import Path

PACKAGE = __name__.partition(".")[0]
"""`seqfw`; or `seqfw_runtime`, which is built from these same files."""


class SeqfwError(Exception):
    """A mistake that the user can mend. The message gives the place, the cause and the fix."""


class CudaError(SeqfwError):
    """CUDA was asked for, and does not work."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"CUDA cannot be used: {self.reason}. `seqfw doctor` says more."


class WriteError(SeqfwError):
    """An output cannot be written."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason

    def __str__(self) -> str:
        return f"{self.path} cannot be written: {self.reason}."


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or all of them where none is near."""
    from difflib import get_close_matches

    names = sorted(choices)
    by_lower = {choice.lower(): choice for choice in names}
    if near := get_close_matches(name.lower(), by_lower, n=1):
        return f"Did you mean '{by_lower[near[0]]}'?"
    return f"The choices are: {', '.join(names)}." if names else "There are no choices here."
