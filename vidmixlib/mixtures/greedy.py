"""Grouping components without iteration or chance: Runnalls' merging, and the EM's start."""

import numpy as np

from vidmixlib.mixtures.arrays import blocks
from vidmixlib.mixtures.gaussians import Gaussians
from vidmixlib.mixtures.mixture import pool

_GROUPS_PER_COMPONENT = 4
_FEWEST_GROUPS = 40


def one_hot(labels: np.ndarray) -> np.ndarray:
    """(S, C) memberships for labels (C,) that use every value from 0 to S - 1."""
    return (labels == np.arange(labels.max() + 1)[:, None]).astype(float)


def runnalls(weights: np.ndarray, sources: Gaussians, n_groups: int) -> np.ndarray:
    """(C,) group labels by Runnalls' (2007) rule."""
    return _merge_cheapest(_Groups(weights, sources), n_groups)


def _merge_cheapest(groups: "_Groups", n_groups: int) -> np.ndarray:
    """(C,) group labels from merging the cheapest pair until n_groups are left."""
    count = len(groups.weights)
    labels, alive = np.arange(count), np.ones(count, bool)
    costs = np.full((count, count), np.inf)
    for one in range(count - 1):
        others = np.arange(one + 1, count)
        costs[one, others] = costs[others, one] = groups.costs(one, others)
    # Each row remembers a partner. Any pair is covered by the row that was searched later, so a merge
    # needs a new search only in its own row and in those that lost their partner.
    rows, partners = np.arange(count), costs.argmin(axis=1)
    for _ in range(count - n_groups):
        one = int(costs[rows, partners].argmin())
        kept, gone = sorted((one, int(partners[one])))
        groups.merge(kept, gone)
        labels[labels == gone], alive[gone] = kept, False
        others = np.flatnonzero(alive & (rows != kept))
        costs[gone] = costs[:, gone] = np.inf
        costs[kept, others] = costs[others, kept] = groups.costs(kept, others)
        stale = alive & ((partners == kept) | (partners == gone) | (rows == kept))
        partners[stale] = costs[stale].argmin(axis=1)
    return np.unique(labels, return_inverse=True)[1]


class _Groups:
    """Working copies of the components, merged in place."""

    def __init__(self, weights: np.ndarray, sources: Gaussians) -> None:
        self.kind = type(sources)
        self.weights, self.log_dets = weights.copy(), sources.log_dets.copy()
        self.means, self.covariances = sources.means.copy(), sources.covariances.copy()

    def _merged(self, one: int, others: np.ndarray) -> np.ndarray:
        """The covariances of `one` merged with each of the others."""
        totals = self.weights[one] + self.weights[others]
        own, theirs = self.weights[one] / totals, self.weights[others] / totals
        within = np.multiply.outer(own, self.covariances[one]) + (self.covariances[others].T * theirs).T
        return self.kind.widened(
            within, (self.means[others] - self.means[one]) * np.sqrt(own * theirs)[:, None]
        )

    def costs(self, one: int, others: np.ndarray) -> np.ndarray:
        """Runnalls' bound on the divergence that merging `one` with each of the others would add."""
        merged = np.empty(len(others))
        for block in blocks(len(others), self.covariances[0].size):
            merged[block] = self.kind.log_dets_of(self._merged(one, others[block]))
        own = self.weights[one] * (merged - self.log_dets[one])
        return 0.5 * (own + self.weights[others] * (merged - self.log_dets[others]))

    def merge(self, kept: int, gone: int) -> None:
        self.covariances[kept] = self._merged(kept, np.array([gone]))[0]
        self.log_dets[kept] = self.kind.log_dets_of(self.covariances[kept])
        self.weights[kept] += self.weights[gone]
        self.means[kept] += self.weights[gone] / self.weights[kept] * (self.means[gone] - self.means[kept])


class _OverlappingGroups(_Groups):
    """Runnalls' bound also charges for forgetting which of the pair a sample came from, though that leaves
    the density alone. So it keeps a heavy cluster in overlapping parts and merges light, distant ones.

    The overcharge is the information that a sample holds about its part: nearly the whole bound for a
    close pair, and the entropy of the two weights for a distant one. tanh joins those two limits.
    """

    def costs(self, one: int, others: np.ndarray) -> np.ndarray:
        bounds, own, theirs = super().costs(one, others), self.weights[one], self.weights[others]
        log_totals = np.log(own + theirs)
        entropies = own * (log_totals - np.log(own)) + theirs * (log_totals - np.log(theirs))
        return bounds - entropies * np.tanh(bounds / entropies)


def start(weights: np.ndarray, sources: Gaussians, n_groups: int) -> np.ndarray:
    """(C,) group labels: merging of pairs, after a rough grouping that spares it most of the C² pairs."""
    n_rough = max(_GROUPS_PER_COMPONENT * n_groups, _FEWEST_GROUPS)
    if sources.count <= n_rough:
        return _merge_cheapest(_OverlappingGroups(weights, sources), n_groups)
    rough = _farthest_first(weights, sources, n_rough)
    masses = one_hot(rough) * weights
    return start(masses.sum(axis=1), pool(masses, sources), n_groups)[rough]


def _farthest_first(weights: np.ndarray, sources: Gaussians, n_groups: int) -> np.ndarray:
    """(C,) labels: the component that is explained worst, for its weight, founds each next group."""
    entropies = sources.entropies()
    labels, nearest = np.zeros(sources.count, int), np.full(sources.count, np.inf)
    losses = -pool(weights[None], sources).expected_log_densities(sources)[0] - entropies
    for group in range(n_groups):
        founder = int((weights * losses).argmax())
        divergences = -sources[founder : founder + 1].expected_log_densities(sources)[0] - entropies
        divergences = np.maximum(divergences, 0)
        divergences[founder] = -np.inf  # it stays in its group, and founds no other
        labels[divergences < nearest] = group
        losses = nearest = np.minimum(nearest, divergences)
    return labels
