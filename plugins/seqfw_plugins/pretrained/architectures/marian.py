"""Marian, and so OPUS-MT: BART with sinusoids for positions, and no norm after its embeddings."""

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from seqfw_plugins.pretrained.architectures.bart import Bart


class Marian(Bart):
    class Options(Bart.Options):
        vocab_size: PositiveInt = 58101
        decoder_start_token_id: int = Field(58100, ge=0)
        decoder_vocab_size: PositiveInt | None = None
        share_encoder_decoder_embeddings: bool = True

    normalises_embeddings = False
    reads_sentences = True

    def target_vocabulary(self) -> int | None:
        size: int = self.options.decoder_vocab_size or self.options.vocab_size
        return None if self.options.share_encoder_decoder_embeddings else size

    def convert(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """Most checkpoints leave their positions out. The sines come first, and then the cosines."""
        wavelengths = 10_000 ** (torch.arange(0, self.size, 2).double() / self.size)
        angles = torch.arange(self.max_length)[:, None] / wavelengths
        sinusoids = torch.cat([angles.sin(), angles.cos()[:, : self.size // 2]], 1).float()
        positions = {f"{side}.embed_positions.weight": sinusoids for side in ("encoder", "decoder")}
        return super().convert(positions | weights)
