"""Takes the vectors at given steps, as where one tokenizer's tokens get the states of another's."""

from torch import Tensor


def pick(vectors: Tensor, index: Tensor) -> Tensor:
    """[batch, steps, size] and [batch, any] → [batch, any, size]"""
    return vectors.gather(1, index[:, :, None].expand(-1, -1, vectors.shape[2]))
