"""Working with arrays that give each item a cluster."""

import numpy as np


def groups(labels: np.ndarray) -> list[np.ndarray]:
    """The positions that hold each label from 0 up, in order. Negative labels are left out."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(labels.max(initial=-1) + 1)))[1:]
