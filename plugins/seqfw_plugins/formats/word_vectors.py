"""Reads word vectors: a run, word2vec's text and binary, GloVe's text, and fastText's .vec."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

import seqfw
from seqfw import SeqfwError
from seqfw.data import Array, Source

Entries = Iterator[tuple[str, Array]]

HEADER = re.compile(rb"(?:\xef\xbb\xbf)?(\d+) (\d+) *\r?\n")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_NUMBERS = re.compile(r"(?:[ \t]+[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)+$")


def read_entries(path: Path, plugins: Iterable[Path] = ()) -> Entries:
    """Streams each word and its vector. There is one at least."""
    if path.is_dir():
        return _from_run(path, plugins)
    source = Source([path])
    source.encoding_hint = ""
    with source.binary() as stream:
        start = stream.read(4096)
    header = HEADER.match(start)
    if header and (source.suffix() == ".bin" or _CONTROL.search(start)):
        return _from_binary(source, int(header[1]), int(header[2]))
    if source.suffix() == ".bin":
        raise source.error("this is not word2vec's binary format. Of a fastText model, give the .vec file.")
    return _from_text(source)


def _from_run(path: Path, plugins: Iterable[Path]) -> Entries:
    run = seqfw.load(path, device="cpu", plugins=plugins)
    if run.head is None or not hasattr(run.head, "word_vectors"):
        raise SeqfwError(
            f"{path} is a run of '{run.description.head}', and holds no word vectors. Train the recipe `vectors`."
        )
    entries: Entries = run.head.word_vectors()
    return entries


def _from_text(source: Source) -> Entries:
    lines = ((number, line.rstrip(" \t")) for number, line in enumerate(source.lines(), 1) if line.strip())
    first = list(islice(lines, 20))
    promised = None
    if first and (header := HEADER.match(first[0][1].encode() + b"\n")):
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
