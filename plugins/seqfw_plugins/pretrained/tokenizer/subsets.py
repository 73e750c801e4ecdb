"""What a tokenizer's pieces spell, and its stored model with only some of them. Their ids stay as they are."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from seqfw_plugins.parts.tokenizers.matching import MARK
from seqfw_plugins.pretrained.tokenizer.bpe import BYTES, SHIFT
from seqfw_plugins.pretrained.tokenizer.character_bpe import BYTE
from seqfw_plugins.pretrained.tokenizer.stream import Stored


def read_piece_texts(tokenizer: Any) -> list[str]:
    """By id, each piece's text, after a space if it begins a word. U+FFFD stands for a part of a character, and an
    added token has ""."""
    ids, is_wordpiece = tokenizer.get_vocab(), type(tokenizer.model).__name__ == "WordPiece"
    byte_level = tokenizer.pre_tokenizer is not None and b'"ByteLevel"' in tokenizer.pre_tokenizer.__getstate__()
    added, texts = tokenizer.get_added_tokens_decoder(), [""] * (max(ids.values()) + 1)
    for piece, index in ids.items():
        if index in added:
            continue
        if is_wordpiece:
            texts[index] = piece.removeprefix(MARK) if piece.startswith(MARK) else f" {piece}"
        elif byte_level:
            texts[index] = bytes(BYTES.get(character, 0xFF) for character in piece).decode(errors="replace")
        else:
            texts[index] = "\ufffd" if BYTE.fullmatch(piece) else piece.replace("\u2581", " ")
    return texts


def merged_from(model: Stored) -> dict[int, set[int]]:
    """For each piece that merges make, the pieces that it cannot be reached without."""
    parts: dict[int, set[int]] = defaultdict(set)
    if "pairs" in model:
        for merged, pair in zip(model["merged"][1:].tolist(), model["pairs"].tolist(), strict=True):
            parts[merged].update(divmod(pair, SHIFT))
    return parts


def whole_tokens(pipeline: Stored) -> list[int]:
    """The ids that do not come from the model: those around a text, and those that a step cuts out."""
    steps = [step for step in pipeline["steps"].values() if step["kind"] in ("added tokens", "language code")]
    framing = [index for part in pipeline["template"].values() if not isinstance(part, int) for index in part]
    return framing + [index for step in steps for index in step["pieces"]["ids"].tolist()]


def subset(model: Stored, kept: Tensor) -> Stored:
    """`kept` is bool [ids]. A text whose pieces are all kept is cut as before, and any other into smaller pieces."""
    if "pairs" in model:
        rows = _rows(model["merged"], kept)
        model = model | {"pairs": model["pairs"][rows[1:]], "merged": model["merged"][rows]}
        if "characters" in model:
            rows = _rows(model["ids"], kept)
            model |= {"characters": model["characters"][rows[1:]], "ids": model["ids"][rows]}
        if words := model.get("words"):
            chosen = kept[words["ids"]]
            model["words"] = {name: column[chosen] for name, column in words.items()} if chosen.any() else None
        return model
    if "scores" in model:
        model = model | {"scores": model["scores"][_rows(model["pieces"]["ids"], kept)]}
    return model | {name: _kept_pieces(model[name], kept) for name in ("pieces", "others") if model.get(name)}


def _kept_pieces(pieces: Stored, kept: Tensor) -> Stored:
    rows = _rows(pieces["ids"], kept)
    return pieces | {"keys": pieces["keys"][rows[1:]], "ids": pieces["ids"][rows]}


def _rows(ids: Tensor, kept: Tensor) -> Tensor:
    """A table's first row is for no match."""
    return torch.cat([kept.new_ones(1), kept[ids[1:]]])
