"""SentencePiece's precompiled character map, as the `tokenizers` library applies it.

A grapheme of under six bytes is replaced whole, by the form of its shortest prefix in the map. In any other,
each character is replaced by itself.
"""

import base64
from collections.abc import Iterator

import numpy as np
from torch import Tensor, nn

from seqfw.layers import CodePointTable
from seqfw.layers.flat import previous
from seqfw_plugins.pretrained.tokenizer.bpe import utf8_sizes
from seqfw_plugins.pretrained.tokenizer.characters import column, members, repertoire, without
from seqfw_plugins.pretrained.tokenizer.flat import group_sums
from seqfw_plugins.pretrained.tokenizer.mapping import Forms, by_character
from seqfw_plugins.pretrained.tokenizer.pieces import Pieces, piece_tables
from seqfw_plugins.pretrained.tokenizer.stream import Stored, Stream

_MOST_BYTES = 5
_STAND_INS = 0x40000
"""Code points from here on are unassigned. Each stands for a key of several characters, until the mapping."""
_CONTROL, _EXTENDS = 1, 2


class Graphemes(nn.Module):
    """Shortens each grapheme that is replaced whole to one code point: the id of its prefix among the `pieces`."""

    def __init__(self, table: dict[str, Tensor], pieces: Stored) -> None:
        super().__init__()
        self.table, self.pieces = CodePointTable(table), Pieces(**pieces)

    def forward(self, stream: Stream) -> Stream:
        points = stream.points
        kind = self.table(points, "kind")[0].long()
        line_end = (points == ord("\n")) & (previous(points) == ord("\r"))
        first = ~(((kind == _EXTENDS) & (previous(kind) != _CONTROL)) | line_end)
        grapheme = first.long().cumsum(0) - 1
        prefix = self.pieces.matches(points).sum(1)  # no piece begins another
        replaced = first & (prefix > 0) & (group_sums(utf8_sizes(points), grapheme) <= _MOST_BYTES)
        shortened = stream.put(replaced, self.pieces.ids.gather(0, prefix))
        return shortened.keep(first | (group_sums(replaced.long(), grapheme) == 0))


def read_precompiled(charsmap: str) -> list[Stored]:
    entries = dict(_entries(base64.b64decode(charsmap)))
    # `\y` is a grapheme's edge, so what is left has joined the letter before it.
    extending = set(without(r"\y[\s\S]", "a" + "a".join(repertoire()))) - {"a"}
    controls = set(members(r"\p{Cc}\p{Cf}\p{Zl}\p{Zp}")) - extending
    forms: Forms = {}
    prefixes: dict[str, int] = {}
    for key, form in entries.items():
        if len(key) == 1 or (key[0] not in controls and extending.issuperset(key[1:])) or key == "\r\n":
            prefixes[key] = ord(key) if len(key) == 1 else _STAND_INS + len(prefixes)
            forms[prefixes[key]] = form
    if not prefixes:
        return []
    table = CodePointTable.paged(kind=column(controls, extending, boundary=_CONTROL))
    return [{"kind": "graphemes", "table": table, "pieces": piece_tables(prefixes, 0)}, by_character(forms)]


def _entries(charsmap: bytes) -> Iterator[tuple[str, str]]:
    """The keys that can apply, and their forms. The map is a size, a double-array trie of that size, and the forms."""
    size = int.from_bytes(charsmap[:4], "little")
    units, forms = np.frombuffer(charsmap[4 : 4 + size], "<u4").astype(np.int64), charsmap[4 + size :]
    labels, is_key = units & 0x800000FF, units & 0x100
    children = np.arange(len(units)) ^ ((units >> 10) << ((units & 0x200) >> 6))
    every_byte = np.arange(1, 256)
    waiting = [(b"", 0)]
    while waiting:
        key, node = waiting.pop()
        if key and is_key[node]:
            start = units[children[node]] & 0x7FFFFFFF
            yield key.decode(), forms[start : forms.index(0, start)].decode()
        elif len(key) < _MOST_BYTES:
            found = every_byte[labels[children[node] ^ every_byte] == every_byte].tolist()
            waiting += [(key + bytes([byte]), children[node] ^ byte) for byte in found]
