"""A family that generates, as an encoder. Embedders such as Qwen3-Embedding are made so."""

from torch import Tensor

from seqfw import plugin
from seqfw.interfaces import Architecture, CheckpointHead, GeneratorArchitecture

_LONGEST = 8192
"""In pieces. Their configs allow far more, but attention's memory grows with the square of the length."""


class CausalEncoder(Architecture):
    """Each state has read only the text up to its own piece."""

    def __init__(self, network: GeneratorArchitecture) -> None:
        super().__init__(network.options, None)
        self.network, self.size, self.vocabulary = network, network.size, network.vocabulary
        self.max_length = min(network.max_length, _LONGEST)
        self.names = {f"network.{ours}": theirs for ours, theirs in network.names.items()}  # type: ignore[misc]

    def forward(self, ids: Tensor, mask: Tensor, segments: Tensor) -> Tensor:
        depths: list[Tensor] = self.network(ids, mask, *self.network.start(ids.shape[0], None))[0]
        return depths[-1]

    def convert(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        return self.network.convert(weights)


def create_encoder(family: plugin.Part, head: CheckpointHead | None) -> Architecture:
    if issubclass(family.cls, Architecture):
        return family.create(Architecture, head)
    return CausalEncoder(family.create(GeneratorArchitecture, True))  # tied, so it has no table to score tokens with
