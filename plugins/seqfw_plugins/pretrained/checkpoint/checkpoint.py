"""A checkpoint: its family, what it was trained for, and its weights. It is read only while a run is built."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, get_args

import torch
from torch import Tensor, nn

from seqfw import SeqfwError, plugin
from seqfw.interfaces import Architecture, CheckpointHead, GeneratorArchitecture, TrainedOutput
from seqfw_plugins.pretrained.checkpoint import harmless
from seqfw_plugins.pretrained.checkpoint.config import checked, way_on
from seqfw_plugins.pretrained.checkpoint.generation import GenerationConfig
from seqfw_plugins.pretrained.checkpoint.repository import Repository, open_repository
from seqfw_plugins.pretrained.checkpoint.sentence import (
    CrossEncoderConfig,
    SentenceConfig,
    encoder_settings,
    listed_modules,
    read_cross_encoder_config,
    read_sentence_config,
)
from seqfw_plugins.pretrained.checkpoint.weights import checkpoint_name, fill, read_weights, without_prefix

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_GENERATING = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration", "MarianMTModel", "BartModel")
"""How the names of transformers' classes end, for a model that generates."""
_STATES = "-states"
"""Ends the name of the architecture for those of a generating family's checkpoints that have another head."""


class CheckpointOptions(plugin.Options):
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A Hugging Face name, or a folder. The run keeps a copy, and works offline."""
    revision: str | None = None
    """A branch, a tag or a commit on the hub. By default, the newest."""
    ignore_keys: list[str] = []
    """Keys of the checkpoint's configs to do without. Otherwise each is followed, harmless or refused."""


class _AnyFamily(plugin.Options):
    """What changes the computation in every family."""

    model_type: str
    quantization_config: None = None
    pruned_heads: None = None
    auto_map: None = None
    add_cross_attention: Literal[False] = False
    tie_encoder_decoder: Literal[False] = False
    architectures: list[str] | None = None


class _EncoderTokenizer(plugin.Options):
    truncation_side: Literal["right"] = "right"


class _GeneratorTokenizer(plugin.Options):
    truncation_side: Literal["right", "left"] = "right"
    """transformers cuts no prompt unless it is told to."""


class Checkpoint:
    def __init__(self, repository: Repository, registry: plugin.Registry) -> None:
        self.repository, self.name = repository, repository.name
        modules = listed_modules(repository)
        self.has_pooling = any(kind != "Transformer" for kind, _ in modules)
        """Whether sentence-transformers' modules make a text's vector."""
        self.folder = modules[0][1] if modules and modules[0][0] == "Transformer" else ""
        """Of the encoder's files."""
        repository.path(f"{self.folder}config.json")
        self.config = repository.settings(f"{self.folder}config.json")
        if self.config.get("auto_map"):
            raise SeqfwError(
                f"{self.name} needs remote code (its config has auto_map), which seqfw never runs. "
                "Choose a checkpoint that transformers loads without trust_remote_code."
            )
        if repository.has(f"{self.folder}adapter_config.json"):
            raise SeqfwError(
                f"{self.name} has an adapter (adapter_config.json), which seqfw does not implement. "
                "Merge it into the weights with peft's merge_and_unload, and save the result."
            )
        where = f"The config of {self.name}"
        general = checked(_AnyFamily, {key: value for key, value in self.config.items() if value}, where, ["*"])
        self.family = general.model_type
        families = [entry.name for entry in registry.entries("architecture")]
        if self.family not in families:
            listed = [family for family in families if not family.endswith(_STATES)]
            raise SeqfwError(
                f"{self.name} is a {self.family} model, and seqfw supports {', '.join(listed)}. "
                "Choose one of those, or install a plugin that adds the architecture."
            )
        self.classes = general.architectures or []
        if self.head and self.family + _STATES in families:
            self.family += _STATES
        self.entry = registry.find("architecture", self.family)
        self.architecture: Any = self.entry.load()
        self.can_generate = issubclass(self.architecture, GeneratorArchitecture)
        """Its family can. A decoder that has sentence-transformers' modules embeds texts instead."""
        self.generates = self.can_generate and not (self.has_pooling and not self.architecture.has_encoder)
        if self.generates and (self.has_pooling or not all(name.endswith(_GENERATING) for name in self.classes)):
            raise SeqfwError(
                f"{self.name} is a {self.family} model that was not made to generate text ({', '.join(self.classes)}). "
                "Of this family, seqfw takes only those that were."
            )
        elsewhere = [*_AnyFamily.model_fields, *GenerationConfig.model_fields, *harmless.GENERATION]
        self.options = checked(self.architecture.Options, self.config, where, harmless.CONFIG + elsewhere)

    @classmethod
    def of(cls, part: plugin.Part | None) -> "Checkpoint":
        """The one that a part's `CheckpointOptions` name."""
        assert part and isinstance(part.options, CheckpointOptions)
        return cls(open_repository(part.options.model, part.options.revision, part.options.ignore_keys), part.registry)

    @property
    def head(self) -> CheckpointHead | None:
        """A sentence encoder's config may still name the classifier that it was made from."""
        if self.has_pooling:
            return None
        heads: tuple[CheckpointHead, ...] = get_args(CheckpointHead)
        return next((head for head in heads for name in self.classes if name.endswith(f"For{head}")), None)

    @property
    def task(self) -> str | None:
        """The name of seqfw's head for what it was trained for."""
        if self.generates:
            return "translate" if self.architecture.has_encoder else "lm"
        if self.head != "SequenceClassification":
            return {"TokenClassification": "tag", "QuestionAnswering": "qa", None: None}[self.head]
        if self.config.get("problem_type") == "multi_label_classification" or (self.sigmoid and len(self.labels) > 1):
            return "multilabel"
        return "regress" if len(self.labels) == 1 or self.config.get("problem_type") == "regression" else "classify"

    @cached_property
    def cross_encoder(self) -> CrossEncoderConfig | None:
        if self.head != "SequenceClassification":
            return None
        return read_cross_encoder_config(self.repository, self.folder, self.config)

    @property
    def sigmoid(self) -> bool:
        """Whether sentence-transformers passes its outputs through one. For one output, that is its default."""
        if not self.cross_encoder:
            return False
        activation = self.cross_encoder.activation_fn
        return activation == "Sigmoid" if activation else len(self.labels) == 1

    @property
    def labels(self) -> list[str]:
        named = {int(index): label for index, label in (self.config.get("id2label") or {}).items()}
        count = len(named) or self.config.get("num_labels", 2)
        return [str(named.get(index, f"LABEL_{index}")) for index in range(count)]

    @cached_property
    def outline(self) -> Architecture | GeneratorArchitecture:
        """The encoder's sizes, with no memory for its weights."""
        variant = self.ties_by_config if self.can_generate else self.head
        with torch.device("meta"):
            outline: Architecture | GeneratorArchitecture = self.architecture(self.options, variant)
        return outline

    @property
    def ties_by_config(self) -> bool:
        return bool(getattr(self.options, "tie_word_embeddings", False))

    def is_tied(self) -> bool:
        """Whether a generator's table of words scores the tokens too. Where the weights say so, they decide."""
        weights = self._weights()
        words, scorer = (weights.get(f"{self.architecture.names[name]}.weight") for name in ("words", "scorer"))
        return self.ties_by_config if words is None or scorer is None else torch.equal(words, scorer)

    @cached_property
    def max_length(self) -> int:
        """The most ids that it was made to read."""
        stated = self._tokenizer_config.get("model_max_length") or self._tokenizer_config.get("max_len")
        if self.cross_encoder:
            stated = self.cross_encoder.max_seq_length or stated
        return int(min(stated or self.outline.max_length, self.outline.max_length))

    @cached_property
    def _tokenizer_config(self) -> dict[str, Any]:
        return self.repository.settings(f"{self.folder}tokenizer_config.json")

    @cached_property
    def sentence_config(self) -> SentenceConfig:
        return read_sentence_config(self.repository)

    @property
    def lower_case(self) -> bool:
        """Whether sentence-transformers puts texts in lower case, whatever the tokenizer does."""
        return bool(encoder_settings(self.repository, self.folder).get("do_lower_case"))

    @cached_property
    def tokenizer(self) -> "Tokenizer":
        from seqfw_plugins.pretrained.checkpoint.vocabulary import load_tokenizer, lower_first  # these need the extra

        tokenizer = load_tokenizer(self.repository, self.folder, self.config)
        options = _GeneratorTokenizer if self.generates else _EncoderTokenizer
        checked(options, self._tokenizer_config, f"The tokenizer config of {self.name}", harmless.TOKENIZER)
        if self.lower_case:
            lower_first(tokenizer)
        source_words = getattr(self.outline, "source_words", None)
        vectors = source_words.num_embeddings if source_words else self.outline.vocabulary
        # No text spells the mask, and bart-large-cnn has no vector for it.
        ids = [index for text, index in tokenizer.get_vocab().items() if text != "<mask>" or not self.generates]
        if (largest := max(ids, default=0)) >= vectors:
            raise SeqfwError(
                f"The tokenizer of {self.name} has ids up to {largest:,}, and its model has vectors for only "
                f"{vectors:,}. Give it the tokenizer that it was trained with."
            )
        return tokenizer

    def load(self, encoder: Architecture | GeneratorArchitecture) -> None:
        fill(encoder, encoder.convert(self._weights()), partial(checkpoint_name, encoder), self.name)

    def table(self) -> Tensor:
        """[pieces, width] The vectors that its first layer looks up."""
        table = self._weights().get(f"{self.architecture.names.get('words')}.weight")
        if table is None:
            raise SeqfwError(f"The architecture of {self.name} names no table `words`, or its weights lack that.")
        return table.float()

    def output(self) -> TrainedOutput:
        """Its head's last layer."""
        assert self.head
        if self.task == "regress" and len(self.labels) > 1:
            raise SeqfwError(f"{self.name} gives {len(self.labels)} numbers, and the head regress gives one.")
        inputs = self._tokenizer_config.get("model_input_names")
        reads_segments = getattr(self.options, "type_vocab_size", 0) > 1 and (self.cross_encoder or self.task == "qa")
        if reads_segments and inputs and "token_type_ids" not in inputs:
            raise SeqfwError(
                f"The tokenizer config of {self.name} has model_input_names={inputs}, and seqfw always tells the "
                f"model which of two texts a piece is from. {way_on('model_input_names')}"
            )
        layer, name = nn.Linear(self.outline.size, len(self.labels)), self.architecture.outputs[self.head]
        fill(layer, self._weights(), lambda ending: f"{name}.{ending}", self.name)
        return TrainedOutput(self.labels, layer.weight.data, layer.bias.data, self.sigmoid)

    @property
    def takes_pickle(self) -> bool:
        """Most of OPUS-MT's models have their weights in no other form."""
        return self.family == "marian"

    def _weights(self) -> dict[str, Tensor]:
        weights = without_prefix(
            read_weights(self.repository, self.folder, self.takes_pickle), self.architecture.prefix
        )
        if self.generates:  # a table that several layers share may be stored under any one of their names
            words, scorer = (f"{self.architecture.names.get(name)}.weight" for name in ("words", "scorer"))
            names = ["decoder.embed_tokens.weight", *[scorer] * self.ties_by_config]
            names += [name for name in weights if name.endswith(".embed_tokens.weight")]
            if names := [name for name in names if name in weights]:
                weights.setdefault(words, weights[names[0]])
        return weights
