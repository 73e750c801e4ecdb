"""Where the public data sets lie in the data folder, and how they become files that seqfw reads."""

import csv
import gzip
import json
import random
from collections import Counter
from pathlib import Path
from typing import Any

from seqfw.data import Field
from seqfw.data.options import DataOptions
from seqfw.data.reading import read_examples
from seqfw.registry import Registry

Labelled = list[tuple[str, str]]

TAGGING = {
    "CoNLL-2003": [f"conll2003/eng.{part}" for part in ("train", "testa", "testb")],
    "Resume": [f"resume_ner/{part}.char.bmes" for part in ("train", "dev", "test")],
    "UD English-EWT": [f"ud_en_ewt/en_ewt-ud-{part}" for part in ("train.conllu.gz", "dev.conllu", "test.conllu")],
    "WNUT-17": [f"wnut17/{part}" for part in ("wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated")],
    "UD Chinese-GSD": [f"ud_zh_gsd/zh_gsd-ud-{part}" for part in ("train.conllu.gz", "dev.conllu", "test.conllu")],
}
"""The training, dev and test files."""
KINDS = {"label": "label", "spans": "spans", "answers": "spans", "series": "series"}


def multi30k(data: Path, part: str) -> list[Path]:
    return [data / "multi30k" / f"{part}.{language}.gz" for language in ("de", "en")]


def examples(files: Path | list[Path], fields: tuple[str, ...]) -> list[dict[str, Any]]:
    return list(
        read_examples(
            files if isinstance(files, list) else [files],
            tuple(Field(name, KINDS.get(name, "text")) for name in fields),
            DataOptions(reader=None),
            Registry(),
        )
    )


def classification(data: Path, name: str, split: str) -> Labelled:
    """(text, label) pairs of the "train" or "test" split."""
    if name == "SST-2":
        lines = (data / "sst2" / f"stsa.binary.{split}").read_text("utf-8").splitlines()
        return [(line[2:], line[0]) for line in lines]
    if name == "TREC":
        file = {"train": "train_5500.label", "test": "TREC_10.label"}[split]
        lines = (data / "trec" / file).read_text("latin-1").splitlines()
        return [(line.partition(" ")[2], line.partition(":")[0]) for line in lines]
    if name == "ChnSentiCorp":
        lines = (data / "chnsenticorp" / f"{split}.tsv").read_text("utf-8").split("\n")[1:]
    else:
        packed = (data / "20newsgroups" / f"20newsgroups-{split}.tab.gz").read_bytes()
        lines = gzip.decompress(packed).decode().split("\n")[4:]
    return [(text, label) for label, _, text in (line.partition("\t") for line in lines) if text.strip()]


def write_table(path: Path, header: tuple[str, ...], rows: list[tuple[str, ...]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def stsb(data: Path, folder: Path, split: str) -> Path:
    """Writes a split of STS-B into `folder`, with a header."""
    with (data / "stsb" / f"stsb-en-{split}.csv").open(encoding="utf-8", newline="") as file:
        rows = list(map(tuple, csv.reader(file)))
    return write_table(folder / f"stsb-{split}.csv", ("text", "text_pair", "value"), rows)


def clinc(data: Path, split: str) -> Labelled:
    """The splits are train, val and test, and the same after `oos_` for the texts that fit no label."""
    return list(map(tuple, json.loads(gzip.decompress((data / "clinc150" / "data_full.json.gz").read_bytes()))[split]))


def few_labels(rows: Labelled, seed: int) -> tuple[Labelled, Labelled]:
    """The first 10 of each label after a shuffle, or 32 where there are under ten labels; and the others."""
    rows = random.Random(seed).sample(rows, len(rows))
    each, counts, few, others = 10 if len({label for _, label in rows}) >= 10 else 32, Counter(), [], []
    for row in rows:
        counts[row[1]] += 1
        (few if counts[row[1]] <= each else others).append(row)
    return few, others
