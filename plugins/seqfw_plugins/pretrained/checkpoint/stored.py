"""What a run keeps of a checkpoint besides its weights, so that it opens without it."""

import re
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from seqfw import SeqfwError, plugin
from seqfw.interfaces import Architecture, CheckpointHead
from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint


@dataclass(frozen=True)
class StoredEncoder:
    family: str
    package: str
    """The plugin that the family's architecture came from."""
    config: dict[str, Any]
    head: CheckpointHead | None
    """The checkpoint's, if its layers are kept."""
    commit: str | None = None

    @classmethod
    def of(cls, checkpoint: Checkpoint, per_token: bool) -> "StoredEncoder":
        fits = per_token != (checkpoint.head == "SequenceClassification")
        config = checkpoint.options.model_dump(mode="json")
        head = checkpoint.head if fits else None
        return cls(checkpoint.family, checkpoint.entry.package, config, head, checkpoint.repository.commit)

    @classmethod
    def of_format_1(cls, shape: dict[str, Any]) -> "StoredEncoder":
        """Those runs hold a BERT or a DistilBERT, and describe it in words of their own."""
        config = {"vocab_size": shape["words"], "max_position_embeddings": shape["positions"]}
        if shape["segments"]:
            family, sizes = "bert", ("hidden_size", "num_attention_heads", "num_hidden_layers", "intermediate_size")
            config |= {"type_vocab_size": shape["segments"], "layer_norm_eps": shape["epsilon"]}
        else:
            family, sizes = "distilbert", ("dim", "n_heads", "n_layers", "hidden_dim")
        config |= zip(sizes, (shape[key] for key in ("dim", "heads", "layers", "feed_forward")), strict=True)
        return cls(family, "seqfw", config, "SequenceClassification" if shape["pooler"] else None)

    def create(self, owner: plugin.Part) -> Architecture:
        """The encoder, before it has its weights."""
        return self.part(owner).create(Architecture, self.head)

    def part(self, owner: plugin.Part) -> plugin.Part:
        registry = owner.registry.pinned([{"kind": "architecture", "name": self.family, "package": self.package}])
        if not registry.claims("architecture", self.family):
            raise SeqfwError(
                f"This run needs the architecture '{self.family}' of the plugin {self.package}, which is not loaded. "
                "Install it, or pass --plugin."
            )
        entry = registry.find("architecture", self.family)
        architecture = entry.load()
        options = architecture.Options.model_validate(self.config)
        return plugin.Part(entry, architecture, options, f"{owner.place}.architecture", owner.registry)


def rename_format_1(module: nn.Module, weights: dict[str, Tensor], prefix: str, *unused: Any) -> None:
    """Those runs keep the encoder as `bert`, with all of a layer's matrices side by side."""
    for old in [name for name in weights if name.startswith(f"{prefix}bert.")]:
        name = old.removeprefix(f"{prefix}bert.")
        name = re.sub(r"\.(query|key|value|output)\.", r".attention.\1.", name)
        name = re.sub(r"\.(up|down)\.", r".feed_forward.\1.", name)
        weights[f"{prefix}encoder.{name}"] = weights.pop(old)
