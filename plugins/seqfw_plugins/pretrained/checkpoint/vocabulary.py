"""Loads a checkpoint's tokenizer as a `tokenizers.Tokenizer`: from tokenizer.json, or from older vocabulary files."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from sentencepiece import sentencepiece_model_pb2
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from seqfw import SeqfwError
from seqfw_plugins.pretrained.checkpoint.marian_tokenizer import MarianSide, unigram_tokenizer
from seqfw_plugins.pretrained.checkpoint.repository import Repository
from seqfw_plugins.pretrained.tokenizer.splitting_gpt4 import QWEN

_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")
_BERT_TOKENS = {"unk": "[UNK]", "cls": "[CLS]", "sep": "[SEP]", "pad": "[PAD]", "mask": "[MASK]"}
_ROBERTA_TOKENS = {"unk": "<unk>", "cls": "<s>", "sep": "</s>", "pad": "<pad>", "mask": "<mask>"}
_BERT_SETTINGS = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}


@dataclass(frozen=True)
class _Files:
    repository: Repository
    folder: str
    settings: dict[str, Any]
    """Of tokenizer_config.json and special_tokens_map.json."""

    def path(self, file: str) -> str:
        if not self.repository.has(self.folder + file):
            raise SeqfwError(f"{self.repository.name} has no vocabulary. It needs tokenizer.json or {file}.")
        return str(self.repository.path(self.folder + file))

    def special_tokens(self, defaults: dict[str, str]) -> dict[str, AddedToken]:
        return {role: _added(self.settings.get(f"{role}_token") or text, True) for role, text in defaults.items()}


def tokenizer_settings(repository: Repository, folder: str) -> dict[str, Any]:
    older = repository.settings(f"{folder}special_tokens_map.json")
    newer = repository.settings(f"{folder}tokenizer_config.json")
    return older | {key: value for key, value in newer.items() if value or not older.get(key)}


def extra_tokens(settings: dict[str, Any]) -> list[AddedToken]:
    """The special tokens that have none of the usual roles. Versions of transformers list them under different keys."""
    keys = ("additional_special_tokens", "extra_special_tokens", "model_specific_special_tokens")
    groups = [settings.get(key) or [] for key in keys]
    return [_added(entry, True) for group in groups for entry in (group.values() if isinstance(group, dict) else group)]


def _named(settings: dict[str, Any], config: dict[str, Any]) -> str:
    return str(settings.get("tokenizer_class") or config.get("tokenizer_class") or config["model_type"])


def _family(settings: dict[str, Any], config: dict[str, Any]) -> str:
    return _named(settings, config).removesuffix("Fast").removesuffix("Tokenizer").lower().replace("-", "")


def marian_side(repository: Repository, config: dict[str, Any], side: Literal["source", "target"]) -> MarianSide | None:
    settings = tokenizer_settings(repository, "")
    return MarianSide(repository, settings, side) if _family(settings, config) == "marian" else None


def load_tokenizer(repository: Repository, folder: str, config: dict[str, Any]) -> Tokenizer:
    """`config` is the model's."""
    settings = tokenizer_settings(repository, folder)
    if settings.get("auto_map"):
        raise SeqfwError(f"{repository.name} has a tokenizer that needs remote code, which seqfw never runs.")
    family = _family(settings, config)
    files = _Files(repository, folder, settings)
    whole = repository.has(f"{folder}tokenizer.json") and family != "marian"
    if not whole and family not in _FROM_VOCABULARY:
        raise SeqfwError(
            f"{repository.name} has no tokenizer.json, and seqfw cannot make its tokenizer "
            f"({_named(settings, config)}) from other files. Choose a checkpoint that has that file."
        )
    try:
        tokenizer = Tokenizer.from_file(files.path("tokenizer.json")) if whole else _FROM_VOCABULARY[family](files)
    except SeqfwError:
        raise
    except Exception as error:  # tokenizers raises nothing narrower
        raise repository.damaged(f"{folder}tokenizer.json" if whole else "The vocabulary", error) from None
    if family in _FROM_VOCABULARY:
        _apply_settings(tokenizer, settings)
    _add_tokens(tokenizer, files, config.get("vocab_size", 0))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def lower_first(tokenizer: Tokenizer) -> None:
    """sentence-transformers' `do_lower_case`."""
    if tokenizer.normalizer is None:
        tokenizer.normalizer = normalizers.Lowercase()
    elif not getattr(tokenizer.normalizer, "lowercase", False):
        tokenizer.normalizer = normalizers.Sequence([normalizers.Lowercase(), tokenizer.normalizer])


def _apply_settings(tokenizer: Tokenizer, settings: dict[str, Any]) -> None:
    """Where tokenizer_config.json contradicts tokenizer.json, transformers follows the former."""
    if isinstance(tokenizer.normalizer, normalizers.BertNormalizer):
        for key in _BERT_SETTINGS.keys() & settings.keys():
            setattr(tokenizer.normalizer, _BERT_SETTINGS[key], settings[key])
    if isinstance(tokenizer.pre_tokenizer, pre_tokenizers.ByteLevel) and "add_prefix_space" in settings:
        tokenizer.pre_tokenizer.add_prefix_space = bool(settings["add_prefix_space"])


def _add_tokens(tokenizer: Tokenizer, files: _Files, vectors: int) -> None:
    """Those that are listed beside the vocabulary. Each must get the id that it was trained with.

    One that is listed with no id keeps the vocabulary's, as [unused1] does, or takes the next of the model's `vectors`.
    """
    listed = {index: text for text, index in files.repository.settings(f"{files.folder}added_tokens.json").items()}
    listed |= {int(index): token for index, token in files.settings.get("added_tokens_decoder", {}).items()}
    extra = extra_tokens(files.settings)
    special = [token.content for token in extra]
    known = tokenizer.get_added_tokens_decoder()
    for index, entry in sorted(listed.items()):
        token = _added(entry, entry in special)
        if isinstance(entry, dict) or index not in known:
            tokenizer.add_tokens([token])
        if tokenizer.token_to_id(token.content) != index:
            raise SeqfwError(
                f"{files.repository.name} lists the token {token.content!r} under the id {index}, which its "
                "vocabulary does not allow. Save its tokenizer again, so that it has a tokenizer.json that agrees."
            )
    added = {token.content for token in tokenizer.get_added_tokens_decoder().values()}
    for token in extra:
        has_vector = tokenizer.token_to_id(token.content) is not None or tokenizer.get_vocab_size() < vectors
        if has_vector and token.content not in added:
            tokenizer.add_tokens([token])


def _added(entry: str | dict[str, Any], special: bool) -> AddedToken:
    given = {"content": entry} if isinstance(entry, str) else entry
    flags = {"special": special, "normalized": not special} | {flag: given[flag] for flag in _FLAGS if flag in given}
    return AddedToken(given["content"], **flags)


def _with_template(tokenizer: Tokenizer, special: dict[str, AddedToken], pair: str) -> Tokenizer:
    tokenizer.add_special_tokens(list(special.values()))
    texts = {role: special[role].content for role in ("cls", "sep")}
    tokenizer.post_processor = processors.TemplateProcessing(
        single="{cls} $A {sep}".format(**texts),
        pair=pair.format(**texts),
        special_tokens=[(text, tokenizer.token_to_id(text)) for text in texts.values()],
    )
    return tokenizer


def _wordpiece(files: _Files, unknown: str) -> Tokenizer:
    tokenizer = Tokenizer(models.WordPiece.from_file(files.path("vocab.txt"), unk_token=unknown))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer


def _bert(files: _Files) -> Tokenizer:
    special = files.special_tokens(_BERT_TOKENS)
    return _with_template(_wordpiece(files, special["unk"].content), special, "{cls} $A {sep} $B:1 {sep}:1")


def _mpnet(files: _Files) -> Tokenizer:
    special = files.special_tokens(_ROBERTA_TOKENS | {"unk": "[UNK]"})
    return _with_template(_wordpiece(files, special["unk"].content), special, "{cls} $A {sep} {sep} $B {sep}")


def _byte_level(files: _Files) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE.from_file(files.path("vocab.json"), files.path("merges.txt")))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def _gpt2(files: _Files) -> Tokenizer:
    tokenizer = _byte_level(files)
    special = files.special_tokens(dict.fromkeys(("bos", "eos", "unk", "pad"), "<|endoftext|>"))
    _add_tokens(tokenizer, files, 0)  # its author may have added the first and the last token
    tokenizer.add_special_tokens([token for token in special.values() if token.content in tokenizer.get_vocab()])
    before, after = ([special[end].content] if files.settings.get(f"add_{end}_token") else [] for end in ("bos", "eos"))
    tokenizer.post_processor = processors.TemplateProcessing(
        single=[*before, "$A", *after], special_tokens=[(text, tokenizer.token_to_id(text)) for text in before + after]
    )
    return tokenizer


def _qwen2(files: _Files) -> Tokenizer:
    tokenizer = _gpt2(files)
    tokenizer.normalizer = normalizers.NFC()
    to_bytes = pre_tokenizers.ByteLevel(bool(files.settings.get("add_prefix_space")), use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(QWEN), "isolated"), to_bytes])
    return tokenizer


def _roberta(files: _Files) -> Tokenizer:
    tokenizer = _byte_level(files)
    special = files.special_tokens(_ROBERTA_TOKENS)
    tokenizer.add_special_tokens(list(special.values()))
    ids = tokenizer.get_vocab()
    closing, opening = ((token.content, ids[token.content]) for token in (special["sep"], special["cls"]))
    prefixed = bool(files.settings.get("add_prefix_space"))
    tokenizer.post_processor = processors.RobertaProcessing(closing, opening, add_prefix_space=prefixed)
    return tokenizer


def _sentencepiece(files: _Files, file: str) -> Any:
    return sentencepiece_model_pb2.ModelProto.FromString(Path(files.path(file)).read_bytes())  # type: ignore[attr-defined]


def _xlm_roberta(files: _Files) -> Tokenizer:
    model = _sentencepiece(files, "sentencepiece.bpe.model")
    # fairseq puts four tokens of its own in place of sentencepiece's three, and the mask last.
    pieces = [(text, 0.0) for text in ("<s>", "<pad>", "</s>", "<unk>")]
    pieces += [(piece.piece, piece.score) for piece in model.pieces[3:]]
    tokenizer = unigram_tokenizer(model, [*pieces, ("<mask>", 0.0)], unknown=3)
    return _with_template(tokenizer, files.special_tokens(_ROBERTA_TOKENS), "{cls} $A {sep} {sep} $B {sep}")


def _t5(files: _Files) -> Tokenizer:
    model = _sentencepiece(files, "spiece.model")
    markers = [f"<extra_id_{number}>" for number in reversed(range(files.settings.get("extra_ids", 100)))]
    pieces = [(piece.piece, piece.score) for piece in model.pieces] + [(text, 0.0) for text in markers]
    tokenizer = unigram_tokenizer(model, pieces, unknown=2, end="</s>")
    tokenizer.add_special_tokens(["<pad>", "</s>", "<unk>", *markers])
    return tokenizer


_FROM_VOCABULARY: dict[str, Callable[[_Files], Tokenizer]] = {
    "bert": _bert,
    "distilbert": _bert,
    "electra": _bert,
    "gpt2": _gpt2,
    "bart": _roberta,
    "marian": lambda files: MarianSide(files.repository, files.settings, "source").tokenizer(),
    "mpnet": _mpnet,
    "qwen2": _qwen2,
    "roberta": _roberta,
    "t5": _t5,
    "xlmroberta": _xlm_roberta,
}
