"""What a checkpoint's generation config asks of the search."""

from typing import Any, Literal

from pydantic import PositiveInt

from seqfw import plugin
from seqfw_plugins.pretrained.checkpoint import harmless
from seqfw_plugins.pretrained.checkpoint.config import checked
from seqfw_plugins.pretrained.checkpoint.repository import Repository

_FILE = "generation_config.json"
_NO_LIMIT = 20
"""transformers' old default of `max_length`, which it wrote into configs that chose none."""


class GenerationConfig(plugin.Options):
    """The defaults are transformers'."""

    do_sample: bool = False
    temperature: float = 1.0
    top_k: int = 50
    top_p: float = 1.0
    repetition_penalty: float = 1.0
    max_new_tokens: PositiveInt | None = None
    max_length: PositiveInt = _NO_LIMIT
    num_beams: Literal[1] = 1
    min_length: Literal[0] = 0
    min_new_tokens: Literal[0] = 0
    no_repeat_ngram_size: Literal[0] = 0
    encoder_no_repeat_ngram_size: Literal[0] = 0
    encoder_repetition_penalty: Literal[1] = 1
    typical_p: Literal[1] = 1
    epsilon_cutoff: Literal[0] = 0
    eta_cutoff: Literal[0] = 0
    token_healing: Literal[False] = False
    bad_words_ids: None = None
    suppress_tokens: None = None
    begin_suppress_tokens: None = None
    forced_bos_token_id: None = None
    forced_eos_token_id: None = None
    exponential_decay_length_penalty: None = None


def generation_settings(repository: Repository, has_encoder: bool) -> dict[str, dict[str, Any]]:
    """For each key that changes the text, the settings of a spec that follow it."""
    if repository.has(_FILE):
        given = repository.settings(_FILE)
    else:  # older checkpoints keep them among the model's own
        given = {k: v for k, v in repository.settings("config.json").items() if k in GenerationConfig.model_fields}
    given = {key: value for key, value in given.items() if value not in (None, [])}
    config = checked(GenerationConfig, given, f"The generation config of {repository.name}", harmless.GENERATION)
    settings: dict[str, dict[str, Any]] = {}
    if config.do_sample:
        settings["do_sample"] = {"head.search.temperature": config.temperature, "head.search.top_p": config.top_p}
        settings["do_sample"] |= {"head.search.top_k": config.top_k} if config.top_k else {}
    if config.repetition_penalty != 1:
        settings["repetition_penalty"] = {"head.search.repetition_penalty": config.repetition_penalty}
    if config.max_new_tokens:
        settings["max_new_tokens"] = {"head.max_length": config.max_new_tokens}
    elif has_encoder and config.max_length != _NO_LIMIT:  # it counts the token that starts an answer
        settings["max_length"] = {"head.max_length": config.max_length - 1}
    return settings
