"""A token's vector in its sentence, from language models: a learnt mix of each one's layers.

A forward and a backward recurrent model make ELMo. One Transformer gives states as GPT's.
"""

from collections.abc import Iterable
from pathlib import Path

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from seqfw import SeqfwError, plugin
from seqfw.interfaces import Head, Representation, Tokens
from seqfw.layers import Corpus, Dropout, flip, in_windows, token_at
from seqfw.training import copy_of_run
from seqfw_plugins.lm.head import LanguageModel
from seqfw_plugins.parts.decoders.neural import NeuralDecoder
from seqfw_plugins.parts.picking import pick


class Contextual(Representation):
    class Options(plugin.Options):
        forward: Path | None = None
        """A run of the `lm` head, or of an imported generator."""
        backward: Path | None = None
        """One that was trained with `head.direction=backward`."""
        frozen: bool = True
        """Learn the mix alone, and leave the models as they are."""
        dropout: float = Field(0.0, ge=0, lt=1)
        """On the vectors."""

    def __init__(self, options: Options, corpus: Corpus) -> None:
        super().__init__(options, corpus)
        self.mixes: list[_Mix | Representation] = nn.ModuleList()  # type: ignore[assignment]
        self.alphabets = []
        for direction, path in (("forward", options.forward), ("backward", options.backward)):
            if path:
                model, alphabet = copy_of_run(self, direction, path)
                self.mixes.append(self._mix(model, direction, path))
                self.alphabets.append(alphabet)
        if not self.mixes:
            place = self.part.place if self.part else "representation"
            raise SeqfwError(f"{self.title} needs a language model. Train `lm`, and set {place}.forward to its run.")
        self.size = sum(mix.size for mix in self.mixes)
        self.dropout = Dropout(options.dropout)

    def _mix(self, model: Head, direction: str, path: Path) -> "_Mix | Representation":
        generator = getattr(model, "generator", None)
        if isinstance(generator, Representation) and direction == "forward":  # a pretrained one gives its own states
            return generator.requires_grad_(False) if self.options.frozen else generator
        if not isinstance(model, LanguageModel) or not isinstance(model.decoder, NeuralDecoder):
            raise SeqfwError(f"{self.title} needs a recurrent or Transformer language model, and {path} is not one.")
        if model.options.direction != direction:
            raise SeqfwError(f"{path} is given as `{direction}`, but has head.direction={model.options.direction}.")
        return _Mix(model.requires_grad_(not self.options.frozen), model.decoder)

    def forward(self, tokens: Tokens) -> Tensor:
        vectors: Tensor = self.dropout(torch.cat([mix(tokens) for mix in self.mixes], 2))
        return vectors

    def train(self, mode: bool = True) -> "Contextual":
        super().train(mode)
        for mix in self.mixes:
            (mix.model if isinstance(mix, _Mix) else mix).train(mode and not self.options.frozen)
        return self

    def characters(self) -> Iterable[str]:
        return self.alphabets


class _Mix(nn.Module):
    """The model reads the text with its own tokenizer. A token gets the state that has just read all of it."""

    def __init__(self, model: LanguageModel, decoder: NeuralDecoder) -> None:
        super().__init__()
        self.model, self.layer_states = model, decoder.layer_states
        sizes = [layer.shape[2] for layer in self.layer_states(torch.zeros(1, 2, dtype=torch.int64))]
        self.size = sizes[-1]
        self.weights = nn.Parameter(torch.zeros(sizes.count(self.size)), requires_grad=sizes.count(self.size) > 1)
        self.scale = nn.Parameter(torch.tensor(0.5))

    def forward(self, tokens: Tokens) -> Tensor:
        model = self.model
        own: Tokens = model.tokenizer(tokens.characters)
        indexes, window = model.vocabulary(own.keys), model.decoder.window
        if window:
            states = in_windows(self._read, indexes, own.lengths, 4 * window, window)
        else:
            states = self._read(indexes, own.lengths)
        return pick(states, token_at(own, tokens.starts if model.backward else tokens.ends - 1))

    def _read(self, indexes: Tensor, lengths: Tensor) -> Tensor:
        layers = [x for x in self.layer_states(self.model.opened(indexes, lengths)) if x.shape[2] == self.size]
        shares = self.weights.softmax(0) * self.scale
        normalised = [functional.layer_norm(x[:, 1:], (self.size,)) for x in layers]
        mixed = torch.stack([x * shares[depth] for depth, x in enumerate(normalised)]).sum(0)
        return flip(mixed, lengths) if self.model.backward else mixed
