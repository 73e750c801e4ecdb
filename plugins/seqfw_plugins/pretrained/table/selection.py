"""Which of a checkpoint's pieces a small model keeps, and their vectors."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from seqfw import SeqfwError, plugin
from seqfw.layers import CodePointTable, Corpus, Kind, Tokenized, Words, word_keys
from seqfw_plugins.parts.tokenizers.matching import MARK
from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint
from seqfw_plugins.pretrained.scripts import Language, is_unspaced, scripts_of
from seqfw_plugins.pretrained.table.encoding import encoded_table, rarity_weights
from seqfw_plugins.pretrained.tokenizer.subsets import read_piece_texts

if TYPE_CHECKING:
    from tokenizers import Tokenizer

log = logging.getLogger("seqfw.pretrained")

LONGEST = 16
"""Characters of a piece."""
_SIZE = 0.5
"""The vectors' root mean square."""
_LEAST_SHARE = 0.01
"""A script with fewer of the texts' letters is a stray, of which only the pieces in use are kept."""

Piece = tuple[bool, str]
"""Whether it continues a token, and its spelling."""


def fit_table(checkpoint: Checkpoint, corpus: Corpus, size: int, dim: int, encodes: bool) -> dict[str, Any]:
    with plugin.progress(f"Reading the pieces of {checkpoint.name}"):
        words, sources = corpus.words(), _folded_pieces(checkpoint.tokenizer, corpus)
        if words.spellings:
            language = Language(dict(zip(words.spellings, words.counts.tolist(), strict=True)), _LEAST_SHARE)
            sources |= _missing_characters(checkpoint.tokenizer, words, sources)
            kept, scripts = _by_use(sources, words, language)[:size], ", ".join(sorted(language.scripts))
        elif any(corpus.texts):
            raise SeqfwError("The training text has no tokens, so there is nothing to learn.")
        else:
            kept, scripts = _commonest(sources, size), "all"
    ids = [sources[piece] for piece in kept]
    flat, offsets = torch.tensor([i for some in ids for i in some]), torch.tensor([0, *map(len, ids[:-1])]).cumsum(0)
    has_encoder = not checkpoint.can_generate  # a decoder that embeds is too large to read every piece
    table = encoded_table(checkpoint, flat.unique()) if encodes and has_encoder else checkpoint.table()
    vectors = _principal_components(functional.embedding_bag(flat, table, offsets), dim)
    if encodes:
        weights = rarity_weights([spelling for _, spelling in kept], [some[0] for some in ids])
        vectors = vectors / vectors.norm(dim=0).sqrt().clamp(min=1e-6) * weights[:, None]  # whitened half-way
        vectors = vectors / vectors.square().mean().sqrt().clamp(min=1e-6)
    else:
        vectors = functional.normalize(vectors, dim=1) * vectors.shape[1] ** 0.5
    return {
        "keys": word_keys([MARK * inside + spelling for inside, spelling in kept]),
        "vectors": (_SIZE * vectors).half(),
        "characters": "".join(sorted({character for _, spelling in kept for character in spelling})),
        "scripts": scripts,
        "commit": checkpoint.repository.commit,
    }


def _spellings(tokenizer: "Tokenizer") -> Iterator[tuple[int, bool, str]]:
    """Each piece's id, whether it follows no space, and its text. None is an added token, or a part of a character."""
    for number, text in enumerate(read_piece_texts(tokenizer)):
        spelling = text.removeprefix(" ")
        is_text = "\ufffd" not in text and spelling.split() == [spelling]
        if is_text and len(spelling) <= LONGEST:
            yield number, spelling == text, spelling


def _folded_pieces(tokenizer: "Tokenizer", corpus: Corpus) -> dict[Piece, list[int]]:
    """The pieces as the model's own tokenizer would show them, each with the ids that then fall together."""
    spelt = list(_spellings(tokenizer))
    tokenized = Tokenized.of([spelling for *_, spelling in spelt], corpus.tokenizer)
    text = np.asarray(tokenized.folded).tobytes().decode("utf-32-le")
    starts, counts = tokenized.characters.offsets.tolist(), tokenized.lengths.tolist()
    pieces = defaultdict(list)
    for (number, attached, spelling), start, count in zip(spelt, starts, counts, strict=False):
        folded = text[start : start + len(spelling)]
        inside = attached and _kind(spelling[0]) != Kind.SOLO
        is_capital_inside = inside and spelling[0].isupper() and folded != spelling  # as a text's first word is
        if (count == 1 or all(map(is_unspaced, spelling))) and not is_capital_inside:
            pieces[inside, folded].append(number)
    return dict(pieces)


def _missing_characters(tokenizer: "Tokenizer", words: Words, known: dict[Piece, list[int]]) -> dict[Piece, list[int]]:
    """The checkpoint may read a character without its accent, or as several bytes."""
    needed = {(place > 0, character) for word in words.spellings for place, character in enumerate(word)}
    found = {piece: tokenizer.encode(piece[1], add_special_tokens=False).ids for piece in sorted(needed - known.keys())}
    return {piece: ids for piece, ids in found.items() if ids}


def _by_use(sources: dict[Piece, list[int]], words: Words, language: Language) -> list[Piece]:
    """Those that spell the training words, and then the others of their scripts. A low id stands for a common piece."""
    uses: Counter[Piece] = Counter()
    for word, count in zip(words.spellings, words.counts.tolist(), strict=True):
        for piece in _longest_matches(word, sources):
            uses[piece] += count

    def rarity(piece: Piece) -> float:
        return language.rarity(piece[1], sources[piece][0]) if len(piece[1]) > 1 else 0

    others = [piece for piece in sources if piece not in uses and scripts_of(piece[1]) <= language.scripts.keys()]
    return [piece for piece, _ in uses.most_common()] + sorted(others, key=rarity)


def _commonest(sources: dict[Piece, list[int]], size: int) -> list[Piece]:
    if len(sources) > 2 * size:
        log.warning(
            f"With no texts to show the language, the {size:,} commonest of {len(sources):,} pieces are kept, of all "
            "languages together. Give some texts of yours, or raise max_pieces."
        )
    return sorted(sources, key=sources.__getitem__)[:size]


def _longest_matches(word: str, known: dict[Piece, list[int]]) -> Iterator[Piece]:
    start = 0
    while start < len(word):
        candidates = ((start > 0, word[start : start + size]) for size in range(min(LONGEST, len(word)), 0, -1))
        if piece := next((piece for piece in candidates if piece in known), None):
            yield piece
        start += len(piece[1]) if piece else 1


def _kind(character: str) -> int:
    return int(Kind.table()[min(ord(character), CodePointTable.SIZE - 1)])


def _principal_components(vectors: Tensor, dim: int) -> Tensor:
    centred = vectors - vectors.mean(0)
    directions: Tensor = torch.linalg.svd(centred.T @ centred).U[:, :dim]
    return centred @ directions
