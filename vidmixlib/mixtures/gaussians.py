"""Stacks of Gaussians: all the algebra that depends on how a covariance is stored.

The rest of the package is written once, against the methods that these two classes share. In a table
of pairs, the first axis runs over the K Gaussians of `self`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

import numpy as np

from vidmixlib.mixtures import diagonal
from vidmixlib.mixtures.arrays import CACHE_FLOATS, LOG_2PI, blocks, sum_logs

_EPSILON = float(np.finfo(float).eps)
_MOST_CANCELLATION = 1e3  # terms this much larger than their sum cost three of its sixteen digits


class Gaussians(ABC):
    """K Gaussians in d dimensions. Nothing here checks its input."""

    log_dets: np.ndarray  # (K,) log det Σ
    roots: np.ndarray  # L with L Lᵀ = Σ, stored like the covariances

    def __init__(self, means: np.ndarray, covariances: np.ndarray) -> None:
        self.means, self.covariances = means, covariances
        self.count, self.dimension = means.shape

    def __getitem__(self, chosen: np.ndarray | slice) -> Self:
        return type(self)(self.means[chosen], self.covariances[chosen])

    def entropies(self) -> np.ndarray:
        """(K,) ½ log det(2πe Σ)."""
        return 0.5 * (self.log_dets + self.dimension * (LOG_2PI + 1))

    def expected_log_densities(self, sources: "Gaussians") -> np.ndarray:
        """(K, C) E log N_k(y) for y drawn from each source: the bracket of Eq. 7."""
        return self.log_densities(sources.means) - 0.5 * self.traces(sources.covariances)

    @abstractmethod
    def log_densities(self, points: np.ndarray) -> np.ndarray:
        """(K, N) log N_k(x) at points (N, d)."""

    @abstractmethod
    def traces(self, covariances: np.ndarray) -> np.ndarray:
        """(K, C) tr(Σ_k⁻¹ Σ_c)."""

    @abstractmethod
    def colour(self, chosen: np.ndarray | int, noise: np.ndarray) -> np.ndarray:
        """L z for the chosen Gaussians: noise is (N, d) for one, and (M, N, d) for M of them."""

    @abstractmethod
    def sigma_log_densities(self, sources: "Gaussians", chosen: slice) -> np.ndarray:
        """(K, C, 2d) log N_k at the sigma points μ ± √d L_j of the chosen sources (Eq. 12)."""

    @abstractmethod
    def whiten(self, vectors: np.ndarray) -> np.ndarray:
        """(K, N, d) L_k⁻¹ v for vectors (N, d)."""

    @abstractmethod
    def slopes(self, sources: "Gaussians", source: int) -> np.ndarray:
        """(K, d) the gradient of log N_k at one source's mean, in coordinates that make it N(0, I)."""

    @abstractmethod
    def ratios(self, sources: "Gaussians", source: int, base: int) -> tuple[np.ndarray, np.ndarray]:
        """Slopes b and curvatures λ, both (K, d), of log(N_k / N_base) along its own principal axes.

        The ratio is its value at the source's mean plus Σ_i (b_i z_i - ½ λ_i z_i²), for standard normal z.
        """

    @staticmethod
    @abstractmethod
    def measure(offsets: np.ndarray, covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """δᵀ Σ⁻¹ δ and log det Σ, for stacks of offsets δ and covariances Σ."""

    @staticmethod
    @abstractmethod
    def widened(within: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Σ + δ δᵀ, stored as this class stores covariances, for stacks of Σ and δ."""

    @staticmethod
    @abstractmethod
    def log_dets_of(covariances: np.ndarray) -> np.ndarray:
        """log det Σ for a stack of covariances."""

    @classmethod
    @abstractmethod
    def pooled(cls, shares: np.ndarray, points: np.ndarray, within: np.ndarray) -> Self:
        """Eq. 9: the K Gaussians with the mean of points (N, d), and their scatter plus `within`.

        Each row of shares (K, N) sums to one.
        """


class DiagonalGaussians(Gaussians):
    """Covariances are (K, d) variances."""

    def __init__(self, means: np.ndarray, covariances: np.ndarray) -> None:
        super().__init__(means, covariances)
        self.roots = np.sqrt(covariances)
        self.precisions = 1 / covariances
        self.log_dets = self.log_dets_of(covariances)

    def log_densities(self, points: np.ndarray) -> np.ndarray:
        if points.size * self.count <= CACHE_FLOATS:
            return self._elementwise(points, np.s_[:, None])
        # Expanding the square about a centre turns the table into two matrix products.
        centre = points[0]
        with np.errstate(over="ignore", invalid="ignore"):
            at_centre = self._elementwise(centre, np.s_[:, None])
            offsets = points - centre
            curved = 0.5 * (self.precisions @ (offsets**2).T)
            table = ((self.means - centre) * self.precisions) @ offsets.T - curved + at_centre
            # The expansion cancels for a narrow Gaussian far from the centre: redo those pairs directly.
            trusted = (curved < _MOST_CANCELLATION * (np.abs(table) + self.dimension)) & np.isfinite(table)
        rows, columns = np.nonzero(~trusted)
        for block in blocks(len(rows), self.dimension):
            table[rows[block], columns[block]] = self._elementwise(points[columns[block]], rows[block])
        return table

    def _elementwise(self, points: np.ndarray, chosen: np.ndarray | tuple) -> np.ndarray:
        terms = diagonal.expected_log_density(
            points, np.zeros(()), self.means[chosen], self.covariances[chosen]
        )
        return terms.sum(axis=-1)

    def traces(self, covariances: np.ndarray) -> np.ndarray:
        return self.precisions @ covariances.T

    def colour(self, chosen: np.ndarray | int, noise: np.ndarray) -> np.ndarray:
        return noise * self.roots[chosen, None]

    def sigma_log_densities(self, sources: Gaussians, chosen: slice) -> np.ndarray:
        # A sigma point moves one coordinate, so each costs one term rather than d.
        offsets = sources.means[chosen] - self.means[:, None]
        pulls = offsets * self.precisions[:, None]
        steps = np.sqrt(self.dimension) * sources.roots[chosen]
        return _either_side(self, offsets, pulls, pulls * steps, self.precisions[:, None] * steps**2)

    def whiten(self, vectors: np.ndarray) -> np.ndarray:
        return vectors / self.roots[:, None]

    def slopes(self, sources: Gaussians, source: int) -> np.ndarray:
        return (self.means - sources.means[source]) * sources.roots[source] * self.precisions

    def ratios(self, sources: Gaussians, source: int, base: int) -> tuple[np.ndarray, np.ndarray]:
        slopes = self.slopes(sources, source)
        return slopes - slopes[base], (self.precisions - self.precisions[base]) * sources.covariances[source]

    @staticmethod
    def measure(offsets: np.ndarray, covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.vecdot(offsets, offsets / covariances), sum_logs(covariances)

    @staticmethod
    def widened(within: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return within + offsets**2

    @staticmethod
    def log_dets_of(covariances: np.ndarray) -> np.ndarray:
        return sum_logs(covariances)

    @classmethod
    def pooled(cls, shares: np.ndarray, points: np.ndarray, within: np.ndarray) -> Self:
        means, scatters = np.empty_like(within), np.empty_like(within)
        for block in blocks(len(shares), points.size):
            # Sums about each group's heaviest point, because raw squares cancel far from the origin.
            anchors = points[shares[block].argmax(axis=1)]
            offsets, rows = points - anchors[:, None], shares[block, None]
            shifts, scatters[block] = diagonal.moments(
                np.ones(()), (rows @ offsets)[:, 0], (rows @ offsets**2)[:, 0]
            )
            means[block] = anchors + shifts
        return cls(means, within + scatters)


class FullGaussians(Gaussians):
    """Covariances are (K, d, d) matrices."""

    def __init__(self, means: np.ndarray, covariances: np.ndarray) -> None:
        super().__init__(means, covariances)
        self.roots = np.linalg.cholesky(covariances)
        # Inverting the upper triangle needs no pivoting, so axes in very different units stay accurate.
        self.whiteners = np.ascontiguousarray(np.linalg.inv(self.roots.mT).mT)
        self.precisions = self.whiteners.mT @ self.whiteners
        self.log_dets = _log_dets(self.roots)
        self._log_peaks = -0.5 * (self.log_dets[:, None] + self.dimension * LOG_2PI)

    def log_densities(self, points: np.ndarray) -> np.ndarray:
        table = np.empty((self.count, len(points)))
        for columns, coordinates in _in_columns(points):
            for rows in blocks(self.count, coordinates.size):
                white = self.whiteners[rows] @ (coordinates - self.means[rows, :, None])
                np.einsum("kdn,kdn->kn", white, white, out=table[rows, columns])
        table *= -0.5
        table += self._log_peaks
        return table

    def traces(self, covariances: np.ndarray) -> np.ndarray:
        return self.precisions.reshape(self.count, -1) @ covariances.reshape(len(covariances), -1).T

    def colour(self, chosen: np.ndarray | int, noise: np.ndarray) -> np.ndarray:
        return noise @ self.roots[chosen].mT

    def sigma_log_densities(self, sources: Gaussians, chosen: slice) -> np.ndarray:
        offsets = (sources.means[chosen] - self.means[:, None]) @ self.whiteners.mT
        steps = self.whiteners[:, None] @ (np.sqrt(self.dimension) * sources.roots[chosen])
        cross = (offsets[:, :, None] @ steps)[:, :, 0]
        return _either_side(self, offsets, offsets, cross, np.einsum("kcij,kcij->kcj", steps, steps))

    def whiten(self, vectors: np.ndarray) -> np.ndarray:
        return vectors @ self.whiteners.mT

    def slopes(self, sources: Gaussians, source: int) -> np.ndarray:
        offsets = (self.means - sources.means[source])[:, None] @ self.whiteners.mT
        return (offsets @ self.whiteners)[:, 0] @ sources.roots[source]

    def ratios(self, sources: Gaussians, source: int, base: int) -> tuple[np.ndarray, np.ndarray]:
        slopes, steps = self.slopes(sources, source), self.whiteners @ sources.roots[source]
        forms = steps.mT @ steps
        curvatures, axes = np.linalg.eigh(forms - forms[base])
        return ((slopes - slopes[base])[:, None] @ axes)[:, 0], curvatures

    @staticmethod
    def measure(offsets: np.ndarray, covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        roots = np.linalg.cholesky(covariances)
        white = np.empty_like(offsets)
        for axis in range(offsets.shape[-1]):  # forward substitution, which NumPy does not offer for stacks
            known = np.vecdot(roots[..., axis, :axis], white[..., :axis])
            white[..., axis] = (offsets[..., axis] - known) / roots[..., axis, axis]
        return np.vecdot(white, white), _log_dets(roots)

    @staticmethod
    def widened(within: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return _firm(within + offsets[:, :, None] * offsets[:, None])

    @staticmethod
    def log_dets_of(covariances: np.ndarray) -> np.ndarray:
        return _log_dets(np.linalg.cholesky(covariances))

    @classmethod
    def pooled(cls, shares: np.ndarray, points: np.ndarray, within: np.ndarray) -> Self:
        anchors = points[shares.argmax(axis=1)]
        shifts, squares = np.zeros_like(anchors), within.copy()
        for columns, coordinates in _in_columns(points):
            for rows in blocks(len(shares), coordinates.size):
                offsets = coordinates - anchors[rows, :, None]
                shifts[rows] += (offsets @ shares[rows, columns, None])[:, :, 0]
                squares[rows] += (offsets * shares[rows, None, columns]) @ offsets.mT
        squares = _firm(0.5 * (squares + squares.mT))
        return cls(anchors + shifts, squares - shifts[:, :, None] * shifts[:, None])


def _in_columns(points: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Blocks of points (N, d) as (d, n) arrays: NumPy is several times faster along a long last axis."""
    for block in blocks(len(points), max(points.shape[1], 32), 4 * CACHE_FLOATS):
        yield block, np.ascontiguousarray(points[block].T)


def _log_dets(roots: np.ndarray) -> np.ndarray:
    return 2 * np.log(roots.diagonal(axis1=-2, axis2=-1)).sum(axis=-1)


def _firm(covariances: np.ndarray) -> np.ndarray:
    """Raise the diagonal by a rounding error, or two needles far apart would merge into a singular matrix."""
    dimension = covariances.shape[-1]
    return covariances * (1 + 16 * dimension * _EPSILON * np.eye(dimension))


def _either_side(
    targets: Gaussians, offsets: np.ndarray, pulls: np.ndarray, cross: np.ndarray, squares: np.ndarray
) -> np.ndarray:
    """Log densities at δ ± a, from |δ ± a|² = |δ|² ± 2 δ·a + |a|² in each target's metric."""
    centres = np.vecdot(offsets, pulls) + targets.log_dets[:, None] + targets.dimension * LOG_2PI
    even = -0.5 * (centres[:, :, None] + squares)
    return np.concatenate([even - cross, even + cross], axis=-1)
