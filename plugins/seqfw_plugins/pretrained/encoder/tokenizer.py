"""The checkpoint's own tokenizer, with its prompt."""

import dataclasses
from collections.abc import Iterable
from functools import cached_property

import torch
from torch import Tensor

from seqfw import SeqfwError, plugin
from seqfw.interfaces import Tokens
from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint
from seqfw_plugins.pretrained.checkpoint.markers import with_markers
from seqfw_plugins.pretrained.checkpoint.sentence import SentenceConfig
from seqfw_plugins.pretrained.encoder.options import PretrainedOptions
from seqfw_plugins.pretrained.tokenizer import HubTokenizer


class CheckpointTokenizer(HubTokenizer):
    """A prompt's pieces come first in each text, and have the offsets of its first character."""

    prompt_points: Tensor

    def __init__(self, options: PretrainedOptions, texts: Iterable[str], line_ends: bool) -> None:
        super().__init__(options, texts, line_ends, lambda: with_markers(self.checkpoint))
        self.prompt: str = self.fitted("prompt", self._choose_prompt)
        points = torch.tensor([[ord(character) for character in self.prompt]], dtype=torch.int64)
        self.register_buffer("prompt_points", points, persistent=False)

    def forward(self, characters: Tensor) -> Tokens:
        if self.options.unit == "piece":
            return without_leading_space(super().forward(characters))
        if not self.prompt:
            return super().forward(characters)
        prompts = self.prompt_points.expand(characters.shape[0], -1)
        pieces = super().forward(torch.cat([prompts, characters], 1))
        starts = (pieces.starts - len(self.prompt)).clamp(min=0)
        ends = (pieces.ends - len(self.prompt)).clamp(min=1) * pieces.mask
        return Tokens(characters, characters, pieces.keys, starts, ends, pieces.lengths)

    def cuts_as(self, options: PretrainedOptions) -> bool:
        """Whether a representation with those options can take this tokenizer's pieces."""
        keys = ("model", "revision", "sentence_modules", "prompt", "prompt_name")
        return all(getattr(self.options, key) == getattr(options, key) for key in keys)

    @cached_property
    def checkpoint(self) -> Checkpoint:
        """Only while a run is built."""
        checkpoint = Checkpoint.of(self.part)
        if checkpoint.generates:
            raise SeqfwError(
                f"{checkpoint.name} generates text, and is no encoder. Use the recipe {checkpoint.task}-pretrained, or "
                "for its states, the representation `generator`."
            )
        return checkpoint

    def sentence_config(self) -> SentenceConfig | None:
        """Only while a run is built. None where no sentence modules make the vector."""
        wanted = self.options.unit == "text" and self.options.sentence_modules
        return self.checkpoint.sentence_config if wanted and self.checkpoint.has_pooling else None

    def _choose_prompt(self) -> str:
        if self.options.prompt is not None:
            return str(self.options.prompt)
        config = self.sentence_config()
        prompts = config.prompts if config else {}
        name = self.options.prompt_name or (config.default_prompt_name if config else None)
        if name and name not in prompts:
            choices = plugin.suggest(name, prompts) if prompts else "It lists none, so give the text as `prompt`."
            raise SeqfwError(f"{self.options.model} has no prompt named '{name}'. {choices}")
        return (prompts[name] or "") if name else ""


def without_leading_space(pieces: Tokens) -> Tokens:
    """Some tokenizers count the space before a word as its own. An answer should not begin with one."""
    wide = (pieces.ends - pieces.starts > 1).long()
    first = pieces.characters.gather(1, pieces.starts * wide)
    return pieces._replace(starts=pieces.starts + wide * (first == ord(" ")))


def create_tokenizer(part: plugin.Part) -> CheckpointTokenizer:
    # Stored runs keep its tables under this place, whatever its kind.
    own = dataclasses.replace(part, cls=CheckpointTokenizer, place=f"{part.place}.wordpiece")
    return own.create(CheckpointTokenizer, (), False)
