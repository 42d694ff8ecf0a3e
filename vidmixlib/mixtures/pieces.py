"""Components broken into narrow pieces at their sigma points.

Eq. 8 sends all of a component to the same targets in the same shares, wherever in it a sample falls. Its
pieces can each go their own way, which brings the EM close to fitting on unlimited samples.
"""

from typing import NamedTuple

import numpy as np

from vidmixlib.mixtures.gaussians import Gaussians

MOST_DIMENSIONS = 64  # beyond this, 2d pieces a component cost much and Eq. 8 is sharp already
_PIECES_PER_PARAMETER, _FEWEST_PIECES, _MOST_PIECES = 10, 2000, 10_000
_CHECKING_PIECES = 4000
_KEPT = 0.005  # the share of its component's covariance that a piece keeps, so no target can become singular
_ROTATIONS = 61


class Pieces(NamedTuple):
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


def whole(weights: np.ndarray, sources: Gaussians) -> Pieces:
    """Every component as a single piece."""
    return Pieces(weights, sources.means, sources.covariances, np.ones(sources.count, int))


def for_fitting(weights: np.ndarray, sources: Gaussians, n_targets: int) -> Pieces:
    """Pieces with exactly the weight, mean and covariance of each component: at least 2d for each."""
    parameters = n_targets * (sources.dimension + sources.covariances[0].size // 2)
    total = min(max(_PIECES_PER_PARAMETER * parameters, _FEWEST_PIECES), _MOST_PIECES)
    return _split(weights, sources, total, sources.dimension, table=0)


def for_checking(weights: np.ndarray, sources: Gaussians) -> Pieces:
    """Other pieces, on which to notice that a fit has begun to follow the first ones too closely."""
    n_axes = min(max(_CHECKING_PIECES // (2 * sources.count), 1), sources.dimension)
    return _split(weights, sources, _CHECKING_PIECES, n_axes, table=1)


def _split(weights: np.ndarray, sources: Gaussians, total: int, n_axes: int, table: int) -> Pieces:
    """About `total` pieces, shared out by weight.

    A component gets one or more shells of sigma points (Eq. 12), either side of its mean on n_axes axes.
    The shells' radii follow a Gaussian's, and each is turned its own way, taken from a fixed table.
    """
    rng, dimension = np.random.default_rng(table), sources.dimension
    shells = np.maximum(np.rint(weights * total / (2 * n_axes)), 1).astype(int)
    owners = np.repeat(np.arange(sources.count), shells)
    ranks = np.arange(len(owners)) - (shells.cumsum() - shells)[owners]
    radii = np.sqrt((1 - _KEPT) * _squared_radii(ranks, shells[owners], dimension, rng))
    turns = np.linalg.qr(rng.standard_normal((_ROTATIONS, dimension, n_axes))).Q.mT
    steps = sources.colour(owners, turns[np.arange(len(owners)) % _ROTATIONS] * radii[:, None, None])
    means = (sources.means[owners, None] + np.concatenate([steps, -steps], axis=1)).reshape(-1, dimension)
    counts = 2 * n_axes * shells
    return Pieces(np.repeat(weights / counts, counts), means, _KEPT * sources.covariances, counts)


def _squared_radii(
    ranks: np.ndarray, shells: np.ndarray, dimension: int, rng: np.random.Generator
) -> np.ndarray:
    """The mean of χ²(d) in the ranks-th of so many equally likely bands. Over all bands it is exactly d."""
    draws = np.sort(rng.chisquare(dimension, _MOST_PIECES))
    partial = np.concatenate([[0], draws.cumsum()]) * dimension / draws.sum()
    below, above = np.interp([ranks / shells, (ranks + 1) / shells], np.linspace(0, 1, len(partial)), partial)
    return (above - below) * shells
