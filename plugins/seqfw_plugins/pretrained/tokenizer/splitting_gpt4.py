"""GPT-4's regular expression, which Llama 3 has too, and Qwen with single digits."""

from enum import IntEnum

from torch import Tensor, nn

from seqfw.layers import CodePointTable
from seqfw.layers.flat import last_chosen, positions, previous
from seqfw_plugins.pretrained.tokenizer.characters import column, members
from seqfw_plugins.pretrained.tokenizer.flat import following, next_chosen
from seqfw_plugins.pretrained.tokenizer.stream import GAP, Stored, Stream

_WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+"
_OTHERS = r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
QWEN = _WORDS + r"|\p{N}|" + _OTHERS
DIGITS = {QWEN: 1, _WORDS + r"|\p{N}{1,3}|" + _OTHERS: 3}
"""For each form of the expression, the most digits of a word."""
_CONTRACTED = "stmdrvle"


class _Class(IntEnum):
    OTHER = 0
    LETTER = 1
    NUMBER = 2
    BLANK = 3
    """White space within a line."""
    LINE_END = 4
    BOUNDARY = 5


class SplitGpt4(nn.Module):
    """`table` has each character's class, and which letter of a contraction it is, in either case."""

    def __init__(self, table: dict[str, Tensor], digits: int) -> None:
        super().__init__()
        self.table, self.digits = CodePointTable(table), digits

    def forward(self, stream: Stream) -> Stream:
        kind, letters = (part.long() for part in self.table(stream.points, "kind", "letter"))
        other, letter, number, blank, line_end, boundary = (kind == int(each) for each in _Class)
        before, place = previous(kind, _Class.BOUNDARY), positions(kind)
        after_blank, after_line_end = before == _Class.BLANK, before == _Class.LINE_END

        opens_other = other & (before != _Class.OTHER) & (previous(stream.points) != ord(" "))
        # A word takes one blank before it, or one punctuation mark that stands alone.
        opens_word = letter & ~(after_blank | (before == _Class.LETTER) | (previous(opens_other.long()) > 0))
        opens_number = number & ((place - last_chosen(~number) - 1) % self.digits == 0)
        # Punctuation takes the line ends right after it. Other white space runs up to its last line end.
        opens_line_end = line_end & ((before == _Class.LETTER) | (before == _Class.NUMBER))
        after_punctuation = previous(kind.gather(0, last_chosen(~line_end)), _Class.BOUNDARY) == _Class.OTHER
        goes_on = after_line_end & ~after_punctuation & (kind.gather(0, next_chosen(~blank)) == _Class.LINE_END)
        # Blanks give up their last to whatever follows them.
        opens_blank = blank & ((~after_blank & ~goes_on) | (following(kind) < _Class.BLANK))

        contracted = _after_contractions(opens_other & (stream.points == ord("'")), letters)
        opens = opens_other | opens_word | opens_number | opens_line_end | opens_blank | contracted
        return stream.insert(opens & ~boundary & (before != _Class.BOUNDARY), GAP)


def _after_contractions(apostrophe: Tensor, letters: Tensor) -> Tensor:
    second = following(letters)
    third = following(second)
    s, t, m, d, r, v, ell = (second == number for number in range(1, len(_CONTRACTED)))
    short = apostrophe & (s | t | m | d)
    long = apostrophe & (((r | v) & (third == len(_CONTRACTED))) | (ell & (third == second)))
    return previous(previous(short.long() + previous(long.long()))) > 0


def split_gpt4(digits: int) -> Stored:
    kinds = column(members(r"\p{L}"), members(r"\p{N}"), members(r"\s"), "\r\n", boundary=_Class.BOUNDARY)
    cases = [letter + letter.upper() + "ſ" * (letter == "s") for letter in _CONTRACTED]
    return {"kind": "split gpt4", "table": CodePointTable.paged(kind=kinds, letter=column(*cases)), "digits": digits}
