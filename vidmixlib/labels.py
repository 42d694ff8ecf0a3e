"""Working with arrays that give each item a cluster."""

from collections.abc import Hashable, Sequence

import numpy as np


def groups(labels: np.ndarray) -> list[np.ndarray]:
    """The positions that hold each label from 0 up, in order. Negative labels are left out."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(labels.max(initial=-1) + 1)))[1:]


def numbered(keys: Sequence[Hashable]) -> np.ndarray:
    """A label for each key, from 0 in order of first appearance."""
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return np.array([numbers[key] for key in keys], np.int32)
