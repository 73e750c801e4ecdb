"""GPT-2: learnt positions, and layers that are normalised first."""

from functools import partial
from typing import Literal

from pydantic import Field, PositiveInt
from torch import Tensor, nn

from seqfw import plugin
from seqfw.control import Tensors
from seqfw.interfaces import GeneratorArchitecture, Memory
from seqfw.layers import (
    Activation,
    CachedAttention,
    FeedForward,
    GeneratorLayer,
    LayerStack,
    causal_bias,
    step_positions,
)


class Gpt2(GeneratorArchitecture):
    class Options(plugin.Options):
        vocab_size: PositiveInt = 50257
        n_embd: PositiveInt = 768
        n_layer: PositiveInt = 12
        n_head: PositiveInt = 12
        n_inner: PositiveInt | None = None
        n_positions: PositiveInt = 1024
        activation_function: Activation = "gelu_new"
        resid_pdrop: float = Field(0.1, ge=0, lt=1)
        layer_norm_epsilon: float = 1e-5
        tie_word_embeddings: bool = True
        scale_attn_weights: Literal[True] = True
        scale_attn_by_inverse_layer_idx: Literal[False] = False
        is_decoder: bool = False
        """It is one either way."""
        add_cross_attention: Literal[False] = False

    prefix = "transformer"
    names = {
        "words": "wte",
        "positions": "wpe",
        "layers.{}.attention_norm": "h.{}.ln_1",
        "layers.{}.attention.input": "h.{}.attn.c_attn",
        "layers.{}.attention.output": "h.{}.attn.c_proj",
        "layers.{}.output_norm": "h.{}.ln_2",
        "layers.{}.feed_forward.up": "h.{}.mlp.c_fc",
        "layers.{}.feed_forward.down": "h.{}.mlp.c_proj",
        "norm": "ln_f",
        "scorer": "lm_head",
    }

    def __init__(self, options: Options, tied: bool) -> None:
        super().__init__(options, tied)
        size, self.max_length = options.n_embd, options.n_positions
        self.add_tables(options.vocab_size, size, tied)
        norm = partial(nn.LayerNorm, size, options.layer_norm_epsilon)
        self.positions, self.norm = nn.Embedding(options.n_positions, size), norm()
        self.layers = LayerStack()
        for _ in range(options.n_layer):
            attention = CachedAttention(size, options.n_head, size // options.n_head)
            feed_forward = FeedForward(size, options.n_inner or 4 * size, options.activation_function)
            self.layers.append(GeneratorLayer(attention, feed_forward, norm, options.resid_pdrop))

    def start(self, batch: int, memory: Memory | None) -> tuple[Tensors, Tensors]:
        return self.layers.start(batch)

    def forward(self, ids: Tensor, mask: Tensor, caches: Tensors, constants: Tensors) -> tuple[list[Tensor], Tensors]:
        # A row that has ended may run past the last position while its batch mates go on.
        positions = step_positions(mask, ids.shape[1]).clamp(max=self.max_length - 1)
        x = self.words(ids) + self.positions(positions)
        states, longer = self.layers(x, causal_bias(mask, ids.shape[1]), caches)
        return [*states[:-1], self.norm(states[-1])], longer

    def convert(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """A checkpoint keeps its layers' matrices as [inputs, outputs]."""
        turned = ("c_attn.weight", "c_proj.weight", "c_fc.weight")
        return {name: weight.T if name.endswith(turned) else weight for name, weight in weights.items()}
