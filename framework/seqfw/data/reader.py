"""A reader turns files into examples."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

from seqfw import options
from seqfw.data.queries import Query
from seqfw.data.source import Example, Source, line_of


class Reader(ABC):
    """File → examples. `fields` are the keys that each example needs, and `source.kinds` gives their kinds."""

    Options: type[options.Options] = options.Options
    """Its fields are keys of `[data]` too, which `source.settings` holds."""
    files: ClassVar[int] = 1
    """How many files it reads side by side."""
    folders: ClassVar[bool] = False
    """Whether it is offered folders too."""
    toy_files: ClassVar[dict[str, str]] = {}
    """For `seqfw plugins check`: the names and contents of files that it reads."""
    toy_fields: ClassVar[tuple[str, ...]] = ("text", "label")
    """The fields that it finds in those."""

    def __init__(self, options_: options.Options, /) -> None:
        self.options: Any = options_

    @classmethod
    @abstractmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        """How sure this reader is that it can fill `fields` from the source. The highest claim reads it.

        0: it cannot. 1: it may, if no other does. 2: the file's name says so. 3: its content says so.
        """

    @abstractmethod
    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        """Yields the examples in the file's order. Tell `source.note` about any that are left out."""

    def queries(self, source: Source, fields: tuple[str, ...]) -> Iterator[Query]:
        """For `predict`: what `source.model` is asked. `source.targets` may be absent. By default, from `read`.

        A reader that defines this wins over an equal claim of one that does not.
        """
        for number, example in enumerate(self.read(source, fields), 1):
            if missing := [field for field in source.inputs if field not in example]:
                raise source.error(f"its reader gives no '{missing[0]}'. Choose another with data.reader.")
            cells = {field: example[field] for field in fields if field in example}
            yield source.query(example, cells, line_of(example) or f"example {number}")
