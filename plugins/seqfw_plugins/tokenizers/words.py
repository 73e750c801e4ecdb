"""Runs of letters and digits. Each punctuation mark, symbol and Chinese character is a token by itself."""

import numpy as np
from numpy.typing import NDArray

from seqfw_plugins.tokenizers.boundaries import BoundaryTokenizer


class Words(BoundaryTokenizer):
    def classify(self, unicode: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return unicode
