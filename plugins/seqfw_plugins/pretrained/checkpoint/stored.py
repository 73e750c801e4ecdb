"""What a run keeps of a checkpoint besides its weights, so that it opens without it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from seqfw import SeqfwError, plugin
from seqfw.interfaces import Architecture, CheckpointHead, GeneratorArchitecture, Representation
from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint
from seqfw_plugins.pretrained.checkpoint.trimming import Trimmed, piece_counts, trim
from seqfw_plugins.pretrained.tokenizer import HubTokenizer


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
    tokenizer: HubTokenizer
    ends: Sequence[int] = ()
    """The ids that stop a generator."""

    def train(self, mode: bool = True) -> Self:
        return super().train(mode and not self.frozen)

    def word_pieces(self, texts: Sequence[str]) -> Counter[int]:
        spellings, counts = self.tokenizer.spellings(), piece_counts(self.tokenizer, texts)
        return Counter(
            {i: count for i, count in counts.items() if any(c.isalpha() or c == "\ufffd" for c in spellings[i])}
        )

    def trim_vocabulary(self, texts: Sequence[str], rehearse: Callable[[], object]) -> Trimmed:
        families = [part for part in self.modules() if isinstance(part, Architecture | GeneratorArchitecture)]
        if not (families := [family for family in families if hasattr(family, "words")]):
            raise SeqfwError(f"The architecture '{self.stored.family}' has no table `words`, so it cannot be trimmed.")
        if not self.stored.config.get("share_encoder_decoder_embeddings", True):
            raise SeqfwError(f"{self.options.model} has a vocabulary for each language, and cannot be trimmed.")
        others = [part for part in self.modules() if isinstance(part, HubTokenizer) and part is not self.tokenizer]
        return trim(families, [self.tokenizer, *others], texts, self.ends, rehearse)

    def provenance(self) -> dict[str, str]:
        return {self.options.model: self.stored.commit} if self.stored.commit else {}

    def facts(self) -> dict[str, Any]:
        commit = {"commit": self.stored.commit[:10]} if self.stored.commit else {}
        return {"model": self.options.model, "family": self.stored.family, "width": self.size} | commit
