"""What a checkpoint's generation config asks of the search. The defaults are transformers'."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from seqfw import SeqfwError, plugin
from seqfw_plugins.pretrained.checkpoint import harmless
from seqfw_plugins.pretrained.checkpoint.config import checked, way_on
from seqfw_plugins.pretrained.checkpoint.repository import Repository

_FILE = "generation_config.json"
_NO_LIMIT = 20
"""transformers' old default of `max_length`, which it wrote into configs that chose none."""
_STRUCTURAL = ("forced_bos_token_id", "bad_words_ids", "suppress_tokens")
"""These belong to the vocabulary, and the other keys to the task that the checkpoint was trained for."""

_Ids = Annotated[list[NonNegativeInt], BeforeValidator(lambda ids: [ids] if isinstance(ids, int) else ids)]


class ConstraintConfig(plugin.Options):
    """The keys that change the scores of tokens, before a search chooses among them."""

    repetition_penalty: PositiveFloat = 1.0
    no_repeat_ngram_size: NonNegativeInt = 0
    min_length: NonNegativeInt = 0
    min_new_tokens: NonNegativeInt | None = None
    bad_words_ids: list[Annotated[_Ids, Field(min_length=1)]] = []
    suppress_tokens: _Ids = []
    begin_suppress_tokens: _Ids = []
    forced_bos_token_id: Annotated[_Ids, Field(max_length=1)] = []
    forced_eos_token_id: _Ids = []


class GenerationConfig(ConstraintConfig):
    do_sample: bool = False
    temperature: float = 1.0
    top_k: int = 50
    top_p: float = 1.0
    max_new_tokens: PositiveInt | None = None
    max_length: PositiveInt = _NO_LIMIT
    num_beams: PositiveInt = 1
    length_penalty: float = 1.0
    early_stopping: bool | Literal["never"] = False
    renormalize_logits: bool = False
    num_beam_groups: Literal[1] = 1
    encoder_no_repeat_ngram_size: Literal[0] = 0
    encoder_repetition_penalty: Literal[1] = 1
    typical_p: Literal[1] = 1
    epsilon_cutoff: Literal[0] = 0
    eta_cutoff: Literal[0] = 0
    token_healing: Literal[False] = False
    exponential_decay_length_penalty: None = None


def generation_config(repository: Repository, vocabulary: int, fine_tuned: bool = False) -> GenerationConfig:
    """A model that is `fine_tuned` learns another task, and keeps only the tokens that are banned or come first."""
    if repository.has(_FILE):
        given = repository.settings(_FILE)
    else:  # older checkpoints keep them among the model's own
        given = {k: v for k, v in repository.settings("config.json").items() if k in GenerationConfig.model_fields}
    given = {k: v for k, v in given.items() if v not in (None, []) and (k in _STRUCTURAL or not fine_tuned)}
    where = f"The generation config of {repository.name}"
    config = checked(GenerationConfig, given, where, harmless.GENERATION)
    if config.do_sample and config.num_beams > 1:
        raise SeqfwError(f"{where} has do_sample with num_beams, which seqfw does not implement. {way_on('do_sample')}")
    for key, value in config:
        ids = [index for word in value for index in word] if key == "bad_words_ids" else value
        if isinstance(ids, list) and max(ids, default=0) >= vocabulary:
            raise SeqfwError(f"{where} has {key} with the id {max(ids)}, which its vocabulary lacks. {way_on(key)}")
    return config


def generation_settings(
    config: GenerationConfig, has_encoder: bool, has_beams: bool, samples: bool
) -> dict[str, dict[str, Any]]:
    """For each key that is no constraint, the settings of a spec that follow it."""
    settings: dict[str, dict[str, Any]] = {}
    if config.do_sample:
        settings["do_sample"] = {"head.search.temperature": config.temperature, "head.search.top_p": config.top_p}
        settings["do_sample"] |= {"head.search.top_k": config.top_k} if config.top_k else {}
    if config.num_beams > 1:
        settings["num_beams"] = {"head.search.beam_size": config.num_beams}
    if has_beams:
        settings["length_penalty"] = {"head.search.length_penalty": config.length_penalty}
        settings["early_stopping"] = {"head.search.early_stop": config.early_stopping is True}
    if samples and config.repetition_penalty != 1:  # for any other search, it is a constraint
        settings["repetition_penalty"] = {"head.search.repetition_penalty": config.repetition_penalty}
    if config.max_new_tokens:
        settings["max_new_tokens"] = {"head.max_length": config.max_new_tokens}
    elif has_encoder and config.max_length != _NO_LIMIT:  # it counts the token that starts an answer
        settings["max_length"] = {"head.max_length": max(config.max_length - 1, 1)}
    return settings


def with_generation_config(config: GenerationConfig, has_encoder: bool, given: dict[str, Any]) -> dict[str, Any]:
    """A spec's overrides. Those that are `given` win, and the keys that they overrule are recorded as ignored."""
    chosen = given.get("head.search", {})
    search = {"type": chosen} if isinstance(chosen, str) else dict(chosen)
    search |= {name.removeprefix("head.search."): value for name, value in given.items() if "head.search." in name}
    first = {} if "type" in search or config.num_beams == 1 else {"head.search.type": "beam"}
    kind = "beam" if first else search.get("type", "sample").removeprefix("seqfw:")
    taken = given.keys() | {f"head.search.{name}" for name in search}
    followed: dict[str, Any] = {}
    ignored = list(given.get("representation.ignore_keys", []))
    has_beams = kind == "beam" and search.get("beam_size") != 1
    for key, wanted in generation_settings(config, has_encoder, has_beams, kind == "sample").items():
        possible = {"do_sample": kind == "sample", "num_beams": kind == "beam"}.get(key, True)
        followed |= {name: value for name, value in wanted.items() if possible and name not in taken}
        if key in config.model_fields_set and (not possible or wanted.keys() & taken):
            ignored.append(key)
    return first | given | followed | ({"representation.ignore_keys": ignored} if ignored else {})
