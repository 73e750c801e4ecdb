"""Reads a tokenizer.json into the tables that a run stores."""

import dataclasses
import json
from typing import Any

from seqfw import SeqfwError
from seqfw_plugins.pretrained.tokenizer.added import read_added
from seqfw_plugins.pretrained.tokenizer.bpe import read_bpe
from seqfw_plugins.pretrained.tokenizer.character_bpe import read_character_bpe
from seqfw_plugins.pretrained.tokenizer.mapping import fused
from seqfw_plugins.pretrained.tokenizer.normalising import read_normaliser
from seqfw_plugins.pretrained.tokenizer.refusals import unsupported
from seqfw_plugins.pretrained.tokenizer.splitting import read_pre_tokenizer
from seqfw_plugins.pretrained.tokenizer.stream import Stored
from seqfw_plugins.pretrained.tokenizer.template import Template, read_template
from seqfw_plugins.pretrained.tokenizer.trimming import read_trimming
from seqfw_plugins.pretrained.tokenizer.unigram import read_unigram
from seqfw_plugins.pretrained.tokenizer.wordpiece import read_wordpiece


def read_pipeline(tokenizer: Any) -> Stored:
    """`tokenizer` is a `tokenizers.Tokenizer`. Its padding and truncation are the business of whoever reads the ids."""
    layout = json.loads(tokenizer.to_str())  # written afresh, so an old file has today's options too
    splitters = _in_order(layout["pre_tokenizer"], "pretokenizers")
    processors = _in_order(layout["post_processor"], "processors")
    special = {token["id"] for token in layout["added_tokens"] if token["special"]}
    if special.issuperset(tokenizer.get_vocab(with_added_tokens=False).values()):
        raise SeqfwError("The checkpoint's tokenizer has no vocabulary. It needs tokenizer.json or vocab.txt.")
    model = _read_model(layout["model"], [splitter["type"] for splitter in splitters], special)
    template = read_template(processors)
    trimming = read_trimming(processors, tokenizer.get_vocab())

    added = [token for token in layout["added_tokens"] if not token["special"]]
    normalise = tokenizer.normalizer.normalize_str if layout["normalizer"] else str
    steps = [
        *read_added([token for token in added if not token["normalized"]], str, widen=not trimming),
        *read_normaliser(layout["normalizer"]),
        *read_added([token for token in added if token["normalized"]], normalise, widen=not trimming),
        *(step for splitter in splitters for step in read_pre_tokenizer(splitter)),
    ]
    return pipeline(fused(steps), model, template, trimming)


def pipeline(steps: list[Stored], model: Stored, template: Template, trimming: Stored | None = None) -> Stored:
    numbered = {str(number): step for number, step in enumerate(steps)}  # a run stores tensors in dicts, not in lists
    return {"steps": numbered, "model": model, "template": dataclasses.asdict(template), "trimming": trimming}


def _in_order(layout: dict[str, Any] | None, key: str) -> list[dict[str, Any]]:
    """A part of the file as a list with no Sequence in it. A Sequence has its parts under `key`."""
    if layout and layout["type"] == "Sequence":
        return [part for inner in layout[key] for part in _in_order(inner, key)]
    return [layout] if layout else []


def _read_model(layout: dict[str, Any], splitters: list[str], special: set[int]) -> Stored:
    kind, byte_level = layout["type"], "ByteLevel" in splitters
    if "ByteLevel" in splitters[:-1]:
        raise unsupported(f"the pre-tokenizer {splitters[-1]} after ByteLevel")
    if kind == "BPE":
        return read_bpe(layout, special) if byte_level else read_character_bpe(layout, special)
    if kind == "WordPiece" and not byte_level:
        return read_wordpiece(layout, special)
    if kind == "Unigram" and not byte_level:
        return read_unigram(layout, special)
    raise unsupported(f"the model {kind} over {'bytes' if byte_level else 'characters'}")
