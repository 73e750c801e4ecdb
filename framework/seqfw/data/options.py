"""The `[data]` table of a spec."""

from typing import Literal

from pydantic import Field

from seqfw.options import Options, Part, slot


class DataOptions(Options):
    """Besides these, each of the task's fields is a key that names its column. An optional one may be `none`."""

    reader: Part | None = slot("reader", "none")
    """The reader to use. With none, the file's name and content choose it."""
    encoding: str = "utf-8"
    """The files' encoding, by its Python name, such as gbk, latin-1 or utf-16."""
    dev_share: float = Field(0.1, ge=0, lt=1)
    """Without a dev file, the share of the training data that is held out, if that is 20 examples or more."""
    max_dev: int = Field(5000, ge=1)
    """The most examples that are held out."""
    max_characters: int | None = Field(None, ge=1)
    """The longest input that is accepted. By default, the head's own limit."""
    normalize: bool = True
    """Composed and decomposed text get the same answer, and so do full-width and half-width text."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. By default, the one that the file's numbers allow."""
    label_separator: str | None = Field(None, min_length=1)
    """What divides several labels in one cell. By default, whichever one of `,` `;` `#` and a bar the file uses."""
    offset_unit: Literal["code-points", "utf-16"] | None = None
    """What the offsets of spans count. By default, whichever fits the words."""
    tag_names: list[str] = Field(default_factory=list)
    """The names of tags that the data gives as numbers, from 0 up."""
    sentence_column: str | None = None
    """In a table with a token on each row, the column that tells the sentences apart."""
    columns: dict[str, str] = Field(default_factory=dict, exclude=True)
