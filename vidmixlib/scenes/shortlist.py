"""Choosing the few pairs, out of all, that are worth the cost of aligning."""

from collections import Counter

import numpy as np

from vidmixlib.labels import groups

_MOST_OWN = 64  # of a large cluster's views take part
_COPY = 0.95  # likeness
_SPREAD = 0.15  # likeness; the handicap of a second pair with the same cluster

Pair = tuple[int, int]


def distinct(descriptors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(views,) bool: False for a near copy of an earlier view of its cluster, which would waste a try."""
    fresh = np.ones(len(labels), bool)
    for own in groups(labels):
        earliest = own[: _MOST_OWN * 4]
        fresh[own] = ~np.tril(descriptors[own] @ descriptors[earliest].T > _COPY, -1).any(1)
    return fresh


def most_alike(descriptors: np.ndarray, own: np.ndarray, labels: np.ndarray, count: int) -> list[Pair]:
    """`count` pairs of one of `own` and a view in another cluster, spread over several clusters.

    `descriptors` is (views, length), standardised. `labels` (views,) holds each view's cluster.
    """
    own = own[:: len(own) // _MOST_OWN + 1]
    likeness = (descriptors[own] @ descriptors.T).round(4)  # rounded, so that every machine agrees
    likeness[:, labels == labels[own[0]]] = -np.inf
    nearest = np.argsort(-likeness.max(0), kind="stable")[: 16 * count]
    rows = np.argsort(-likeness[:, nearest], axis=0, kind="stable")[:3]
    others = np.broadcast_to(nearest, rows.shape)
    candidates = zip(*(a.ravel().tolist() for a in (likeness[rows, others], own[rows], others)), strict=True)
    met, ranked = Counter[int](), []
    for score, mine, other in sorted(candidates, reverse=True):
        if score > -np.inf:
            ranked.append((score - _SPREAD * met[labels[other]] ** 0.5, min(mine, other), max(mine, other)))
            met[labels[other]] += 1
    return [(first, second) for _, first, second in sorted(ranked, reverse=True)[:count]]
