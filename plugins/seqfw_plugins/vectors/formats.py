"""Reads and writes word vectors: a run, word2vec's text and binary, GloVe's text, and fastText's .vec."""

import gzip
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

import seqfw
from seqfw import SeqfwError
from seqfw.data import Array, Source
from seqfw.plugin import replacing
from seqfw_plugins.vectors.space import Space

if TYPE_CHECKING:
    from seqfw.interfaces import Run

Entries = Iterator[tuple[str, Array]]

_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?(\d+) (\d+) *\r?\n")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_NUMBERS = re.compile(r"(?:[ \t]+[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)+$")


def read_space(path: Path, plugins: Iterable[Path] = ()) -> Space:
    words, vectors = zip(*read_entries(path, plugins), strict=True)
    return Space(list(words), np.stack(vectors))


def read_entries(path: Path, plugins: Iterable[Path] = ()) -> Entries:
    """Streams each word and its vector. There is one at least."""
    if path.is_dir():
        return _from_run(path, plugins)
    source = Source([path])
    source.encoding_hint = ""
    with source.binary() as stream:
        start = stream.read(4096)
    header = _HEADER.match(start)
    if header and (source.suffix() == ".bin" or _CONTROL.search(start)):
        return _from_binary(source, int(header[1]), int(header[2]))
    if source.suffix() == ".bin":
        raise source.error("this is not word2vec's binary format. Of a fastText model, give the .vec file.")
    return _from_text(source)


def write_space(space: Space, path: Path, binary: bool) -> None:
    if path.is_file() and path.stat().st_size and not {".vec", ".bin"} & set(path.resolve().suffixes):
        with Source([path]).binary() as old:
            if not _HEADER.match(old.read(4096)):
                raise SeqfwError(f"{path} is not a file of vectors, and would be lost. Give the output another name.")
    with replacing(path) as draft, (gzip.open if path.suffix == ".gz" else open)(draft, "wb") as file:
        file.write(b"%d %d\n" % space.vectors.shape)
        numbers = b" ".join([b"%.7g"] * space.vectors.shape[1])
        for word, vector in zip(space.words, space.vectors, strict=True):
            values = vector.astype("<f4").tobytes() if binary else numbers % tuple(vector.tolist())
            file.write(word.replace(" ", "_").encode() + b" " + values + b"\n")


def open_run(path: Path, plugins: Iterable[Path]) -> "Run":
    return cast("Run", seqfw.load(path, device="cpu", plugins=plugins))


def _from_run(path: Path, plugins: Iterable[Path]) -> Entries:
    from seqfw_plugins.vectors.head import Vectors

    run = open_run(path, plugins)
    if not isinstance(run.head, Vectors):
        raise SeqfwError(
            f"{path} is a run of '{run.description.head}', and holds no word vectors. Train the recipe `vectors`."
        )
    return zip(run.head.words["spellings"], run.head.table[1:].numpy(), strict=True)


def _from_text(source: Source) -> Entries:
    lines = ((number, line.rstrip(" \t")) for number, line in enumerate(source.lines(), 1) if line.strip())
    first = list(islice(lines, 20))
    promised = None
    if first and (header := _HEADER.match(first[0][1].encode() + b"\n")):
        promised, dim, first = int(header[1]), int(header[2]), first[1:]
    else:  # a word may itself end in a number, so the commonest width counts
        widths = [len(found[0].split()) if (found := _NUMBERS.search(line)) else 0 for _, line in first]
        dim = max(widths, key=widths.count, default=0)
    if not first or not dim:
        raise source.error("it holds no word vectors. Each line must have a word, and then its numbers.")
    count = 0
    for count, (number, line) in enumerate(chain(first, lines), 1):  # noqa: B007
        word, *values = line.replace("\t", " ").rsplit(" ", dim)
        try:
            vector = np.array(values, np.float32).reshape(dim)
        except ValueError:
            raise source.error(f"a word and {dim} numbers are needed. Is the file cut short?", number) from None
        yield word or " ", _finite(source, vector, f"line {number}")
    if promised not in (None, count):
        raise source.error(f"its header promises {promised:,} words, and it has {count:,}. Is it cut short?", number)


def _from_binary(source: Source, count: int, dim: int) -> Entries:
    if not count or not 0 < dim < 2**20:
        raise source.error("it holds no word vectors.")
    with source.binary() as stream:
        stream.readline()
        for number in range(1, count + 1):
            word = b"".join(iter(lambda: stream.read(1) or b" ", b" ")).lstrip(b"\n")
            if len(values := stream.read(4 * dim)) < 4 * dim:
                raise source.error(f"the file is cut short: its header promises {count:,} words.", f"word {number}")
            yield word.decode(errors="replace"), _finite(source, np.frombuffer(values, "<f4"), f"word {number}")


def _finite(source: Source, vector: Array, place: str) -> Array:
    if not np.isfinite(vector).all():
        raise source.error("this vector is not finite.", place)
    return vector
