"""Choosing which previews to keep when there is no room for all."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike


def thinned(labellings: Sequence[np.ndarray], costs: ArrayLike, budget: float) -> np.ndarray:
    """The indices, in order, of the previews that fit in `budget`: one of each cluster, then an even spread.

    `labellings` are (previews,) clusters, finest first; the coarsest is served first. `costs` are
    (previews,) or one for all, in the budget's unit.
    """
    count = len(labellings[0])
    priority = np.arange(count) * (math.sqrt(5) - 1) / 2 % 1  # any prefix in this order is evenly spread
    for labels in labellings:
        order = np.argsort(priority)
        priority[order[np.unique(labels[order], return_index=True)[1]]] -= 1
    order = np.argsort(priority)
    return np.sort(order[np.cumsum(np.broadcast_to(costs, count)[order]) <= budget])
