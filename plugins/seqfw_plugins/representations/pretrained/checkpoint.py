"""Reads a Hugging Face checkpoint, when a run is built. Nothing else needs transformers."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from seqfw import SeqfwError
from seqfw.interfaces import TrainedOutput

_TASKS = {"SequenceClassification": "classify", "TokenClassification": "tag", "QuestionAnswering": "qa"}
_SUPPORTED = "seqfw supports BERT and DistilBERT models, MiniLM among them, with a WordPiece tokenizer."

# For each architecture, its names of: a layer, and the query, key, value, output, norm, up, down and norm in it.
_NAMES = {
    "bert": (
        "encoder.layer",
        *(f"attention.{name}" for name in ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm")),
        *("intermediate.dense", "output.dense", "output.LayerNorm"),
    ),
    "distilbert": (
        "transformer.layer",
        *(f"attention.{name}_lin" for name in ("q", "k", "v", "out")),
        *("sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"),
    ),
}
_OURS = ("query", "key", "value", "output", "attention_norm", "up", "down", "output_norm")


@dataclass(frozen=True)
class Checkpoint:
    shape: dict[str, Any]
    """The arguments of `Bert`."""
    weights: dict[str, Tensor]
    task: str | None
    """The head that it was trained for."""
    output: TrainedOutput | None


def read_checkpoint(name: str, per_text: bool) -> Checkpoint:
    with _loading(name) as transformers:
        config = _config(transformers, name)
        suffix = (config.architectures or [""])[0].rpartition("For")[2]
        task = _TASKS.get(suffix)
        loader = getattr(transformers, f"AutoModelFor{suffix}" if task else "AutoModel")
        model, report = loader.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
        model.float()
    # transformers fills what is missing with random numbers. Only a classifier of texts uses the pooler.
    if missing := sorted(key for key in report["missing_keys"] if task == "classify" or "pooler" not in key):
        raise SeqfwError(
            f"{name} lacks {len(missing)} of its weights, such as {missing[0]}. Is it damaged, or of another model?"
        )
    distilled = config.model_type == "distilbert"
    base, (layers, *names) = model.base_model, _NAMES[config.model_type]
    modules = {"words": base.embeddings.word_embeddings, "positions": base.embeddings.position_embeddings}
    modules["norm"] = base.embeddings.LayerNorm
    for depth in range(config.num_hidden_layers):
        for ours, theirs in zip(_OURS, names, strict=True):
            modules[f"layers.{depth}.{ours}"] = base.get_submodule(f"{layers}.{depth}.{theirs}")
    if not distilled:
        modules["segments"] = base.embeddings.token_type_embeddings
    if pooled := task == "classify" and per_text:
        modules["pooler"] = model.pre_classifier if distilled else base.pooler.dense
    shape = {
        "words": config.vocab_size,
        "positions": config.max_position_embeddings,
        "segments": 0 if distilled else config.type_vocab_size,
        "dim": config.hidden_size,
        "heads": config.num_attention_heads,
        "layers": config.num_hidden_layers,
        "feed_forward": config.hidden_dim if distilled else config.intermediate_size,
        "epsilon": base.embeddings.LayerNorm.eps,
        "pooler": ("relu" if distilled else "tanh") if pooled else None,
    }
    output = None
    if task:
        last = model.qa_outputs if task == "qa" else model.classifier
        output = TrainedOutput([config.id2label[i] for i in range(len(last.bias))], last.weight.data, last.bias.data)
    weights = {f"{ours}.{key}": value for ours, module in modules.items() for key, value in module.state_dict().items()}
    return Checkpoint(shape, weights, _text_task(config) if task == "classify" else task, output)


def _text_task(config: Any) -> str | None:
    """One class of transformers serves three tasks, and its config tells them apart."""
    if config.problem_type == "multi_label_classification":
        return "multilabel"
    if config.num_labels == 1:
        return "regress"
    return None if config.problem_type == "regression" else "classify"


def read_tokenizer(name: str) -> Any:
    """The checkpoint's `tokenizers.Tokenizer`."""
    with _loading(name) as transformers:
        _config(transformers, name)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    backend = getattr(tokenizer, "backend_tokenizer", None)
    layout = json.loads(backend.to_str()) if backend else {}
    kinds = [(layout.get(step) or {}).get("type") for step in ("normalizer", "pre_tokenizer", "model")]
    special = {role: getattr(tokenizer, f"{role}_token_id") for role in ("cls", "sep", "unk")}
    if kinds != ["BertNormalizer", "BertPreTokenizer", "WordPiece"] or None in special.values():
        raise SeqfwError(f"{name} has a {kinds[2] or type(tokenizer).__name__} tokenizer. {_SUPPORTED}")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise SeqfwError(f"{name} has no vocabulary. It needs tokenizer.json or vocab.txt.")
    return backend


def _config(transformers: Any, name: str) -> Any:
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    if config.model_type not in _NAMES:
        raise SeqfwError(f"{name} is a {config.model_type} model. {_SUPPORTED}")
    usual = {"hidden_act": "gelu", "activation": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
    for key, value in usual.items():
        if getattr(config, key, value) != value:
            raise SeqfwError(f"{name} has {key}={getattr(config, key)}, and seqfw supports only {value}.")
    return config


@contextmanager
def _loading(name: str) -> Iterator[Any]:
    try:
        import transformers
    except ImportError:
        raise SeqfwError(
            "The representation 'pretrained' needs the extra of that name. "
            "In seqfw's checkout, run: pip install '.[pretrained]'"
        ) from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except (OSError, ValueError) as error:
        raise SeqfwError(
            f"{name} cannot be loaded: {str(error).splitlines()[0]} Give a Hugging Face name or a folder, with "
            "weights in safetensors."
        ) from None
