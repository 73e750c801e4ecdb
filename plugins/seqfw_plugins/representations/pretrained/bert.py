"""BERT's encoder: layers that are normalised last, with GELU, over learnt positions."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw.interfaces import MASKED, AttentionWeights
from seqfw.layers import Dropout

_DROPOUT = 0.1


class Bert(nn.Module):
    """`pooler` names the activation of the layer that a classifier's checkpoint has over the first token."""

    def __init__(
        self,
        words: int,
        positions: int,
        segments: int,
        dim: int,
        heads: int,
        layers: int,
        feed_forward: int,
        epsilon: float,
        pooler: str | None,
    ) -> None:
        super().__init__()
        # Most words are in no training text. Moving only the others would set them apart, and is slow.
        self.words = nn.Embedding.from_pretrained(torch.zeros(words, dim))
        self.positions = nn.Embedding(positions, dim)
        self.segments = nn.Embedding(segments, dim) if segments else None
        self.norm = nn.LayerNorm(dim, epsilon)
        self.dropout = Dropout(_DROPOUT)
        self.layers = nn.ModuleList(_Layer(dim, heads, feed_forward, epsilon) for _ in range(layers))
        self.pooler = nn.Linear(dim, dim) if pooler else None
        self.activation = torch.relu if pooler == "relu" else torch.tanh

    def forward(self, ids: Tensor, mask: Tensor, segments: Tensor) -> Tensor:
        """All are [batch, steps]. Padding may lie anywhere: it takes no position."""
        x = self.words(ids) + self.positions(mask.long().cumsum(1) - 1)
        if self.segments:
            x = x + self.segments(segments.clamp(max=self.segments.num_embeddings - 1))
        x = self.dropout(self.norm(x))
        bias = ~mask[:, None, None] * MASKED
        for layer in self.layers:
            x = layer(x, bias)
        return x  # type: ignore[no-any-return]

    def pool(self, states: Tensor, mask: Tensor) -> Tensor:
        """[batch, dim] The pooler's output; or, with none, the mean, as sentence encoders are trained for."""
        if self.pooler:
            return self.activation(self.pooler(states[:, 0]))
        return (states * mask[:, :, None]).sum(1) / mask.sum(1, keepdim=True)


class _Layer(nn.Module):
    def __init__(self, dim: int, heads: int, feed_forward: int, epsilon: float) -> None:
        super().__init__()
        self.heads, self.scale = heads, (dim // heads) ** -0.5
        self.query, self.key, self.value, self.output = (nn.Linear(dim, dim) for _ in range(4))
        self.weights = AttentionWeights()
        self.up, self.down = nn.Linear(dim, feed_forward), nn.Linear(feed_forward, dim)
        self.attention_norm, self.output_norm = nn.LayerNorm(dim, epsilon), nn.LayerNorm(dim, epsilon)
        self.dropout = Dropout(_DROPOUT)

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        q, k, v = (
            part(x).unflatten(2, (self.heads, -1)).transpose(1, 2) for part in (self.query, self.key, self.value)
        )
        context = (self.weights(q @ k.mT * self.scale + bias) @ v).transpose(1, 2).flatten(2)
        x = self.attention_norm(x + self.dropout(self.output(context)))
        output: Tensor = self.output_norm(x + self.dropout(self.down(functional.gelu(self.up(x)))))
        return output
