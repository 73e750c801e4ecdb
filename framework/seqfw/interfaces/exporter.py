"""An exporter turns a run into a file."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from seqfw import options
from seqfw.interfaces.run import Run


class Exporter(ABC):
    """Turns a run into a file, and proves it with `seqfw.exporting.verify`."""

    Options: type[options.Options] = options.Options

    def __init__(self, options_: options.Options, /) -> None:
        self.options: Any = options_

    @abstractmethod
    def export(self, run: Run, path: Path) -> dict[str, Any]:
        """Writes `path`, or raises and leaves it as it was. Returns facts for the user."""
