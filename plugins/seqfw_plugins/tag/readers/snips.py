"""Three line-aligned files, as SNIPS and ATIS come: words in `seq.in`, their tags in `seq.out`, and `label`."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.schemes import is_entity_tag
from seqfw_plugins.tag.readers.sentences import Sentences, Token, tagged_examples

_NAMES = ("seq.in", "seq.out", "label")


class SnipsReader(Reader):
    """Their folder, or `seq.in`. A task without a label needs no file of labels."""

    folders = True
    toy_files = {"seq.in": "Zoë sings\n", "seq.out": "B-PER O\n", "label": "pos\n"}
    toy_fields = ("text", "label", "spans")

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        words, tags, _ = _files(source)
        fits = sorted(source.kinds(fields)) in (["label", "spans", "text"], ["spans", "text"], ["label", "text"])
        is_given = cls.files == 3 or source.paths[0] in (words, words.parent)
        if not (fits and is_given and words.is_file() and tags.is_file()):
            return 0
        return 3 * all(map(is_entity_tag, " ".join(source.beside(tags).sample()[:3]).split()))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        names = dict(zip(source.kinds(fields), fields, strict=True))
        files = [source.beside(path) for path in _files(source)[: 2 + ("label" in names)]]
        counts = [max((number for number, line in file.numbered() if line.strip()), default=0) for file in files]
        if len(set(counts)) > 1:
            sizes = ", ".join(f"{file.paths[0].name} {count}" for file, count in zip(files, counts, strict=True))
            raise source.error(f"the files differ in their numbers of lines: {sizes}. Each line needs its partners.")
        tagged = (names["text"], names.get("spans", "spans"))
        return tagged_examples(source, tagged, lambda: _sentences(source, files, names.get("label")))


class SnipsFilesReader(SnipsReader):
    """The three files, in that order unless their names tell."""

    files, folders = 3, False
    toy_files = {"a.in": "Zoë sings\n", "a.out": "B-PER O\n", "a.label": "pos\n"}


def _files(source: Source) -> list[Path]:
    first = source.paths[0]
    if len(source.paths) == 1:
        return [(first if first.is_dir() else first.parent) / name for name in _NAMES]
    named = {path.name: path for path in source.paths}
    return [named[name] for name in _NAMES] if named.keys() == {*_NAMES} else list(source.paths)


def _sentences(source: Source, files: list[Source], label_field: str | None) -> Sentences:
    for line, (text, tagged, *label) in enumerate(zip_longest(*(file.lines() for file in files), fillvalue=""), 1):
        words, tags = [word for word in text.replace("\t", " ").split(" ") if word], tagged.split()
        if len(words) != len(tags):
            raise source.error(f"{len(words)} words have {len(tags)} tags. Give each word one.", line)
        if words and all(map(str.strip, label)):
            labelled = {label_field: label[0].strip()} if label_field else {}
            yield labelled, [Token(line, word, tag) for word, tag in zip(words, tags, strict=True)]
        elif words or any(label):
            source.skip("Lines with no text or no label are left out", line)
