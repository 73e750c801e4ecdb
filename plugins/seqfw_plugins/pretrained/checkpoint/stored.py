"""What a run keeps of a checkpoint besides its weights, so that it opens without it."""

from dataclasses import dataclass
from typing import Any, Self

from seqfw import SeqfwError, plugin
from seqfw.interfaces import CheckpointHead, Representation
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
    takes_last_piece: bool = False
    """Where several pieces spell a token's first character: the last stands for it, and not the first."""

    @classmethod
    def of(cls, checkpoint: Checkpoint, per_token: bool) -> "StoredEncoder":
        fits = per_token != (checkpoint.head == "SequenceClassification")
        config = checkpoint.options.model_dump(mode="json")
        head = checkpoint.head if fits else None
        return cls(checkpoint.family, checkpoint.entry.package, config, head, checkpoint.repository.commit)

    def part(self, owner: plugin.Part) -> plugin.Part:
        """Its architecture, to be created and then given its weights."""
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


class CheckpointRepresentation(Representation):
    """What an encoder and a generator share."""

    stored: StoredEncoder
    frozen: bool

    def train(self, mode: bool = True) -> Self:
        return super().train(mode and not self.frozen)

    def provenance(self) -> dict[str, str]:
        return {self.options.model: self.stored.commit} if self.stored.commit else {}

    def facts(self) -> dict[str, Any]:
        commit = {"commit": self.stored.commit[:10]} if self.stored.commit else {}
        return {"model": self.options.model, "family": self.stored.family, "width": self.size} | commit
