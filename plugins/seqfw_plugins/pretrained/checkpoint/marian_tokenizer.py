"""Marian's tokenizer: a sentencepiece model for each side, whose pieces get their ids from a vocab.json."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from sentencepiece import sentencepiece_model_pb2
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from seqfw_plugins.pretrained.checkpoint.repository import Repository
from seqfw_plugins.pretrained.tokenizer.added import read_added
from seqfw_plugins.pretrained.tokenizer.reading import pipeline
from seqfw_plugins.pretrained.tokenizer.sentencepiece import read_sentencepiece
from seqfw_plugins.pretrained.tokenizer.stream import Stored
from seqfw_plugins.pretrained.tokenizer.template import Template

_SPECIAL = {"unk": "<unk>", "eos": "</s>", "pad": "<pad>"}
_NEVER = -1e4
"""The score of a piece that only the other side's model has."""


def unigram_tokenizer(model: Any, pieces: list[tuple[str, float]], unknown: int, end: str | None = None) -> Tokenizer:
    """What transformers makes of a sentencepiece `model`. It puts `end` after each text."""
    tokenizer = Tokenizer(models.Unigram(pieces, unknown))
    if characters := model.normalizer_spec.precompiled_charsmap:
        tokenizer.normalizer = normalizers.Precompiled(characters)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    tokenizer.decoder = decoders.Metaspace()
    if end:
        special = [(end, tokenizer.token_to_id(end))]
        tokenizer.post_processor = processors.TemplateProcessing(["$A", end], special_tokens=special)
    return tokenizer


@dataclass(frozen=True)
class MarianSide:
    repository: Repository
    settings: dict[str, Any]
    """Of tokenizer_config.json."""
    name: Literal["source", "target"]

    @cached_property
    def model(self) -> Any:
        file, proto = f"{self.name}.spm", sentencepiece_model_pb2.ModelProto  # type: ignore[attr-defined]
        try:
            model = proto.FromString(self.repository.path(file).read_bytes())
        except DecodeError as error:
            raise self.repository.damaged(file, error) from None
        if not model.pieces:
            raise self.repository.damaged(file, "it has no pieces")
        return model

    @cached_property
    def special(self) -> dict[str, str]:
        named = {role: self.settings.get(f"{role}_token") or text for role, text in _SPECIAL.items()}
        return {role: token["content"] if isinstance(token, dict) else token for role, token in named.items()}

    @cached_property
    def ids(self) -> dict[str, int]:
        file = "target_vocab.json" if self.name == "target" and self.settings.get("separate_vocabs") else "vocab.json"
        ids = self.repository.json(file)
        if not isinstance(ids, dict) or not {self.special["unk"], self.special["eos"]} <= ids.keys():
            raise self.repository.damaged(file, "it lacks the unknown token or the end token")
        return ids

    def tokenizer(self) -> Tokenizer:
        """It has the ids, and spells them. It cuts only ordinary text as sentencepiece does: `pipeline` is exact."""
        scores, texts = {piece.piece: piece.score for piece in self.model.pieces}, {i: t for t, i in self.ids.items()}
        listed = [texts.get(index, "") for index in range(max(texts) + 1)]
        pieces = [(text, scores.get(text, _NEVER)) for text in listed]
        tokenizer = unigram_tokenizer(self.model, pieces, self.ids[self.special["unk"]], self.special["eos"])
        controls = [piece.piece for piece in self.model.pieces if piece.type == piece.CONTROL]
        tokenizer.add_special_tokens([text for text in (*self.special.values(), *controls) if text in self.ids])
        return tokenizer

    def pipeline(self, tokenizer: Tokenizer) -> Stored:
        """`tokenizer` has the tokens that were added to this side's."""
        added = [token for token in json.loads(tokenizer.to_str())["added_tokens"] if not token["special"]]
        ordinary = {text: index for text, index in self.ids.items() if text not in self.special.values()}
        steps, model = read_sentencepiece(self.model, ordinary, self.ids[self.special["unk"]])
        template = Template(after=(self.ids[self.special["eos"]],))
        return pipeline([*read_added(added, str, widen=True), *steps], model, template)
