"""Vectors whose mean stands for a text: the encoder reads each piece alone, as in model2vec."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from seqfw import plugin
from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint
from seqfw_plugins.pretrained.scripts import is_unspaced, scripts_of

_BATCH = 512
_HALF_WEIGHT_RANK, _FIRST_RANK = 200, 10


@torch.no_grad()
def encoded_table(checkpoint: Checkpoint, needed: Tensor) -> Tensor:
    """[pieces, width] For the `needed` ids, the mean of the states of a text that is only that piece."""
    encoder = checkpoint.architecture(checkpoint.options, None).eval()
    checkpoint.load(encoder)
    bare = checkpoint.tokenizer.encode("a", add_special_tokens=False)
    bare.truncate(1)
    text = checkpoint.tokenizer.post_process(bare)
    frame, is_special = torch.tensor(text.ids), torch.tensor(text.special_tokens_mask).bool()
    table, batches = torch.zeros(encoder.vocabulary, encoder.size), needed.split(_BATCH)
    with plugin.progress(f"Encoding {len(needed):,} pieces") as show:
        for number, pieces in enumerate(batches):
            ids = torch.where(is_special, frame, pieces[:, None])
            table[pieces] = encoder(ids, torch.ones_like(ids, dtype=torch.bool), torch.zeros_like(ids)).mean(1)
            show(number / len(batches))
    return table


def rarity_weights(spellings: Sequence[str], ids: Sequence[int]) -> Tensor:
    """[pieces] Near 0 for the commonest pieces of a script, and near 1 for rare ones.

    This is smooth inverse frequency (Arora et al. 2017) under Zipf's law, where a low id stands for a common piece.
    """
    ranks, earlier = torch.zeros(len(spellings)), Counter[str]()
    for row in sorted(range(len(ids)), key=ids.__getitem__):
        spelling = spellings[row]
        if any(map(str.isalnum, spelling)):
            script = min(scripts_of(spelling), default="Latin")
            ranks[row] = earlier[script]
            earlier[script] += len(spelling) > 1 or is_unspaced(spelling)  # an alphabet comes first, rare or not
    return (ranks + _FIRST_RANK) / (ranks + _FIRST_RANK + _HALF_WEIGHT_RANK)
