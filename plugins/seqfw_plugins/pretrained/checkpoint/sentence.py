"""What sentence-transformers adds to an encoder: pooling, dense and normalising modules, a length limit and prompts."""

from typing import Any, Literal

from pydantic import PositiveInt

from seqfw import SeqfwError, plugin
from seqfw_plugins.pretrained.checkpoint import harmless
from seqfw_plugins.pretrained.checkpoint.config import checked, way_on
from seqfw_plugins.pretrained.checkpoint.repository import Repository

Mode = Literal["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]

_OLD_MODES = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_LIBRARY_FILE = "config_sentence_transformers.json"
_FAMILIES = ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
_CONFIG_FILES = [f"sentence_{family}_config.json" for family in _FAMILIES]
_ENCODER_KEYS = ("do_lower_case", "unpad_inputs")
"""The tokenizer follows the first, and the second is about speed."""


class _Encoder(plugin.Options):
    max_seq_length: PositiveInt | None = None
    transformer_task: Literal["feature-extraction"] = "feature-extraction"
    query_length: None = None
    document_length: None = None
    modality_config: dict[Literal["text"], dict[str, Literal["forward", "last_hidden_state"]]] = {}
    module_output_name: Literal["token_embeddings"] = "token_embeddings"


class _Scorer(plugin.Options):
    """The module Transformer of a cross-encoder."""

    max_seq_length: PositiveInt | None = None
    transformer_task: Literal["sequence-classification"] = "sequence-classification"
    modality_config: dict[Literal["text"], dict[str, Literal["forward", "logits"]]] = {}
    module_output_name: Literal["scores"] = "scores"


class CrossEncoderConfig(plugin.Options):
    model_type: Literal["CrossEncoder"] = "CrossEncoder"
    activation_fn: Literal["Identity", "Sigmoid"] | None = None
    prompts: dict[str, str | None] = {}
    default_prompt_name: str | None = None
    max_seq_length: PositiveInt | None = None


class _Library(plugin.Options):
    model_type: Literal["SentenceTransformer"] = "SentenceTransformer"
    prompts: dict[str, str | None] = {}
    default_prompt_name: str | None = None
    truncate_dim: PositiveInt | None = None


class _Pooling(plugin.Options):
    pooling_mode: list[Mode]
    include_prompt: bool = True


class Step(plugin.Options):
    """A module after the pooling. Normalize has no options."""

    type: Literal["Dense", "Normalize"]
    folder: str
    out_features: int = 0
    bias: bool = True
    activation_function: Literal["Identity", "Tanh", "ReLU", "GELU", "SiLU", "Sigmoid"] = "Tanh"
    use_residual: Literal[False] = False
    module_input_name: Literal["sentence_embedding"] = "sentence_embedding"
    module_output_name: Literal["sentence_embedding"] | None = None


class SentenceConfig(_Encoder, _Library, _Pooling):
    steps: list[Step]


def listed_modules(repository: Repository) -> list[tuple[str, str]]:
    """The class and the folder of each module in modules.json. Another library's class keeps its whole name."""
    entries = repository.json("modules.json") if repository.has("modules.json") else []
    try:
        return [(_class_name(entry["type"]), f"{entry['path']}/".lstrip("/")) for entry in entries]
    except (KeyError, TypeError, AttributeError) as error:
        raise repository.damaged("modules.json", repr(error)) from None


def _class_name(path: str, library: str = "sentence_transformers.") -> str:
    return path.rpartition(".")[2] if path.startswith(library) else path


def encoder_settings(repository: Repository, folder: str) -> dict[str, Any]:
    """Of the module Transformer."""
    return next((repository.settings(folder + file) for file in _CONFIG_FILES if repository.has(folder + file)), {})


def read_sentence_config(repository: Repository) -> SentenceConfig:
    modules = [(kind, folder) for kind, folder in listed_modules(repository) if kind != "Dropout"]
    kinds = [kind for kind, _ in modules]
    if kinds[:2] != ["Transformer", "Pooling"] or not {"Dense", "Normalize"}.issuperset(kinds[2:]):
        raise SeqfwError(
            f"{repository.name} has the modules {', '.join(kinds)}. seqfw implements a Transformer and its Pooling, "
            "followed by Dense and Normalize. Choose another checkpoint."
        )
    (_, encoder), (_, pooling), *later = modules
    name, pooled = repository.name, _with_modes(repository.settings(f"{pooling}config.json"))
    parts = [
        checked(_Encoder, encoder_settings(repository, encoder), name, _ENCODER_KEYS),
        checked(_Library, repository.settings(_LIBRARY_FILE), name, harmless.SENTENCE_LIBRARY),
        checked(_Pooling, pooled, f"The pooling of {name}", [*_OLD_MODES, "*embedding_dimension"]),
    ]
    steps = [_step(repository, kind, folder) for kind, folder in later]
    return SentenceConfig(**{key: value for part in parts for key, value in part}, steps=steps)


def read_cross_encoder_config(repository: Repository, folder: str, config: dict[str, Any]) -> CrossEncoderConfig | None:
    """None for a classifier that sentence-transformers did not save. `config` is the model's."""
    name, library = repository.name, repository.settings(_LIBRARY_FILE)
    # Each later version of the library moved the activation, and still reads the earlier places.
    oldest = {"activation_fn": path} if (path := config.get("sbert_ce_default_activation_function")) else {}
    given = oldest | (config.get("sentence_transformers") or {})
    if library.get("model_type") == "CrossEncoder":
        given |= {key: value for key, value in library.items() if value is not None}
        scorer = checked(_Scorer, encoder_settings(repository, folder), name, _ENCODER_KEYS)
        given["max_seq_length"] = scorer.max_seq_length
    if not given:
        return None
    if path := given.get("activation_fn"):
        given["activation_fn"] = _class_name(path, "torch.")
    found = checked(CrossEncoderConfig, given, name, [*harmless.SENTENCE_LIBRARY, "version"])
    if found.prompts.get(found.default_prompt_name or ""):
        raise SeqfwError(
            f"{name} has default_prompt_name={found.default_prompt_name!r}, and seqfw implements no prompts for a "
            f"cross-encoder. {way_on('default_prompt_name')}"
        )
    return found


def _with_modes(config: dict[str, Any]) -> dict[str, Any]:
    modes = config.get("pooling_mode") or [mode for key, mode in _OLD_MODES.items() if config.get(key)] or "mean"
    return config | {"pooling_mode": [modes] if isinstance(modes, str) else modes}


def _step(repository: Repository, kind: str, folder: str) -> Step:
    config = repository.settings(f"{folder}config.json") | {"type": kind, "folder": folder}
    if "activation_function" in config:
        config["activation_function"] = _class_name(config["activation_function"], "torch.")
    return checked(Step, config, f"The module {folder.rstrip('/')} of {repository.name}", ["in_features"])
