"""What a run keeps of a checkpoint besides its weights, so that it opens without it."""

from dataclasses import dataclass
from typing import Any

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
    takes_last_piece: bool = False
    """Where several pieces spell a token's first character: the last stands for it, and not the first."""

    @classmethod
    def of(cls, checkpoint: Checkpoint, per_token: bool) -> "StoredEncoder":
        fits = per_token != (checkpoint.head == "SequenceClassification")
        config = checkpoint.options.model_dump(mode="json")
        head = checkpoint.head if fits else None
        return cls(checkpoint.family, checkpoint.entry.package, config, head, checkpoint.repository.commit)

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
