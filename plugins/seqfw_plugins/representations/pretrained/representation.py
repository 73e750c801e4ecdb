"""A pretrained BERT-family encoder. Text that is longer than its window is read in overlapping ones."""

import dataclasses
from typing import Any, Literal

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from seqfw import SeqfwError, plugin
from seqfw.control import dynamic_size
from seqfw.interfaces import Representation, Tokenizer, Tokens, TrainedOutput
from seqfw.layers import Corpus, in_windows, length_mask, pick, token_at
from seqfw_plugins.hub.tokenizer import HubTokenizer
from seqfw_plugins.representations.pretrained.bert import Bert
from seqfw_plugins.representations.pretrained.checkpoint import read_checkpoint, read_tokenizer

_UNITS = {"classify": "text", "multilabel": "text", "regress": "text", "tag": "token", "qa": "piece"}


class Pretrained(Representation):
    class Options(plugin.Options):
        model: str = "sentence-transformers/all-MiniLM-L6-v2"
        """A Hugging Face name, or a folder. The run keeps a copy, and works offline."""
        unit: Literal["token", "piece", "text"] = "token"
        """What gets a vector: each of the tokenizer's tokens (its first piece's), each piece, or the text."""
        frozen: bool = False
        """Leave the encoder as it is."""
        window: int = Field(384, ge=16)
        """The most pieces that are read at once, unless the checkpoint takes fewer."""

    def __init__(self, options: Options, corpus: Corpus) -> None:
        super().__init__(options, corpus)
        assert self.part
        self.per_token = options.unit != "text"
        shared = corpus.tokenizer
        self.cuts_itself = not (isinstance(shared, HubTokenizer) and shared.options.model == options.model)
        self.wordpiece: HubTokenizer = _wordpiece(self.part) if self.cuts_itself else shared  # type: ignore[assignment]
        self.checkpoint = read_checkpoint(options.model, not self.per_token) if self.building else None
        shape = self.fitted("shape", lambda: self.checkpoint.shape if self.checkpoint else {})
        self.bert, self.size = Bert(**shape), shape["dim"]
        if self.checkpoint:
            self.bert.load_state_dict(self.checkpoint.weights)
        if options.frozen:
            self.bert.requires_grad_(False)
        self.window = min(options.window, shape["positions"])
        self.first_window = self.window // 6
        self.reads_pairs = not self.per_token

    def forward(self, tokens: Tokens) -> Tensor:
        return self._read(tokens, self._with_mark(tokens.keys[:, :0], tokens.mask[:, :0], "cls"), self.window - 2)

    def in_context(self, first: Tokens, tokens: Tokens) -> Tensor:
        pieces = self._pieces(first).head(self.first_window)
        opened = self._with_mark(self.wordpiece.indexes(pieces), pieces.mask, "cls")
        return self._read(tokens, self._with_mark(*opened, "sep"), self.window - self.first_window - 3, segment=1)

    def pair(self, first: Tokens, second: Tokens) -> tuple[Tensor, Tensor]:
        """A pair that does not fit the window is cut as transformers cuts it: the longer text first."""
        room = self.window - 3
        a, b = first.lengths, second.lengths
        shorter = torch.minimum(a, b).clamp(max=room // 2)
        longer = torch.maximum(a, b).clamp(max=room - shorter)
        sides = []
        for tokens, kept in (
            (first, torch.where(a <= b, shorter, longer)),
            (second, torch.where(a <= b, longer, shorter)),
        ):
            ids = self.wordpiece.indexes(tokens.head(room))
            sides.append(self._with_mark(ids, length_mask(kept, ids.shape[1]), "sep"))
        opening, closing = self._with_mark(*sides[0], "cls"), sides[1]
        ids, real = (torch.cat(parts, 1) for parts in zip(opening, closing, strict=True))
        segments = torch.cat([torch.zeros_like(opening[0]), torch.ones_like(closing[0])], 1)
        # The padding between the two texts is squeezed out. Column 0 takes it, and is dropped.
        places, lengths = real.long().cumsum(1) * real, shorter + longer + 3
        empty = ids.new_zeros(ids.shape[0], dynamic_size(lengths) + 1)
        ids, segments = (empty.scatter(1, places, part)[:, 1:] for part in (ids, segments))
        mask = length_mask(lengths, ids.shape[1])
        return self.bert.pool(self.bert(ids, mask, segments), mask), a + b > room

    def _read(self, tokens: Tokens, before: tuple[Tensor, Tensor], size: int, segment: int = 0) -> Tensor:
        """`before` holds the ids that open each window, and their mask."""

        def encode(ids: Tensor, lengths: Tensor) -> Tensor:
            closed, real = self._with_mark(ids, length_mask(lengths, ids.shape[1]), "sep")
            mask = torch.cat([before[1], real], 1)
            segments = torch.cat([before[0] * 0, closed * 0 + segment], 1)
            states: Tensor = self.bert(torch.cat([before[0], closed], 1), mask, segments)
            if self.per_token:
                return states.narrow(1, before[0].shape[1], ids.shape[1])
            return self.bert.pool(states, mask)[:, None].expand(-1, ids.shape[1], -1)

        pieces = self._pieces(tokens)
        states = in_windows(encode, self.wordpiece.indexes(pieces), pieces.lengths, size, size // 6)
        if not self.per_token:  # each piece holds its window's vector
            counted = pieces.lengths.clamp(min=1)
            return (states * length_mask(counted, states.shape[1])[:, :, None]).sum(1) / counted[:, None]
        return pick(states, token_at(pieces, tokens.starts)) if self.cuts_itself else states

    def _pieces(self, tokens: Tokens) -> Tokens:
        return self.wordpiece(tokens.characters) if self.cuts_itself else tokens

    def _with_mark(self, ids: Tensor, mask: Tensor, role: str) -> tuple[Tensor, Tensor]:
        side = (1, 0) if role == "cls" else (0, 1)
        [index] = self.wordpiece.template.before if role == "cls" else self.wordpiece.template.after
        return functional.pad(ids, side, value=index), functional.pad(mask.long(), side, value=1) > 0

    def train(self, mode: bool = True) -> "Pretrained":
        super().train(mode and not self.options.frozen)
        return self

    def trained_output(self, task: str) -> TrainedOutput:
        assert self.checkpoint and self.part
        if self.checkpoint.task not in (task, None):
            raise SeqfwError(
                f"{self.options.model} was trained for the {self.checkpoint.task} head, not for {task}. Use the recipe "
                f"{self.checkpoint.task}-pretrained, or give --train FILE."
            )
        if not self.checkpoint.task or not self.checkpoint.output:
            raise SeqfwError(
                f"{self.options.model} was not trained for the {task} head, so it needs training data. Give --train "
                f"FILE, or name another checkpoint with {self.part.place}.model."
            )
        if (self.options.unit == "text") != (_UNITS[task] == "text"):
            raise SeqfwError(f"To use the checkpoint's own head, set {self.part.place}.unit={_UNITS[task]}.")
        return self.checkpoint.output

    @classmethod
    def comes_trained(cls, part: plugin.Part) -> bool:
        return True

    @classmethod
    def own_tokenizer(cls, part: plugin.Part) -> Tokenizer | None:
        return None if part.options.unit == "token" else _wordpiece(part)  # type: ignore[attr-defined]

    def facts(self) -> dict[str, Any]:
        return {"model": self.options.model, "layers": len(self.bert.layers), "width": self.size}


def _wordpiece(part: plugin.Part) -> HubTokenizer:
    options: Any = part.options
    inner = dataclasses.replace(part, cls=HubTokenizer, place=f"{part.place}.wordpiece")
    return inner.create(HubTokenizer, (), False, lambda: read_tokenizer(options.model))
