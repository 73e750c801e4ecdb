"""A pretrained encoder of any architecture. Text that is longer than its window is read in overlapping ones."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from seqfw import SeqfwError, plugin
from seqfw.control import one_by_one
from seqfw.data import Array
from seqfw.interfaces import Tokenizer, Tokens, TrainedOutput
from seqfw.layers import Corpus, in_windows, length_mask, token_at
from seqfw_plugins.parts.picking import pick
from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint
from seqfw_plugins.pretrained.checkpoint.framing import Ids, framed, joined, shared_lengths, squeezed
from seqfw_plugins.pretrained.checkpoint.repository import open_repository
from seqfw_plugins.pretrained.checkpoint.sentence import SentenceConfig
from seqfw_plugins.pretrained.checkpoint.sentence_vector import SentenceVector, pool
from seqfw_plugins.pretrained.checkpoint.stored import CheckpointRepresentation, StoredEncoder
from seqfw_plugins.pretrained.checkpoint.weights import Unfilled
from seqfw_plugins.pretrained.checkpoint.word_table import word_entries
from seqfw_plugins.pretrained.encoder.causal import create_encoder
from seqfw_plugins.pretrained.encoder.coverage import warn_of_unknown_text
from seqfw_plugins.pretrained.encoder.groups import by_like_length, unpadded
from seqfw_plugins.pretrained.encoder.options import PretrainedOptions
from seqfw_plugins.pretrained.encoder.tokenizer import CheckpointTokenizer, create_tokenizer
from seqfw_plugins.pretrained.encoder.words import CheckpointWords, create_words

_UNITS = {"tag": "token", "qa": "piece"}
"""For a checkpoint's own head. The other tasks take the text."""

_NARROW = 512
"""In int8, a wider encoder gains little from reading one text at a time, and loses more to rounding."""


class Pretrained(CheckpointRepresentation):
    Options = PretrainedOptions

    def __init__(self, options: PretrainedOptions, corpus: Corpus) -> None:
        super().__init__(options, corpus)
        assert self.part
        self.per_token = options.unit != "text"
        self.reads_pairs = not self.per_token
        shared = corpus.tokenizer.pieces if isinstance(corpus.tokenizer, CheckpointWords) else corpus.tokenizer
        if not (isinstance(shared, CheckpointTokenizer) and shared.cuts_as(options)):
            shared = create_tokenizer(self.part)
        self.tokenizer: CheckpointTokenizer = shared
        self.cuts_itself, self.template = self.tokenizer is not corpus.tokenizer, self.tokenizer.template

        self.stored = StoredEncoder(**self.fitted("encoder", self._describe_encoder))
        with Unfilled():
            self.encoder = create_encoder(self.stored.part(self.part), self.stored.head)
        self.size, self.window = self.encoder.size, min(options.window, self.encoder.max_length)
        self.sentence = None
        modules = self.fitted("sentence modules", self._describe_modules)
        if modules:
            self.sentence = SentenceVector(SentenceConfig(**modules["config"]), self.size, modules["prompt_length"])
            self.size, self.window = self.sentence.size, modules["max_length"]
            self.first_piece = modules["prompt_length"] or len(self.template.before)
        self.first_window = self.window // 6
        self.room = self.window - len(self.template.before + self.template.after)
        self.pair_room = self.window - self.template.pair_size
        if self.building:
            self.tokenizer.checkpoint.load(self.encoder)
            if self.sentence:
                self.sentence.load(self.tokenizer.checkpoint.repository)
            warn_of_unknown_text(corpus.texts, self.tokenizer, self.part.place)
        self.frozen = options.frozen
        if self.frozen:
            self.requires_grad_(False)

    def forward(self, tokens: Tokens) -> Tensor:
        def frame(ids: Tensor, lengths: Tensor) -> Ids:
            return framed(self.template.before, ids, lengths, self.template.after)

        pieces = self._pieces(tokens)
        if self.sentence:
            kept = pieces.head(self.room)
            return self._by_like_length(self._text_vector, frame(self.tokenizer.indexes(kept), kept.lengths))
        return self._in_windows(frame, len(self.template.before), tokens, pieces, self.room)

    @property
    def first_piece_size(self) -> int:
        return self.encoder.size if self.sentence else self.size

    def with_first_piece(self, tokens: Tokens) -> tuple[Tensor, Tensor]:
        """A sentence vector is trained to leave the form out, and the state of the text's first piece keeps it."""
        if not self.sentence:
            return (self(tokens),) * 2
        kept = self._pieces(tokens).head(self.room)
        text = framed(self.template.before, self.tokenizer.indexes(kept), kept.lengths, self.template.after)

        def both(text: Ids) -> Tensor:
            states = self.encoder(*text)
            return torch.cat([self.pool(states, text.mask), states[:, self.first_piece]], 1)

        vector, form = self._by_like_length(both, text).split([self.size, self.first_piece_size], 1)
        return vector, form * text.mask[:, self.first_piece, None]  # in an empty text, that place is padding

    def _by_like_length(self, encode: Callable[[Ids], Tensor], text: Ids) -> Tensor:
        if torch.is_grad_enabled():  # a training batch has like lengths already
            return encode(text)

        def in_groups(*parts: Tensor) -> Tensor:
            return by_like_length(lambda *group: encode(Ids(*group)), text.mask.long().sum(1), *squeezed(Ids(*parts)))

        may_be_empty = not (self.template.before and self.template.pair_before)  # and so may need padding
        if may_be_empty or self.encoder.size > _NARROW:
            return in_groups(*text)
        return one_by_one(lambda *row: encode(unpadded(Ids(*row))), in_groups, *text)

    def is_truncated(self, tokens: Tokens) -> Tensor | None:
        return self._pieces(tokens).lengths > self.room if self.sentence else None

    def in_context(self, first: Tokens, tokens: Tokens) -> Tensor:
        question = self._pieces(first).head(self.first_window)
        opening = self._opening(self.tokenizer.indexes(question), question.lengths)

        def frame(ids: Tensor, lengths: Tensor) -> Ids:
            return joined(opening, self._closing(ids, lengths))

        room = self.pair_room - self.first_window
        offset = opening.ids.shape[1] + len(self.template.second_before)
        return self._in_windows(frame, offset, tokens, self._pieces(tokens), room)

    def pair(self, first: Tokens, second: Tokens) -> tuple[Tensor, Tensor]:
        first, second = self._pieces(first), self._pieces(second)
        truncated = first.lengths + second.lengths > self.pair_room
        first_lengths, second_lengths = shared_lengths(first.lengths, second.lengths, self.pair_room)
        first_ids = self.tokenizer.indexes(first.head(self.pair_room))
        second_ids = self.tokenizer.indexes(second.head(self.pair_room))
        both = joined(self._opening(first_ids, first_lengths), self._closing(second_ids, second_lengths))
        return self._by_like_length(self._text_vector, squeezed(both)), truncated

    def _opening(self, ids: Tensor, lengths: Tensor) -> Ids:
        return framed(self.template.pair_before, ids, lengths, self.template.pair_between)

    def _closing(self, ids: Tensor, lengths: Tensor) -> Ids:
        return framed(self.template.second_before, ids, lengths, self.template.pair_after, self.template.second_segment)

    def _text_vector(self, text: Ids) -> Tensor:
        return self.pool(self.encoder(*text), text.mask)

    def pool(self, states: Tensor, mask: Tensor) -> Tensor:
        """[batch, size] By the sentence modules, or as the checkpoint's classifier does, or else the mean."""
        if self.sentence:
            vector: Tensor = self.sentence(states, mask)
            return vector
        return self.encoder.pool(states, mask) if self.stored.head else pool("mean", states, mask)

    def _in_windows(
        self, frame: Callable[[Tensor, Tensor], Ids], offset: int, tokens: Tokens, pieces: Tokens, room: int
    ) -> Tensor:
        """`frame` makes the encoder's input of at most `room` pieces, which it puts at `offset`."""

        def encode(ids: Tensor, lengths: Tensor) -> Tensor:
            if not self.per_token:
                return self._text_vector(frame(ids, lengths))[:, None].expand(-1, ids.shape[1], -1)
            states: Tensor = self.encoder(*frame(ids, lengths))
            return states.narrow(1, offset, ids.shape[1])

        states = in_windows(encode, self.tokenizer.indexes(pieces), pieces.lengths, room, room // 6)
        if not self.per_token:  # each piece holds its window's vector
            return pool("mean", states, length_mask(pieces.lengths.clamp(min=1), states.shape[1]))
        if not self.cuts_itself:
            return states
        if self.options.pieces == "mean":
            return _mean_of_pieces(states, pieces, tokens)
        chosen = token_at(pieces, tokens.starts) if self.stored.takes_last_piece else _first_pieces(pieces, tokens)
        return pick(states, chosen)

    def _pieces(self, tokens: Tokens) -> Tokens:
        return self.tokenizer(tokens.characters) if self.cuts_itself else tokens

    def _describe_encoder(self) -> dict[str, Any]:
        if not (self.tokenizer.checkpoint.can_generate or (self.template.before and self.template.pair_before)):
            raise SeqfwError(
                f"The tokenizer of {self.options.model} puts no special token before a text, as an encoder's does. "
                "Give it the tokenizer.json that it was trained with."
            )
        return dataclasses.asdict(StoredEncoder.of(self.tokenizer.checkpoint, self.per_token))

    def _describe_modules(self) -> dict[str, Any]:
        checkpoint, config = self.tokenizer.checkpoint, self.tokenizer.sentence_config()
        if not config:
            if self.options.max_length:
                raise SeqfwError(
                    f"{self.title} has no sentence modules, so it reads all of a text. Set window, not max_length."
                )
            return {}
        limit = self.options.max_length or config.max_seq_length or checkpoint.max_length
        prompt = checkpoint.tokenizer.encode(self.tokenizer.prompt, add_special_tokens=False).ids
        return {
            "config": config.model_dump(mode="json"),
            "max_length": min(limit, self.encoder.max_length),
            "prompt_length": len(self.template.before) + len(prompt) if self.tokenizer.prompt else 0,
        }

    def trained_output(self, task: str) -> TrainedOutput:
        assert self.part
        checkpoint = self.tokenizer.checkpoint
        if checkpoint.task not in (task, None):
            raise SeqfwError(
                f"{self.options.model} was trained for the {checkpoint.task} head, not for {task}. Use the recipe "
                f"{checkpoint.task}-pretrained, or give --train FILE."
            )
        if not checkpoint.task:
            raise SeqfwError(
                f"{self.options.model} was not trained for the {task} head, so it needs training data. Give --train "
                f"FILE, or name another checkpoint with {self.part.place}.model."
            )
        if not self.stored.head:
            unit = _UNITS.get(task, "text")
            raise SeqfwError(f"To use the checkpoint's own head, set {self.part.place}.unit={unit}.")
        return checkpoint.output()

    @classmethod
    def own_tokenizer(cls, part: plugin.Part) -> Tokenizer | None:
        unit = part.options.unit  # type: ignore[attr-defined]
        if unit == "token":
            return None
        return create_words(part) if unit == "word" else create_tokenizer(part)

    @staticmethod
    def word_vectors(
        model: str, registry: plugin.Registry, words: Sequence[str], extra: int, dim: int
    ) -> list[tuple[str, Array]]:
        """For the option `checkpoint` of the representation `embedding`."""
        return word_entries(Checkpoint(open_repository(model), registry), words, extra, dim)

    def facts(self) -> dict[str, Any]:
        return super().facts() | ({"prompt": repr(self.tokenizer.prompt)} if self.tokenizer.prompt else {})


def _mean_of_pieces(states: Tensor, pieces: Tokens, tokens: Tokens) -> Tensor:
    """[batch, tokens, size] The mean over the pieces that reach into each token."""
    first = _first_pieces(pieces, tokens)
    last = torch.ones_like(tokens.characters).sum(1, keepdim=True) - 1  # an empty piece may start after it
    owners = token_at(tokens, torch.minimum(pieces.starts, last))  # [batch, pieces]
    places = torch.arange(owners.shape[1], device=owners.device)
    later = pieces.mask & (places > first.gather(1, owners)) & (pieces.starts < tokens.ends.gather(1, owners))
    sums = pick(states, first).scatter_add(1, owners[:, :, None].expand_as(states), states * later[:, :, None])
    return sums / torch.ones_like(first).scatter_add(1, owners, later.long())[:, :, None]


def _first_pieces(pieces: Tokens, tokens: Tokens) -> Tensor:
    """[batch, tokens] For each token, the first piece that reaches into it."""
    places = functional.pad(torch.zeros_like(pieces.characters), (0, 1))
    ended = places.scatter_add(1, pieces.ends, pieces.mask.long()).cumsum(1)
    return torch.minimum(ended.gather(1, tokens.starts), pieces.lengths[:, None] - 1).clamp(min=0)
