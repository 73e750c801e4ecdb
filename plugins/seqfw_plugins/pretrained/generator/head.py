"""What `lm` and `translate` share with a pretrained generator: text → template → search → text."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seqfw import SeqfwError
from seqfw.control import Tensors, dynamic_size
from seqfw.data import Ragged
from seqfw.interfaces import MASKED, Dataset, Decoding, Head, Memory, Representation, Search, Slots, Trace
from seqfw.layers import Corpus, SourceAttention, Tokenized, at_last, length_mask
from seqfw_plugins.parts.generation import likeliest_tokens, searched
from seqfw_plugins.parts.searches.beam import Beam
from seqfw_plugins.pretrained.checkpoint.config import way_on
from seqfw_plugins.pretrained.checkpoint.framing import framed, squeezed
from seqfw_plugins.pretrained.checkpoint.generation import (
    ConstraintConfig,
    GenerationConfig,
    generation_config,
    generation_settings,
)
from seqfw_plugins.pretrained.generator.beam import PooledBeam
from seqfw_plugins.pretrained.generator.cleanup import CleanSpelling
from seqfw_plugins.pretrained.generator.constraints import Constraints
from seqfw_plugins.pretrained.generator.prompts import Frame, chat_frame, chat_template, plain_ids
from seqfw_plugins.pretrained.generator.representation import Generator
from seqfw_plugins.pretrained.generator.spelling import Spelling, read_spellings


class GeneratorHead(Head):
    """With `answers`, what is generated is a text of its own, and does not continue the prompt."""

    opening: Tensor
    other_ends: Tensor

    @classmethod
    def needs_data(cls, options: Any, slots: Slots) -> bool:
        return False

    def __init__(self, options: Any, slots: Slots, data: Dataset, answers: bool) -> None:
        super().__init__(options, slots, data)
        chosen = slots["representation"]
        if not chosen or not issubclass(chosen.cls, Generator) or slots.get("encoder"):
            raise SeqfwError("head.decoder=none needs representation.type=generator, and no encoder.")
        generator = chosen.create(Representation, Corpus((), None))  # type: ignore[arg-type]  # it has its own tokenizer
        assert isinstance(generator, Generator)
        generator.freeze(by_default=False)
        self.generator, self.has_encoder = generator, generator.network.has_encoder
        if self.has_encoder and not answers:
            raise SeqfwError(
                f"{generator.options.model} turns one text into another. Use the recipe translate-pretrained."
            )
        found = self.fitted("frame", lambda: self._choose_frame(answers, bool(data.train)))
        self.frame, self.is_chat = Frame(**found["frame"]), found["chat"]
        self.answers = answers or self.is_chat
        if len(self.frame.before + self.frame.after) + found["opening"] > generator.window // 2:
            raise SeqfwError(
                f"The prompt and the template take over half of the model's {generator.window:,} positions."
            )
        self.opening_pieces: int = found["opening"]
        spelling = CleanSpelling if self.fitted("cleans up", self._cleans_up) else Spelling
        self.spelling = spelling(**self.fitted("spellings", self._read_spellings))
        self.search = options.search.create(Search)
        self.settings = {"max_length": options.max_length, **self.search.settings}
        generation = self.fitted("generation", lambda: self._read_generation(bool(data.train)))
        if generation["pools"] and isinstance(self.search, Beam) and self.search.options.beam_size > 1:
            self.search = PooledBeam(self.search.options, generator.ends, generation["exhaustive"])
        self.renormalises: bool = generation.get("renormalises", False)
        self.constraints = self._constraints(generation["constraints"])
        self.strings = {"pieces": self.spelling.strings}
        opening = torch.tensor([list(map(ord, self.frame.opening))], dtype=torch.int64)
        self.register_buffer("opening", opening, persistent=False)
        self.register_buffer("other_ends", torch.tensor(generator.ends[1:], dtype=torch.int64), persistent=False)

    def forward(self, text: Tensor, max_length: Tensor, **settings: Tensor) -> dict[str, Tensor]:
        window, end = self.generator.window, self.generator.ends[0]
        ids, lengths, was_cut = self.prompt(text, max_length.clamp(1, window // 2) * (not self.has_encoder))
        room = torch.full_like(lengths, self.generator.network.max_length) if self.has_encoder else window - lengths
        limits = torch.minimum(max_length, room)
        if self.answers and not self.is_chat:  # as with any translator, nothing gives nothing
            limits = limits * (text.amax(1) > ord(" "))
        token, state, constants = self.started(ids, lengths)
        if self.constraints:
            so_far = (token[:, None], torch.ones_like(lengths)) if self.has_encoder else (ids, lengths)
            state = *state, *self.constraints.start(*so_far, limits)
        shares = isinstance(self.search, PooledBeam) and any(isinstance(m, SourceAttention) for m in self.modules())
        decoding = Decoding(self._step, token, state, constants, limits, end, shares)
        prompt = torch.where(length_mask(lengths * (not self.has_encoder), ids.shape[1]), ids, token[:, None])
        made, score = searched(self.search, decoding, prompt, settings)
        within_limits = length_mask(limits, made.shape[1])
        before_the_end = ((made == end) & within_limits).long().cumsum(1) == 0
        pieces = self.spelling(made, before_the_end & within_limits, self.answers)
        unfinished = before_the_end[:, -1] & (limits > 0 if self.answers else limits < max_length)
        if self.constraints and self.constraints.config.forced_eos_token_id:  # that end is the limit's doing
            unfinished = unfinished | ((before_the_end & within_limits).sum(1) + 1 == limits)
        return {"pieces": pieces, "score": score, "truncated": (was_cut | unfinished).long()}

    def prompt(self, text: Tensor, spare: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The ids [batch, steps] that the model reads, their number, and whether the text was cut to leave `spare`
        positions. A text that is continued keeps its end, and any other its beginning."""
        tokenizer, frame = self.generator.tokenizer, self.frame
        text = frame.stripped(text)
        pieces = tokenizer(torch.cat([self.opening.expand(text.shape[0], -1), text], 1) if frame.opening else text)
        kept = torch.minimum(pieces.lengths, self.generator.window - len(frame.before + frame.after) - spare)
        places = torch.arange(dynamic_size(kept), device=text.device).expand(text.shape[0], -1)
        if not self.answers:
            places = places + (pieces.lengths - kept)[:, None] * (places >= self.opening_pieces)
        ids = tokenizer.indexes(pieces).gather(1, places.clamp(max=pieces.keys.shape[1] - 1))
        whole = squeezed(framed(tuple(frame.before), ids, kept, tuple(frame.after)))
        lengths = whole.mask.long().sum(1)
        ids = torch.where(lengths[:, None] > 0, whole.ids, self.generator.start)
        return ids, lengths.clamp(min=1), kept < pieces.lengths

    def started(self, ids: Tensor, lengths: Tensor) -> tuple[Tensor, Tensors, Tensors]:
        """The token [batch] that the decoder reads next after a prompt, its state, and its constants."""
        decoder, mask = self.generator.decoder, length_mask(lengths, ids.shape[1])
        if self.has_encoder:
            states = decoder.network.encode(ids, mask)
            memory = Memory(states, mask, states[:, 0])
            return torch.full_like(lengths, self.generator.start), *decoder.start(ids, memory)
        state, constants = decoder.start(ids, None)
        return at_last(ids[:, :, None], lengths)[:, 0], decoder.prime(ids, lengths - 1, state, constants), constants

    def _step(self, token: Tensor, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        """As in transformers, the constraints take a beam's log probabilities, and any other search's logits."""
        own, pools = len(state) - 2 * bool(self.constraints), isinstance(self.search, PooledBeam)
        logits, after = self.generator.decoder(token, state[:own], constants)
        logits = logits.log_softmax(1) if pools else logits
        if self.constraints:
            logits, text = self.constraints(logits, token, state[own:])
            logits, after = logits.log_softmax(1) if pools and self.renormalises else logits, (*after, *text)
        if len(self.other_ends) and not pools:  # a search knows one end token, so that one stands for them all
            tokens = torch.arange(logits.shape[1], device=logits.device)
            is_other = (tokens[:, None] == self.other_ends).long().sum(1) > 0
            best = logits.index_select(1, self.other_ends).amax(1, keepdim=True)
            is_first = tokens == self.generator.ends[0]
            logits = torch.where(is_first, torch.maximum(logits, best), logits) + is_other * MASKED
        return logits, after

    def encoded(self, texts: Iterable[str], written: bool = False) -> Ragged:
        """The ids of each text's own pieces, as it is read, or else as it is `written`."""
        pieces = Tokenized.of(texts, (written and self.generator.target_tokenizer) or self.generator.tokenizer)
        ids = np.concatenate([block.keys.values - 1 for block in pieces.blocks()])
        return Ragged(ids.astype(np.int32), pieces.keys.offsets)

    def trace(self, inputs: Sequence[Tensor], outputs: Mapping[str, Tensor]) -> Trace:
        ids, lengths, _ = self.prompt(inputs[0], inputs[0].new_zeros(1))
        token, state, constants = self.started(ids, lengths)
        if not self.has_encoder:
            state, constants = self.generator.decoder.start(ids, None)
        tokens = token[:, None] if self.has_encoder else ids
        names = [name or f"<{index}>" for index, name in enumerate(self.spelling.strings[1:])]
        return likeliest_tokens(self.generator.decoder.unroll(tokens, state, constants)[0][0], tokens[0], names)

    def _read_generation(self, learns: bool) -> dict[str, Any]:
        checkpoint = self.generator.tokenizer.checkpoint
        config = generation_config(checkpoint.repository, self.generator.network.vocabulary, fine_tuned=learns)
        self._check_search(config)
        return {
            "constraints": config.model_dump(include=set(ConstraintConfig.model_fields), exclude_defaults=True),
            "pools": True,
            "exhaustive": config.early_stopping == "never",
            "renormalises": config.renormalize_logits,
        }

    def _check_search(self, config: GenerationConfig) -> None:
        """A checkpoint that is taken as it is must write as its config says."""
        ours = dict(self.search.options, **self.settings)
        wanted = generation_settings(config, self.has_encoder, ours.get("beam_size", 1) > 1, "temperature" in ours)
        for key in filter(config.model_fields_set.__contains__, wanted):
            if any(ours.get(name.rpartition(".")[2]) != value for name, value in wanted[key].items()):
                raise SeqfwError(
                    f"The generation config of {self.generator.options.model} has {key}, which this spec does not "
                    f"follow. `seqfw import` follows it. {way_on(key)}"
                )

    def _constraints(self, stated: dict[str, Any]) -> Constraints | None:
        """The user's options win over what the checkpoint has `stated`. A search may have a penalty of its own."""
        options = self.generator.options
        chosen = {"min_new_tokens": options.min_length, "no_repeat_ngram_size": options.no_repeat_ngram_size}
        chosen |= {"repetition_penalty": 1} if "repetition_penalty" in self.settings else {}
        config = ConstraintConfig(**stated | {key: value for key, value in chosen.items() if value is not None})
        if not config.model_dump(exclude_defaults=True):
            return None
        return Constraints(config, self.generator.ends, self.generator.network.vocabulary)

    def _choose_frame(self, answers: bool, learns: bool) -> dict[str, Any]:
        checkpoint, options = self.generator.tokenizer.checkpoint, self.generator.options
        template, own = chat_template(checkpoint), self.generator.tokenizer.template
        chat = bool(template) and (answers or not learns) if options.chat is None else options.chat
        if (chat or options.system is not None or options.thinking is not None) and not (chat and template):
            cause = "is not used as a chat model here" if template else "has no chat template"
            raise SeqfwError(f"{checkpoint.name} {cause}, so it takes no representation.system, thinking or chat.")
        if chat and template:
            frame = chat_frame(checkpoint, template, options.system, options.thinking)
        elif self.has_encoder:
            frame = Frame(list(own.before), "", list(own.after))
        else:  # a line end divides a source from its answer
            frame = Frame(list(own.before), "", plain_ids(checkpoint, "\n") * answers)
        frame = frame.with_prompt(options.prompt)
        return {"frame": dataclasses.asdict(frame), "chat": chat, "opening": len(plain_ids(checkpoint, frame.opening))}

    def _cleans_up(self) -> bool:
        """transformers leaves the spaces of a BPE tokenizer as they are, whatever its config says."""
        checkpoint = self.generator.tokenizer.checkpoint
        wanted = checkpoint.repository.settings("tokenizer_config.json").get("clean_up_tokenization_spaces")
        return bool(wanted) and type(checkpoint.tokenizer.model).__name__ != "BPE"

    def _read_spellings(self) -> dict[str, Any]:
        tokenizer, targets = self.generator.tokenizer.checkpoint.tokenizer, self.generator.target_tokenizer
        if targets and targets.marian and targets.marian.settings.get("separate_vocabs"):
            tokenizer = targets.marian.tokenizer()
        return read_spellings(tokenizer, self.generator.network.vocabulary) | {"strips": bool(targets)}

    def facts(self) -> dict[str, Any]:
        return {"template": "chat"} if self.is_chat else {}
