"""A space of word vectors, from and to a file."""

import gzip
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

import seqfw
from seqfw import SeqfwError
from seqfw.data import Source
from seqfw.plugin import replacing
from seqfw_plugins.formats.word_vectors import HEADER, read_entries
from seqfw_plugins.vectors.space import Space

if TYPE_CHECKING:
    from seqfw.interfaces import Run


def read_space(path: Path, plugins: Iterable[Path] = ()) -> Space:
    words, vectors = zip(*read_entries(path, plugins), strict=True)
    return Space(list(words), np.stack(vectors))


def write_space(space: Space, path: Path, binary: bool) -> None:
    if path.is_file() and path.stat().st_size and not {".vec", ".bin"} & set(path.resolve().suffixes):
        with Source([path]).binary() as old:
            if not HEADER.match(old.read(4096)):
                raise SeqfwError(f"{path} is not a file of vectors, and would be lost. Give the output another name.")
    with replacing(path) as draft, (gzip.open if path.suffix == ".gz" else open)(draft, "wb") as file:
        file.write(b"%d %d\n" % space.vectors.shape)
        numbers = b" ".join([b"%.7g"] * space.vectors.shape[1])
        for word, vector in zip(space.words, space.vectors, strict=True):
            values = vector.astype("<f4").tobytes() if binary else numbers % tuple(vector.tolist())
            file.write(word.replace(" ", "_").encode() + b" " + values + b"\n")


def open_run(path: Path, plugins: Iterable[Path]) -> "Run":
    return cast("Run", seqfw.load(path, device="cpu", plugins=plugins))
