"""Checkpoints' tokenizers as ONNX graphs, beside the `tokenizers` library."""

import argparse
import csv
import gzip
import io
import json
import random
import time
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import onnx_ir as ir
import tokenizers
import torch
import transformers

import measure
from corpora import TAGGING, classification, examples, multi30k
from seqfw import plugin
from seqfw.data import code_points
from seqfw.tensors.unicode import Alphabet, alphabet
from seqfw_onnx import optimization
from seqfw_onnx.signature import add_signature
from seqfw_onnx.tracing import trace
from seqfw_plugins.pretrained.tokenizer import HubTokenizer

CHECKPOINTS = {
    "RoBERTa": "FacebookAI/roberta-base",
    "XLM-R": "FacebookAI/xlm-roberta-base",
    "ModernBERT": "answerdotai/ModernBERT-base",
    "MPNet": "sentence-transformers/all-mpnet-base-v2",
    "MiniLM": "sentence-transformers/all-MiniLM-L6-v2",
    "Multilingual MiniLM": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "Multilingual BERT": "google-bert/bert-base-multilingual-cased",
}
SAMPLE = 1000
"""Of each set, at most this many distinct texts are drawn."""

SCRIPTS = {
    "Korean": "한국어 문장은 음절로 쓰이고, 자모로 풀어 쓸 수도 있습니다. ㅋㅋ",
    "Thai": "ภาษาไทยไม่เว้นวรรคระหว่างคำ น้ำดื่มที่นี่ราคา ๒๐ บาท",
    "Hindi": "हिंदी में मात्राएँ और संयुक्त अक्षर होते हैं। ज़रूर, क्\u200dष १२",
    "Arabic": "تُكْتَبُ اللُّغَةُ العربية من اليمين، أليس كذلك؟ آمل ﻻ ٣٤",
    "Vietnamese": "Tiếng Việt có nhiều dấu, người học phải luyện đọc kỹ ở trường.",
    "Emoji": "so 😀 👍🏽 ❤️ 👨\u200d👩\u200d👧 🇫🇷 1️⃣ ™ ok!",
}


def library_tokenizer(name: str) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name).backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def with_specials_as_text(tokenizer: Any) -> Any:
    """The same tokenizer, with its special tokens renamed so that no text spells one."""
    layout = json.loads(tokenizer.to_str())
    vocabulary = layout["model"]["vocab"]
    for token in layout["added_tokens"]:
        if token["special"]:
            old, token["content"] = token["content"], f"unspelt{token['id']}special"
            if isinstance(vocabulary, list) and token["id"] < len(vocabulary):
                vocabulary[token["id"]][0] = token["content"]
            elif old in vocabulary:
                vocabulary[token["content"]] = vocabulary.pop(old)
            if layout["model"].get("unk_token") == old:
                layout["model"]["unk_token"] = token["content"]
    return tokenizers.Tokenizer.from_str(json.dumps(layout))


@cache
def exported(name: str, folder: Path) -> tuple[Callable[..., Any], Path, float]:
    """From strings to ids, starts, ends and lengths: in PyTorch and as a file. Then the seconds it took to build."""
    theirs, began = library_tokenizer(name), time.perf_counter()
    ours = HubTokenizer(plugin.Options(), (), False, lambda: theirs)
    seconds = time.perf_counter() - began
    listed = Alphabet(alphabet(ours.characters()))

    def forward(characters: torch.Tensor) -> tuple[torch.Tensor, ...]:
        tokens = ours(characters)
        return ours.indexes(tokens), tokens.starts, tokens.ends, tokens.lengths

    def points(texts: list[str]) -> torch.Tensor:
        return listed(torch.from_numpy(code_points(texts)).long())

    if not (file := folder / f"{name.partition('/')[2]}.tokenizer.onnx").exists():
        model = trace(ours, forward, (points(["The quick brown fox.", "Who?", "A third text"]),), [[0, 1]])
        described: Any = SimpleNamespace(inputs=[SimpleNamespace(name="text", columns=())], settings={}, strings={})
        add_signature(model, described, ["ids", "starts", "ends", "lengths"], listed.points)
        optimization.finish(model)
        ir.save(model, file)
    return lambda texts: forward(points(texts)), file, seconds


def real_texts(data: Path) -> Iterator[tuple[str, list[str]]]:
    def text(path: str | Path) -> str:
        content = (data / path).read_bytes()
        return (gzip.decompress(content) if str(path).endswith(".gz") else content).decode()

    def lines(*paths: str | Path) -> list[str]:
        return [line for path in paths for line in text(path).split("\n")]

    def cells(path: str, *columns: int) -> list[str]:
        return [row[column] for row in csv.reader(io.StringIO(text(path))) for column in columns]

    for name in ("SST-2", "TREC", "ChnSentiCorp", "20 Newsgroups"):
        yield name, [item for split in ("train", "test") for item, _ in classification(data, name, split)]
    for name, files in TAGGING.items():
        yield name, [item["text"] for file in files for item in examples(data / file, ("text", "spans"))]
    asked = "question", "context"
    for name, file in {"SQuAD": "squad11/dev-v1.1.json", "CMRC 2018": "cmrc2018/cmrc2018_dev.json"}.items():
        yield (
            name,
            [item[field] for item in examples(data / file, (*asked, "answers")) for field in asked],
        )
    yield "CLINC150", [item for part in json.loads(text("clinc150/data_full.json.gz")).values() for item, _ in part]
    yield "GoEmotions", [line.partition("\t")[0] for line in lines("goemotions/train.tsv.gz")]
    yield "Multi30k", lines(*multi30k(Path(), "train"))
    yield "Penn Treebank", lines("ptb/ptb.train.txt.gz")
    yield "STS-B", cells("stsb/stsb-en-train.csv", 0, 1)
    yield "Tatoeba", [cell for line in lines("tatoeba_cmn_eng/cmn.txt") for cell in line.split("\t")[:2]]
    yield "Tiny Shakespeare", text("tinyshakespeare/input.txt").split("\n\n")
    yield "Waimai", cells("waimai_10k/waimai_10k.csv", 1)
    yield "Wikipedia", [line[:5000] for line in lines("enwiki_sample/enwiki_sample.txt.gz")]
    yield "Word lists", lines(*(f"word_eval/{x}" for x in ("questions-words.txt", "simlex999.txt", "wordsim353.tsv")))


def generated_texts() -> Iterator[tuple[str, list[str]]]:
    draw = random.Random(0)

    def mixtures(parts: list[str]) -> list[str]:
        return ["".join(draw.choices(parts, k=draw.randint(1, 16))) for _ in range(SAMPLE)]

    for name, sample in SCRIPTS.items():
        composed = mixtures([sample[start : start + size] for start in range(len(sample)) for size in (1, 3, 6)])
        yield name, composed + [unicodedata.normalize("NFD", text) for text in composed]
    assigned = [chr(point) for point in range(1, 0xF0000) if unicodedata.category(chr(point)) not in ("Cn", "Cs")]
    yield "Any assigned character", mixtures(assigned + list("ab  .") * 10_000)
    yield "Stacked marks", mixtures([*filter(unicodedata.combining, assigned), *"aeoé ½" * 150])
    yield "Spaces and controls", mixtures([*"ab's1.    \t\r\n\x07\x85\xa0\u200b\u3000\ufeff\ufffd", "'ll"])


def rows_of(outputs: Any) -> list[tuple[list[int], list[tuple[int, int]]]]:
    rows = zip(*(output.tolist() for output in outputs), strict=True)
    return [(ids[:n], list(zip(starts[:n], ends[:n], strict=True))) for ids, starts, ends, n in rows]


def agreement(given: argparse.Namespace) -> None:
    torch.set_num_threads(1)
    for title, source in {"Real texts": real_texts(given.data), "Generated texts": generated_texts()}.items():
        distinct = {name: sorted(set(texts)) for name, texts in source}
        sets = {name: random.Random(0).sample(texts, min(len(texts), SAMPLE)) for name, texts in distinct.items()}
        rows = {name: {"": name, "Texts": f"{len(texts):,}"} for name, texts in sets.items()}
        rows["special"] = {"": "Of all these, texts that spell a special token"}
        for column, checkpoint in CHECKPOINTS.items():
            in_torch, file, _ = exported(checkpoint, given.work)
            session, library = measure.stock_session(file), library_tokenizer(checkpoint)
            special = [token.content for token in library.get_added_tokens_decoder().values() if token.special]
            spelling = {text for texts in sets.values() for text in texts if any(token in text for token in special)}
            rows["special"][column] = f"{len(spelling):,}"
            renamed = with_specials_as_text(library)
            for name, texts in sets.items():
                found = rows_of_all(session, texts)
                assert found[:64] == rows_of_all(in_torch, texts[:64]), f"The file and PyTorch differ on {name}."
                # The copy only where it is needed: reading JSON rounds Unigram's scores, which can turn a tie.
                wanted = [(renamed if t in spelling else library).encode(t, add_special_tokens=False) for t in texts]
                pairs = list(zip(found, wanted, strict=True))
                wrong_ids = sum(ids != theirs.ids for (ids, _), theirs in pairs)
                wrong_offsets = sum(ids == theirs.ids and offsets != theirs.offsets for (ids, offsets), theirs in pairs)
                rows[name][column] = f"{wrong_ids} + {wrong_offsets}" if wrong_ids or wrong_offsets else "0"
        measure.print_table(f"{title} that differ: in ids + in offsets alone", list(rows.values()))


def rows_of_all(tokenize: Callable[..., Any], texts: list[str]) -> list[Any]:
    return [row for start in range(0, len(texts), 32) for row in rows_of(tokenize(texts[start : start + 32]))]


def speed(given: argparse.Namespace) -> None:
    short = [text for text, _ in classification(given.data, "TREC", "test")[:192]]
    prose = (given.data / "tinyshakespeare" / "input.txt").read_text("utf-8")
    chinese = "".join(text for text, _ in classification(given.data, "ChnSentiCorp", "train"))
    long = {
        "100,000 characters": prose,
        "Chinese, with no breaks": "".join(filter(str.isalpha, chinese)),
        "English, with no breaks": "".join(filter(str.isalpha, prose)),
    }
    rows = []
    for title, checkpoint in CHECKPOINTS.items():
        _, file, seconds = exported(checkpoint, given.work)
        began = time.perf_counter()
        session = measure.stock_session(file)
        row = {"": title, "Load": f"{time.perf_counter() - began:.2f} s", "Build": f"{seconds:.1f} s"}
        row["File"] = measure.size(file)
        for name, batch in {"A question": 1, "In batches of 32": 32}.items():
            row[name] = f"{measure.latencies({name: session}, short, batch)[name] * 1e3:.2f} ms"
        for name, text in long.items():
            began = time.perf_counter()
            session([text[:100_000]])
            row[name] = f"{time.perf_counter() - began:.2f} s"
        rows.append(row)
    measure.print_table("The tokenizer alone, in onnxruntime on one thread", rows)


if __name__ == "__main__":
    measure.main(__doc__, [agreement, speed], "tokenizers", "transformers")
