"""Learns what a linear autoregression leaves, and how far off the forecast may be."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw import plugin
from seqfw.interfaces import Encoder
from seqfw.layers import Dropout
from seqfw_plugins.forecast.scaling import Scaled

_PATCHES = 14
"""The encoder reads the window in this many steps at most."""
_CLIP = 8


class Network(nn.Module):
    """Residual layers read one target's window, beside what the encoder makes of all the columns."""

    def __init__(
        self, options: plugin.Options, encoder: plugin.Part | None, window: int, columns: int, targets: int
    ) -> None:
        super().__init__()
        width, horizon, known = options.width, options.horizon, len(options.known)  # type: ignore[attr-defined]
        self.targets, self.patch = targets, -(-window // _PATCHES)
        self.padding = -window % self.patch
        self.encoder = encoder.create(Encoder, columns * self.patch) if encoder else None
        self.own = nn.Linear(window + 2, width)
        self.identities = nn.Parameter(torch.zeros(targets, width))
        self.recent = min(window, 8)
        shared = columns * self.recent + known * horizon + (self.encoder.size if self.encoder else 0)
        self.shared = nn.Linear(shared, width)
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(options.layers))  # type: ignore[attr-defined]
        self.dropout = Dropout(options.dropout)  # type: ignore[attr-defined]
        self.output = nn.Linear(width, 3 * horizon)
        self.skip = nn.Linear(window, horizon, bias=False)
        for weights in (*self.output.parameters(), self.skip.weight):
            nn.init.zeros_(weights)

    def forward(self, scaled: Scaled) -> tuple[Tensor, Tensor, Tensor]:
        """Each is [batch, targets, horizon]: the correction, and the logarithms of the interval's two sides."""
        values = scaled.values.clamp(-_CLIP, _CLIP)
        shared = [values[:, :, -self.recent :].flatten(1)]
        if scaled.ahead.shape[1]:
            shared.append(scaled.ahead.clamp(-_CLIP, _CLIP).flatten(1))
        if self.encoder:
            patches = (
                functional.pad(values, (self.padding, 0)).unflatten(2, (-1, self.patch)).transpose(1, 2).flatten(2)
            )
            lengths = torch.full((values.shape[0],), patches.shape[1], device=values.device)
            shared.append(self.encoder.last(self.encoder(patches, lengths), lengths))
        own = values[:, : self.targets]
        missing = 1 - scaled.given[:, : self.targets].mean(2, keepdim=True)
        hidden = self.own(torch.cat([own, missing, scaled.spread.clamp(max=3)], 2))
        hidden = hidden + self.shared(torch.cat(shared, 1))[:, None] + self.identities
        for layer in self.layers:
            hidden = hidden + self.dropout(layer(hidden.relu()))
        correction, below, above = self.output(hidden.relu()).chunk(3, 2)
        return correction + self.skip(own), below.clamp(-9, 9), above.clamp(-9, 9)
