"""A folder for each label, with a file for each text."""

from collections.abc import Iterator
from pathlib import Path

from seqfw.data import Example, Reader, Source, files_in
from seqfw_plugins.formats.columns import JSON_SUFFIXES, TABLE_SUFFIXES, complete_examples

_SPLITS = {"train", "test", "dev", "val", "valid", "validation"}
_NO_TEXTS = ("thumbs.db", "desktop.ini")


class FoldersReader(Reader):
    """The name of the folder below the given one is the label."""

    folders = True
    toy_files = {"pos/1.txt": "好看\n", "neg/2.txt": "Dull\n"}

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        labelled = source.kinds(fields) in (("text", "label"), ("text", "labels"))
        return 2 * (labelled and source.paths[0].is_dir() and any(_files(source.paths[0])))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        folder = source.paths[0]
        labels = {path.relative_to(folder).parts[0] for path in _files(folder)}
        if len(labels & _SPLITS) > 1 or labels == {"train"}:
            raise source.error(
                f"its folders are splits, not labels. Give one of them, as {folder / min(labels & _SPLITS)}."
            )
        return complete_examples(source, fields, _rows(source, several=source.kinds(fields)[1] == "labels"))


def _files(folder: Path) -> Iterator[Path]:
    return (path for path in files_in(folder) if path.parent != folder and path.name.lower() not in _NO_TEXTS)


def _rows(source: Source, several: bool) -> Iterator[tuple[str, list[object]]]:
    folder = source.paths[0]
    for path in _files(folder):
        file, place = source.beside(path), path.relative_to(folder)
        if file.suffix() in TABLE_SUFFIXES + JSON_SUFFIXES or file.is_binary():
            raise source.error(
                f"{place} is a table, and each file of a label's folder is one text. Give the tables themselves."
            )
        label = place.parts[0]
        yield place.as_posix(), ["\n".join(file.lines()).strip(), [label] if several else label]
