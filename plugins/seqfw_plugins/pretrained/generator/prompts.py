"""What a generator is given around a user's text, and the tokens that start and stop it."""

import re
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import jinja2
import torch
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment
from torch import Tensor

from seqfw import SeqfwError
from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint
from seqfw_plugins.pretrained.checkpoint.markers import with_markers

_USER, _SYSTEM = "\ue000", "\ue001"
"""They stand for the two texts while a template is rendered, so that neither can spell a special token."""
_PADDED = "\u2003{}\u2003"
"""A template that strips a text takes these spaces away."""
_WHITE = [point for point in range(0x3001) if chr(point).isspace()]


@dataclass(frozen=True)
class Frame:
    """The model reads the ids `before`, the pieces of `opening` and the text together, and the ids `after`."""

    before: list[int]
    opening: str
    after: list[int]
    strips_left: bool = False
    strips_right: bool = False

    def with_prompt(self, prompt: str) -> "Frame":
        """The prompt is the beginning of the user's turn."""
        prompt = prompt.lstrip() if self.strips_left else prompt
        return replace(self, opening=self.opening + prompt, strips_left=self.strips_left and not prompt)

    def stripped(self, text: Tensor) -> Tensor:
        """[batch, characters] Without the white space at its ends, if the template strips that."""
        if not self.strips_right:
            return text
        white = text[:, :, None] == torch.tensor([0, *_WHITE], device=text.device)
        seen = (1 - white.long().sum(2)).cumsum(1)  # the other characters, up to each place
        first = (seen == 0).long().sum(1, keepdim=True) * int(self.strips_left)
        last = (seen < seen[:, -1:]).long().sum(1, keepdim=True) - (seen[:, -1:] == 0).long()
        places = torch.arange(text.shape[1], device=text.device) + first
        return text.gather(1, places.minimum(last.clamp(min=0))) * (places <= last)


class _GenerationTag(Extension):
    """`{% generation %}` marks the assistant's words for training, and renders as its body."""

    tags = {"generation"}

    def parse(self, parser: Parser) -> list[jinja2.nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def special_ids(checkpoint: Checkpoint) -> dict[str, Any]:
    """`ends` stop a text. `start` opens an encoder's answer, or stands for an empty prompt."""
    generation = checkpoint.repository.settings("generation_config.json")
    settings = checkpoint.config | {key: value for key, value in generation.items() if value is not None}
    ends = settings.get("eos_token_id")
    if not (ends := [ends] if isinstance(ends, int) else ends):
        raise SeqfwError(f"{checkpoint.name} names no end token. Set eos_token_id in its config.")
    keys = ("decoder_start_token_id", "pad_token_id") if checkpoint.architecture.has_encoder else ("bos_token_id",)
    ids = [*(settings[key] for key in keys if settings.get(key) is not None), *ends]
    if not all(0 <= index < checkpoint.outline.vocabulary for index in ids):
        raise SeqfwError(f"The config of {checkpoint.name} names a first or an end token that its vocabulary lacks.")
    return {"ends": ends, "start": ids[0]}


def chat_template(checkpoint: Checkpoint) -> str | None:
    if checkpoint.repository.has("chat_template.jinja"):
        return checkpoint.repository.path("chat_template.jinja").read_text("utf-8")
    template = checkpoint.repository.settings("tokenizer_config.json").get("chat_template")
    named = (
        {item["name"]: item["template"] for item in template} if isinstance(template, list) else {"default": template}
    )
    return named.get("default")


def chat_frame(checkpoint: Checkpoint, template: str, system: str | None, thinking: bool | None) -> Frame:
    """One turn of the user's, and the opening of the answer."""
    if thinking is not None and "enable_thinking" not in template:
        raise SeqfwError(f"The chat template of {checkpoint.name} has no enable_thinking. Leave `thinking` out.")
    rendered = _rendered(checkpoint, template, system is not None, thinking)
    if _PADDED.format(_SYSTEM) not in rendered:
        system = system and system.strip()
    strips = _PADDED.format(_USER) not in rendered
    rendered = rendered.replace(_PADDED.format(_SYSTEM), _SYSTEM).replace(_PADDED.format(_USER), _USER)
    before, found, after = rendered.partition(_USER)
    if not found or _USER in after or _PADDED[0] in before + after:
        raise SeqfwError(
            f"The chat template of {checkpoint.name} changes the user's text, which seqfw does not implement. "
            "Set representation.chat=false to continue plain text."
        )
    tokenizer = checkpoint.tokenizer
    special = {token.content: index for index, token in tokenizer.get_added_tokens_decoder().items() if token.special}
    pattern = "|".join(map(re.escape, sorted(special, key=len, reverse=True))) or "(?!)"

    def ids_of(parts: list[str]) -> list[int]:
        """Texts and special tokens take turns."""
        ids = []
        for number, part in enumerate(parts):
            ids += [special[part]] if number % 2 else plain_ids(checkpoint, part.replace(_SYSTEM, system or ""))
        return ids

    *earlier, opening = re.split(f"({pattern})", before)
    later = re.split(f"({pattern})", after)
    return Frame(ids_of(earlier), opening.replace(_SYSTEM, system or ""), ids_of(later), strips, strips)


def plain_ids(checkpoint: Checkpoint, text: str) -> list[int]:
    tokenizer = with_markers(checkpoint)
    tokenizer.encode_special_tokens = True
    return list(tokenizer.encode(text, add_special_tokens=False).ids)


def _rendered(checkpoint: Checkpoint, template: str, has_system: bool, thinking: bool | None) -> str:
    def refuse(message: str) -> None:
        raise jinja2.TemplateError(message)

    settings = checkpoint.repository.settings("special_tokens_map.json")
    settings |= checkpoint.repository.settings("tokenizer_config.json")
    tokens = {key: value for key, value in settings.items() if key.endswith("_token") and value}
    names = {key: value["content"] if isinstance(value, dict) else value for key, value in tokens.items()}
    names |= {} if thinking is None else {"enable_thinking": thinking}
    messages = [{"role": "system", "content": _PADDED.format(_SYSTEM)}] * has_system
    messages.append({"role": "user", "content": _PADDED.format(_USER)})
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols", _GenerationTag]
    )
    environment.globals |= {"raise_exception": refuse, "strftime_now": date.today().strftime}
    try:
        return environment.from_string(template).render(messages=messages, add_generation_prompt=True, **names)
    except jinja2.TemplateError as error:
        raise SeqfwError(
            f"The chat template of {checkpoint.name} fails: {error}. Leave representation.system out, or set "
            "representation.chat=false."
        ) from None
