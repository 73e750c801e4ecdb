"""Keeps each feature's strongest labels, as a solver finds one label's weights after another."""

import numpy as np

from seqfw_plugins.parts.compiled import cached_kernel
from seqfw_plugins.parts.linear.problem import Floats, Places


@cached_kernel
def keep_strongest(column: Floats, label: int, weights: Floats, places: Places, weakest: Floats) -> None:
    """Each of a label's weights replaces its feature's weakest, if it is stronger. `weakest` holds their sizes."""
    for feature in range(len(column)):
        if abs(column[feature]) > weakest[feature]:
            slot = np.abs(weights[feature]).argmin()
            weights[feature, slot], places[feature, slot] = column[feature], label
            weakest[feature] = np.abs(weights[feature]).min()
