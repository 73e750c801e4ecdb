"""Tells a checkpoint's markers, such as <e1>, from its control tokens. `tokenizers` calls both special."""

import json
import re
from typing import TYPE_CHECKING, Any

from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_ROLES = ("bos", "eos", "unk", "sep", "pad", "cls", "mask", "decoder_start")
_USUAL = {"[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]", "<unk>", "<s>", "</s>", "<pad>", "<mask>"}
_USUAL |= {"<|endoftext|>", "<|padding|>"}
"""Settings need not name these, as they are the defaults of transformers' classes."""
_TURN = re.compile(r"<\|.*\|>")
"""A chat template may put such a token together from a role's name, and so never spell it."""


def with_markers(checkpoint: Checkpoint) -> "Tokenizer":
    """Its tokenizer for a user's text, in which only the control tokens are special."""
    from seqfw_plugins.pretrained.checkpoint.vocabulary import extra_tokens, tokenizer_settings  # these need the extra

    tokenizer, repository = checkpoint.tokenizer, checkpoint.repository
    settings = tokenizer_settings(repository, checkpoint.folder)
    if settings.get("split_special_tokens"):
        return tokenizer
    named = [settings.get(f"{role}_token") for role in _ROLES]
    control = {token["content"] if isinstance(token, dict) else token for token in named}
    control |= _USUAL - {token.content for token in extra_tokens(settings)}
    control_ids = _control_ids(checkpoint)
    chat = str(settings.get("chat_template") or "")
    if repository.has("chat_template.jinja"):
        chat += repository.path("chat_template.jinja").read_text("utf-8")

    def is_control(index: int, text: str) -> bool:
        return index in control_ids or text in control or text in chat or bool(chat and _TURN.fullmatch(text))

    added = tokenizer.get_added_tokens_decoder()
    markers = {index for index, token in added.items() if token.special and not is_control(index, token.content)}
    if not markers:
        return tokenizer
    layout = json.loads(tokenizer.to_str())
    for token in layout["added_tokens"]:
        token["special"] &= token["id"] not in markers
    marking: Tokenizer = tokenizer.from_str(json.dumps(layout))
    return marking


def _control_ids(checkpoint: Checkpoint) -> set[int]:
    """Those that frame a text or a pair, and those to which a config gives a role."""
    tokenizer = checkpoint.tokenizer
    ids = {*tokenizer.encode("").ids, *tokenizer.encode("", "").ids}
    for config in (checkpoint.config, checkpoint.repository.settings("generation_config.json")):
        for role in _ROLES:
            given: Any = config.get(f"{role}_token_id")
            ids.update(given if isinstance(given, list) else [given])
    return ids
