"""Whatever lies between spaces, for text that is already split."""

import numpy as np
from numpy.typing import NDArray

from seqfw.layers import Kind
from seqfw_plugins.parts.tokenizers.boundaries import BoundaryTokenizer


class Whitespace(BoundaryTokenizer):
    def classify(self, unicode: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return np.where(unicode == Kind.SPACE, Kind.SPACE, Kind.LETTER).astype(np.uint8)
