"""The `[data]` table of a spec."""

from typing import Any, Literal

from pydantic import Field, field_validator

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
    delimiter: str | None = Field(None, min_length=1, max_length=1)
    """What divides a table's cells: one character, or `tab`. By default, a tab, `;`, `,` or a bar, whichever fits."""
    quoting: bool | None = None
    """Whether quotes enclose a table's cells, or are text. By default they enclose, but for stray ones in TSV."""
    header: bool | None = None
    """Whether a table has a header. Without one, its columns are named 1, 2 and so on. By default, its rows tell."""
    sheet: str | None = None
    """The name of a workbook's sheet. By default, the longest visible one that has the right columns."""
    date_format: str | None = None
    """How dates are written, in strptime's codes such as `%d/%m/%Y`. By default, the one way that fits them all."""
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
    of_readers: dict[str, Any] = Field(default_factory=dict, exclude=True)
    """The keys that readers declare in their own `Options`."""

    @field_validator("delimiter", mode="before")
    @classmethod
    def _spelt_out(cls, value: object) -> object:
        if value in ('"', "\n", "\r"):
            raise ValueError("a quote or a line end cannot divide cells")
        return "\t" if value in ("tab", "\\t") else value

    def dev_size(self, count: int) -> int:
        """How many of `count` examples are held out."""
        return min(int(count * self.dev_share), self.max_dev)
