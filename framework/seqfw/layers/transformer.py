"""The layers that every Transformer is made of, whether it is pretrained or not."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import ClassVar, Literal, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw.control import Tensors
from seqfw.interfaces.step_decoder import Memory
from seqfw.layers.attention import CachedAttention, SelfAttention, SourceAttention
from seqfw.layers.dropout import Dropout
from seqfw.layers.positions import Rotation

Activation = Literal["gelu", "gelu_new", "gelu_fast", "gelu_pytorch_tanh", "relu", "silu", "swish", "tanh"]
"""As a checkpoint's config names it."""

_TANH_GELU = partial(functional.gelu, approximate="tanh")


class FeedForward(nn.Module):
    """`down(activation(up(x)))`. If it is `gated`, `up` is twice as wide, and its second half scales the first."""

    activations: ClassVar[dict[Activation, Callable[[Tensor], Tensor]]] = {
        "gelu": functional.gelu,
        "gelu_new": _TANH_GELU,
        "gelu_fast": _TANH_GELU,
        "gelu_pytorch_tanh": _TANH_GELU,
        "relu": torch.relu,
        "silu": functional.silu,
        "swish": functional.silu,
        "tanh": torch.tanh,
    }

    def __init__(self, size: int, inner: int, activation: Activation, gated: bool = False, bias: bool = True) -> None:
        super().__init__()
        self.gated, self.activation = gated, self.activations[activation]
        self.up = nn.Linear(size, 2 * inner if gated else inner, bias)
        self.down = nn.Linear(inner, size, bias)

    def forward(self, x: Tensor) -> Tensor:
        """[..., size] → [..., size]"""
        if self.gated:
            inner, gate = self.up(x).chunk(2, -1)
            inner = self.activation(inner) * gate
        else:
            inner = self.activation(self.up(x))
        output: Tensor = self.down(inner)
        return output


class _Layer(nn.Module):
    """Blocks that are each added to their input. A block's norm follows the sum, or with `norm_first` precedes it."""

    def __init__(
        self,
        attention: SelfAttention | CachedAttention,
        feed_forward: FeedForward,
        norm: Callable[[], nn.Module],
        dropout: float,
        norm_first: bool = False,
        crossing: SourceAttention | None = None,
    ) -> None:
        super().__init__()
        self.attention, self.crossing, self.feed_forward = attention, crossing, feed_forward
        self.attention_norm, self.output_norm = norm(), norm()
        self.crossing_norm = norm() if crossing else nn.Identity()
        self.dropout = Dropout(dropout)
        self.norm_first = norm_first

    def _input(self, x: Tensor, norm: nn.Module) -> Tensor:
        given: Tensor = norm(x) if self.norm_first else x
        return given

    def _sum(self, x: Tensor, added: Tensor, norm: nn.Module) -> Tensor:
        x = x + self.dropout(added)
        summed: Tensor = x if self.norm_first else norm(x)
        return summed

    def _feed_forward(self, x: Tensor) -> Tensor:
        return self._sum(x, self.feed_forward(self._input(x, self.output_norm)), self.output_norm)


class TransformerLayer(_Layer):
    """A `SelfAttention`, then a feed-forward block, each added to its input.

    `norm` makes `attention_norm` and `output_norm`. They follow the sums, or with `norm_first` precede the blocks.
    """

    def forward(self, x: Tensor, bias: Tensor, rotation: Rotation | None = None) -> Tensor:
        """[batch, steps, size] → the same. `bias` and `rotation` go to the attention."""
        attended = self.attention(self._input(x, self.attention_norm), bias, rotation)
        return self._feed_forward(self._sum(x, attended, self.attention_norm))


class GeneratorLayer(_Layer):
    """As `TransformerLayer`, with a cache, and perhaps a `crossing` to a source, which has a `crossing_norm`."""

    attention: CachedAttention

    def __init__(
        self,
        attention: CachedAttention,
        feed_forward: FeedForward,
        norm: Callable[[], nn.Module],
        dropout: float,
        crossing: SourceAttention | None = None,
        norm_first: bool = True,
    ) -> None:
        super().__init__(attention, feed_forward, norm, dropout, norm_first, crossing)

    def forward(
        self, x: Tensor, bias: Tensor, cache: Tensors, rotation: Rotation | None = None, source: Tensors = ()
    ) -> tuple[Tensor, Tensors]:
        """[batch, steps, size] → the same, and the longer cache. `source` is what the `crossing` takes after `x`."""
        attended, cache = self.attention(self._input(x, self.attention_norm), bias, cache, rotation)
        x = self._sum(x, attended, self.attention_norm)
        if self.crossing:
            attended = self.crossing(self._input(x, self.crossing_norm), *source)
            x = self._sum(x, attended, self.crossing_norm)
        return self._feed_forward(x), cache


class LayerStack(nn.ModuleList):
    """`GeneratorLayer`s, one after another. The caches hold each layer's keys and values. The constants hold each
    layer's keys and values of the source, and then its mask."""

    def __iter__(self) -> Iterator[GeneratorLayer]:
        return cast(Iterator[GeneratorLayer], super().__iter__())

    def start(self, batch: int, memory: Memory | None = None, steps: int = 0) -> tuple[Tensors, Tensors]:
        """Caches of `steps` zeros, and the constants."""
        caches = next(iter(self)).attention.empty_cache(batch, steps) * len(self)
        if memory is None:
            return caches, ()
        sources = [part for layer in self if layer.crossing for part in layer.crossing.prepare(memory.states)]
        return caches, (*sources, memory.mask)

    def forward(
        self, x: Tensor, bias: Tensor, caches: Tensors = (), constants: Tensors = (), rotation: Rotation | None = None
    ) -> tuple[list[Tensor], Tensors]:
        """Returns `x` and each layer's output, all [batch, steps, size]; and the longer caches."""
        states = [x]
        longer: Tensors = ()
        for depth, layer in enumerate(self):
            own = slice(2 * depth, 2 * depth + 2)
            x, cache = layer(x, bias, caches[own], rotation, constants[own] + constants[-1:])
            states.append(x)
            longer += cache
        return states, longer
