"""Reads files made from strings, as a head would."""

import pytest

from fields import typed_fields
from seqfw.data.options import DataOptions
from seqfw.data.reading import read_examples
from seqfw.registry import Registry

FIELDS = {
    "classify": ("text", "label"),
    "translate": ("source", "target"),
    "tag": ("text", "spans"),
    "lm": ("text",),
    "qa": ("question", "context", "answers"),
    "one series": ("series",),
    "rate": ("text", "rating"),
}


@pytest.fixture(scope="session")
def installed():
    return Registry()


@pytest.fixture
def read(tmp_path, installed):
    """`read(task, name, content, [name, content,] **columns)` gives the list of examples."""

    def read(task, *files, encoding="utf-8", **columns):
        paths = [tmp_path / name for name in files[::2]]
        for path, content in zip(paths, files[1::2], strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        fields = typed_fields(FIELDS[task]) if task in FIELDS else installed.find("head", task).load_task().fields
        options = DataOptions(reader=None, encoding=encoding, columns=columns)
        return list(read_examples(paths, fields, options, installed))

    return read
