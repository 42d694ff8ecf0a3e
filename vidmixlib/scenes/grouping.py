"""Levels above the scenes. No panorama joins two places, so these only gather scenes that look alike."""

import numpy as np

from vidmixlib.frames.descriptors import standardise
from vidmixlib.labels import groups
from vidmixlib.scenes.clusters import Level

_BLOCK = 512  # rows of the likeness matrix held at once


def coarser_levels(scenes: Level, descriptors: np.ndarray, cost: float) -> list[Level]:
    """Halve the number of clusters until one is left. Each merge pays `cost` nats and saves none."""
    descriptors, levels = standardise(descriptors), [scenes]
    while (count := levels[-1].labels.max() + 1) > 1:
        below = levels[-1]
        parents = _pair_off(np.array([descriptors[views].mean(0) for views in groups(below.labels)]))
        length = below.description_length + cost * float(count - parents.max() - 1)
        levels.append(Level(parents[below.labels], length, "likeness"))
    return levels[1:]


def _pair_off(means: np.ndarray) -> np.ndarray:
    """(clusters,) parents: the half that are closest to their nearest neighbour join it."""
    means = means / (np.linalg.norm(means, axis=1, keepdims=True) + 1e-9)
    edges: list[tuple[float, int, int]] = []
    for start in range(0, len(means), _BLOCK):
        likeness = (means[start : start + _BLOCK] @ means.T).round(4)
        np.fill_diagonal(likeness[:, start:], -np.inf)
        edges += zip(-likeness.max(1), range(start, len(means)), likeness.argmax(1), strict=False)
    roots, left = np.arange(len(means), dtype=np.int32), len(means)
    for _, first, second in sorted(edges):
        if roots[first] != roots[second] and left > (len(means) + 1) // 2:
            low, high = sorted((roots[first], roots[second]))
            roots[roots == high], left = low, left - 1
    return np.unique(roots, return_inverse=True)[1].astype(np.int32)
