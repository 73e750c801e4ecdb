"""Each code point, spaces too."""

import numpy as np
from numpy.typing import NDArray

from seqfw.layers import Kind
from seqfw_plugins.parts.tokenizers.boundaries import BoundaryTokenizer


class Characters(BoundaryTokenizer):
    def classify(self, unicode: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return np.full_like(unicode, Kind.SOLO)
