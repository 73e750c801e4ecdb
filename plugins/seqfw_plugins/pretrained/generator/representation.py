"""A pretrained generator, with its own tokenizer. It gives any head its states, and `lm` and `translate` a decoder."""

import dataclasses
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field
from torch import Tensor
from torch.nn import functional

from seqfw import SeqfwError, plugin
from seqfw.interfaces import GeneratorArchitecture, Tokens
from seqfw.layers import Corpus, in_windows, length_mask, token_at
from seqfw_plugins.parts.picking import pick
from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint, CheckpointOptions
from seqfw_plugins.pretrained.checkpoint.markers import with_markers
from seqfw_plugins.pretrained.checkpoint.stored import CheckpointRepresentation, StoredEncoder
from seqfw_plugins.pretrained.checkpoint.weights import Unfilled
from seqfw_plugins.pretrained.generator.decoder import GeneratorDecoder
from seqfw_plugins.pretrained.generator.prompts import special_ids
from seqfw_plugins.pretrained.tokenizer import HubTokenizer
from seqfw_plugins.pretrained.tokenizer.stream import Stored

if TYPE_CHECKING:
    from seqfw_plugins.pretrained.checkpoint.marian_tokenizer import MarianSide

_READ_AT_ONCE = 512
"""The most pieces in a window, where it gives its states."""


class GeneratorTokenizer(HubTokenizer):
    side: ClassVar[Literal["source", "target"]] = "source"

    def __init__(self, options: plugin.Options, texts: Iterable[str], line_ends: bool) -> None:
        super().__init__(options, texts, line_ends, lambda: with_markers(self.checkpoint))

    @cached_property
    def checkpoint(self) -> Checkpoint:
        """Only while a run is built."""
        checkpoint = Checkpoint.of(self.part)
        if not checkpoint.generates:
            raise SeqfwError(f"{checkpoint.name} is an encoder, and generates no text. Choose one such as GPT-2 or T5.")
        return checkpoint

    @cached_property
    def marian(self) -> "MarianSide | None":
        """Only while a run is built."""
        from seqfw_plugins.pretrained.checkpoint.vocabulary import marian_side  # this needs the extra

        return marian_side(self.checkpoint.repository, self.checkpoint.config, self.side)

    def read(self, tokenizer: Any) -> Stored:
        return self.marian.pipeline(tokenizer) if self.marian else super().read(tokenizer)


class TargetTokenizer(GeneratorTokenizer):
    """Marian cuts what it writes with another model than what it reads."""

    side = "target"


class Generator(CheckpointRepresentation):
    class Options(CheckpointOptions):
        model: str = "distilbert/distilgpt2"
        """A Hugging Face name, or a folder. The run keeps a copy, and works offline."""
        prompt: str = ""
        """Where it generates, this is put before each text, as T5's "summarize: " is."""
        chat: bool | None = None
        """Whether a text is a user's turn in the checkpoint's chat template. By default it is, if there is one and the
        model is not fine-tuned on running text."""
        system: str | None = None
        """The system prompt of a chat. By default, the template's own."""
        thinking: bool | None = None
        """Whether it reasons before it answers, where its chat template has that choice, as Qwen3's has."""
        min_length: int | None = Field(None, ge=0)
        """The fewest tokens that it writes before it may end. By default, as its generation config says."""
        no_repeat_ngram_size: int | None = Field(None, ge=0)
        """No run of this many tokens comes twice. 0 allows any. By default, as its generation config says."""
        window: int | None = Field(None, ge=16)
        """The most pieces that it holds at once. By default, the checkpoint's own limit."""
        frozen: bool | None = None
        """Leave the model as it is. By default it is left where it gives its states, and trained where it generates."""

    def __init__(self, options: Options, corpus: Corpus) -> None:
        super().__init__(options, corpus)
        assert self.part
        own = dataclasses.replace(self.part, cls=GeneratorTokenizer, place=f"{self.part.place}.tokenizer")
        self.tokenizer: GeneratorTokenizer = own.create(GeneratorTokenizer, (), False)
        found: dict[str, Any] = self.fitted("generator", self._describe)
        own = dataclasses.replace(self.part, cls=TargetTokenizer, place=f"{self.part.place}.target_tokenizer")
        self.target_tokenizer = own.create(TargetTokenizer, (), False) if found.get("has targets") else None
        self.stored = StoredEncoder(**found["stored"])
        with Unfilled():
            self.decoder = GeneratorDecoder(self.stored.part(self.part).create(GeneratorArchitecture, found["tied"]))
        self.start: int = found["start"]
        self.ends: list[int] = found["ends"]
        self.size = self.network.size
        self.window: int = min(options.window or found["window"], self.network.max_length)
        if self.building:
            self.tokenizer.checkpoint.load(self.network)
        self.freeze(by_default=True)

    def freeze(self, by_default: bool) -> None:
        self.frozen = by_default if self.options.frozen is None else self.options.frozen
        self.requires_grad_(not self.frozen)

    @property
    def network(self) -> GeneratorArchitecture:
        return self.decoder.network

    def forward(self, tokens: Tokens) -> Tensor:
        """A token gets the state at its last piece, which has read all of it."""
        pieces, size = self.tokenizer(tokens.characters), min(self.window - 1, _READ_AT_ONCE)
        states = in_windows(self._states, self.tokenizer.indexes(pieces), pieces.lengths, size, size // 6)
        return pick(states, token_at(pieces, tokens.ends - 1))

    def _states(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """A decoder's last layer is about the next token, and its middle one about this."""
        if self.network.has_encoder:
            states = self.network.encode(ids, length_mask(lengths, ids.shape[1]))
        else:
            depths, _ = self.decoder.read(functional.pad(ids, (1, 0), value=self.start), *self.decoder.start(ids, None))
            states = depths[len(depths) // 2][:, 1:]
        return functional.layer_norm(states, (self.size,))

    def _describe(self) -> dict[str, Any]:
        checkpoint = self.tokenizer.checkpoint
        stored = dataclasses.asdict(StoredEncoder.of(checkpoint, per_token=True))
        window = checkpoint.max_length if checkpoint.architecture.has_encoder else checkpoint.outline.max_length
        found = {"stored": stored, "tied": checkpoint.is_tied(), "window": window, **special_ids(checkpoint)}
        return found | {"has targets": bool(self.tokenizer.marian)}
