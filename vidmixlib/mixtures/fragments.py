"""Components broken into narrow fragments at their sigma points.

Eq. 8 sends all of a component to the same targets in the same shares, wherever in it a sample falls. Its
fragments can each go their own way, which brings the EM close to fitting on unlimited samples.
"""

from typing import NamedTuple

import numpy as np

from vidmixlib.mixtures.gaussians import Gaussians

MOST_DIMENSIONS = 64  # beyond this, 2d fragments a component cost much and Eq. 8 is sharp already
_FRAGMENTS_PER_PARAMETER, _FEWEST_FRAGMENTS, _MOST_FRAGMENTS = 10, 2000, 10_000
_CHECKING_FRAGMENTS = 4000
_KEPT = (
    0.005  # the share of its component's covariance that a fragment keeps, so no target can become singular
)
_ROTATIONS = 61  # enough to fit on; an average over points gets one for each shell
_RADII = 2000  # steps in integrating over a Gaussian's radius


class Fragments(NamedTuple):
    """N Gaussians in runs, one run for each of C components."""

    weights: np.ndarray  # (N,)
    means: np.ndarray  # (N, d)
    covariances: np.ndarray  # one for each run
    counts: np.ndarray  # (C,) the lengths of the runs

    def expected_log_densities(self, targets: Gaussians) -> np.ndarray:
        """(S, N) the bracket of Eq. 7."""
        table = targets.log_densities(self.means)
        table -= np.repeat(0.5 * targets.traces(self.covariances), self.counts, axis=1)
        return table

    def by_component(self, values: np.ndarray) -> np.ndarray:
        """(S, C) sums of values (S, N) over each run."""
        return np.add.reduceat(values, self.counts.cumsum() - self.counts, axis=1)


def whole(weights: np.ndarray, sources: Gaussians) -> Fragments:
    """Every component as a single fragment."""
    return Fragments(weights, sources.means, sources.covariances, np.ones(sources.count, int))


def for_fitting(weights: np.ndarray, sources: Gaussians, n_targets: int) -> Fragments:
    """Fragments with exactly the weight, mean and covariance of each component: at least 2d for each."""
    parameters = n_targets * (sources.dimension + sources.covariances[0].size // 2)
    total = min(max(_FRAGMENTS_PER_PARAMETER * parameters, _FEWEST_FRAGMENTS), _MOST_FRAGMENTS)
    return _split(weights, sources, total, sources.dimension, table=0)


def for_checking(weights: np.ndarray, sources: Gaussians) -> Fragments:
    """Other fragments, on which to notice that a fit has begun to follow the first ones too closely."""
    n_axes = min(max(_CHECKING_FRAGMENTS // (2 * sources.count), 1), sources.dimension)
    return _split(weights, sources, _CHECKING_FRAGMENTS, n_axes, table=1)


def as_points(weights: np.ndarray, sources: Gaussians, total: int) -> Fragments:
    """About `total` fragments with no width, over which the mean of any quadratic is exact."""
    return _split(weights, sources, total, sources.dimension, table=0, kept=0.0)


def _split(
    weights: np.ndarray, sources: Gaussians, total: int, n_axes: int, table: int, kept: float = _KEPT
) -> Fragments:
    """About `total` fragments, shared out by weight.

    A component gets one or more shells of sigma points (Eq. 12), either side of its mean on n_axes axes.
    The shells' radii follow a Gaussian's, and each is turned its own way, taken from a fixed table.
    """
    rng, dimension = np.random.default_rng(table), sources.dimension
    shells = np.maximum(np.rint(weights * total / (2 * n_axes)), 1).astype(int)
    owners = np.repeat(np.arange(sources.count), shells)
    ranks = np.arange(len(owners)) - (shells.cumsum() - shells)[owners]
    radii = np.sqrt((1 - kept) * _squared_radii(ranks, shells[owners], dimension))
    n_turns = _ROTATIONS if kept else len(owners)
    turns = np.linalg.qr(rng.standard_normal((n_turns, dimension, n_axes))).Q.mT
    steps = sources.colour(owners, turns[np.arange(len(owners)) % n_turns] * radii[:, None, None])
    means = (sources.means[owners, None] + np.concatenate([steps, -steps], axis=1)).reshape(-1, dimension)
    counts = 2 * n_axes * shells
    return Fragments(np.repeat(weights / counts, counts), means, kept * sources.covariances, counts)


def _squared_radii(ranks: np.ndarray, shells: np.ndarray, dimension: int) -> np.ndarray:
    """The mean of χ²(d) in the ranks-th of so many equally likely bands. Over all bands it is exactly d."""
    radii = (np.arange(_RADII) + 0.5) / _RADII * (np.sqrt(dimension) + 7)  # a Gaussian has nothing beyond
    log_density = (dimension - 1) * np.log(radii) - radii**2 / 2
    density = np.exp(log_density - log_density.max())
    mass, squares = (np.append(0, values.cumsum()) / values.sum() for values in (density, density * radii**2))
    below, above = np.interp([ranks / shells, (ranks + 1) / shells], mass, squares)
    return (above - below) * shells * dimension
