"""CoNLL-U, the format of Universal Dependencies."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.schemes import TAGGED
from seqfw_plugins.tag.readers.sentences import Sentences, Token, tagged_examples

_ID = re.compile(r"(\d{1,9})(?:([-.])(\d{1,9}))?")
_COLUMNS = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC"
_DECLARED = re.compile(r"# *global\.columns *=(.*)")


class ConlluReader(Reader):
    """Words and their universal parts of speech, spaced as in the raw text. `data.spans` names another column."""

    toy_files = {"toy.conllu": "1\tZoë\t_\tPROPN\t_\t_\t_\t_\t_\t_\n"}
    toy_fields = TAGGED

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        if source.kinds(fields) != TAGGED:
            return 0
        cells = next((line for line in source.sample() if not line.startswith("#")), "").strip().split("\t")
        is_conllu = (len(cells) == 10 and _ID.fullmatch(cells[0])) or any(map(_DECLARED.match, source.sample()[:1]))
        return 3 if is_conllu else 2 * (source.suffix() == ".conllu")

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        declared = _DECLARED.match(source.sample()[0])  # CoNLL-U Plus
        columns = (declared[1] if declared else _COLUMNS).upper().split()
        tag = source.columns.get(fields[1], "UPOS").upper()
        if not {"FORM", tag} <= set(columns):
            raise source.error(
                f"FORM and {tag} must be among its columns, {' '.join(columns)}. Name the tags' with data.{fields[1]}."
            )
        return tagged_examples(source, fields, lambda: _sentences(source, columns, tag), are_words=tag == "UPOS")


def _sentences(source: Source, columns: list[str], tag: str) -> Sentences:
    for filled, lines in groupby(source.numbered(), lambda item: bool(item[1].strip())):
        if filled and (words := _words(source, lines, columns, tag)):
            yield {}, words


def _words(source: Source, lines: Iterable[tuple[int, str]], columns: list[str], tag: str) -> list[Token]:
    words: list[Token] = []
    multiwords = []
    for number, line in lines:
        if line.lstrip().startswith("#"):
            continue
        cells = line.strip().split("\t")
        row = dict(zip(columns, cells, strict=False))
        index = _ID.fullmatch(row.get("ID", str(len(words) + 1)))
        if len(cells) != len(columns) or not row["FORM"] or not index:
            raise source.error(f"a CoNLL-U row has the columns {' '.join(columns)}, divided by tabs.", number)
        spaced = "SpaceAfter=No" not in row.get("MISC", "").split("|")
        if index[2] == "-":
            multiwords.append((int(index[1]) - 1, int(index[3]), row["FORM"], spaced))
        elif not index[2]:
            if row[tag] in ("", "_"):
                raise source.error(f"'{row['FORM']}' has no tag. Give one in the column {tag}.", number)
            if int(index[1]) != len(words) + 1:
                raise source.error(f"word {len(words) + 1} is due. End each sentence with an empty line.", number)
            words.append(Token(number, row["FORM"], row[tag], spaced))
    for start, end, surface, spaced in multiwords:
        parts = words[start:end]
        # "don't" is "do" and "n't" side by side. "du" cannot be cut into "de" and "le", which stay apart.
        apart = "".join(part.form for part in parts) != surface
        words[start:end] = [part._replace(spaced=spaced if part is parts[-1] else apart) for part in parts]
    return words
