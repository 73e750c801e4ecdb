"""Word vectors from a checkpoint's table of pieces, for a model far smaller than the checkpoint."""

from collections.abc import Sequence

import torch

from seqfw.data import Array
from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint


def word_entries(checkpoint: Checkpoint, words: Sequence[str], extra: int, dim: int) -> list[tuple[str, Array]]:
    """The `words`, and then `extra` that are pieces by themselves. Each has the mean of its pieces' vectors, along
    the `dim` directions in which those means vary most."""
    tokenizer, table = checkpoint.tokenizer, checkpoint.table()
    pieces = tokenizer.decode_batch([[number] for number in range(tokenizer.get_vocab_size())])
    others = [piece.strip() for piece in pieces if piece.strip().isalnum()]
    listed = list(dict.fromkeys([*words, *others]))[: len(words) + extra]
    # A word inside a text follows a space, which some tokenizers make a part of its first piece.
    encodings = tokenizer.encode_batch([f" {word}" for word in listed], add_special_tokens=False)
    found = {word: table[cut.ids].mean(0) for word, cut in zip(listed, encodings, strict=True) if cut.ids}
    vectors = torch.stack(list(found.values()))
    vectors -= vectors.mean(0)
    directions = torch.linalg.svd(vectors.T @ vectors).U[:, :dim]
    return list(zip(found, (vectors @ directions).numpy(), strict=True))
