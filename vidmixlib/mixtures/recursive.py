"""A Gaussian mixture that follows a stream of data and forgets its past (Lindström et al., 2006)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vidmixlib.errors import InputError
from vidmixlib.mixtures.arrays import log_sum_exp


class ParameterTracks(NamedTuple):
    """The parameters after each of T batches."""

    weights: np.ndarray  # (T, ..., K)
    means: np.ndarray  # (T, ..., K, d)
    covariances: np.ndarray  # (T, ..., K, d, d)


class RecursiveMixture:
    """K Gaussians in d dimensions, each with the discounted count of the points that it has explained.

    `counts` is (..., K), `means` (..., K, d) and `covariances` (..., K, d, d). Leading axes hold independent
    mixtures, such as one for each pixel; `add`, `prune` and `merge` need a single mixture.

    Each update multiplies the weight of all earlier data by `forgetting`. `floor`, a number or (d,), is added
    to the variances whenever a density is evaluated, so no component can collapse and the estimates stay
    exact. With `diagonal`, densities ignore the correlations.
    """

    def __init__(
        self,
        counts: ArrayLike,
        means: ArrayLike,
        covariances: ArrayLike,
        forgetting: float = 0.99,
        floor: ArrayLike = 1e-9,
        diagonal: bool = False,
    ) -> None:
        self.counts, self.means, self.covariances = (np.array(a, float) for a in (counts, means, covariances))
        shapes = self.counts.shape, self.means.shape, self.covariances.shape
        if self.means.ndim < 2 or shapes != (shapes[1][:-1], shapes[1], shapes[1] + shapes[1][-1:]):
            raise InputError(f"counts, means and covariances must be (K,), (K, d), (K, d, d), not {shapes}")
        if not all(np.isfinite(array).all() for array in (self.counts, self.means, self.covariances)):
            raise InputError("counts, means and covariances must be finite")
        if (self.counts < 0).any() or (self.counts.sum(-1) <= 0).any():
            raise InputError("counts must not be negative, nor all zero")
        if not 0 < forgetting <= 1:
            raise InputError(f"forgetting must be above 0 and at most 1, not {forgetting}")
        self.forgetting, self.diagonal = forgetting, diagonal
        self.floor = np.eye(self.means.shape[-1]) * np.asarray(floor, float)
        if (np.linalg.eigvalsh(self._padded_covariances()) <= 0).any():
            raise InputError("covariances must be positive definite")

    @property
    def weights(self) -> np.ndarray:
        """(..., K) mixing proportions."""
        return self.counts / self.counts.sum(-1, keepdims=True)

    def log_joint(self, points: ArrayLike) -> np.ndarray:
        """log(weight * density) of points (..., N, d) under each component, as (..., N, K)."""
        roots = np.linalg.cholesky(self._padded_covariances())
        whitened = np.linalg.inv(roots) @ self._offsets(points, self.means)
        log_volume = np.log(np.sqrt(2 * np.pi) * np.diagonal(roots, axis1=-2, axis2=-1)).sum(-1)
        with np.errstate(divide="ignore"):  # an empty component has log weight -inf
            log_peak = np.log(self.weights) - log_volume
        return (log_peak[..., None] - 0.5 * np.square(whitened).sum(-2)).mT

    def log_density(self, points: ArrayLike) -> np.ndarray:
        """(..., N) log density of points (..., N, d)."""
        return log_sum_exp(np.moveaxis(self.log_joint(points), -1, 0))

    def responsibilities(self, points: ArrayLike) -> np.ndarray:
        """(..., N, K) posterior probability that each point came from each component."""
        log_joint = self.log_joint(points)
        return np.exp(log_joint - log_sum_exp(np.moveaxis(log_joint, -1, 0))[..., None])

    def update(
        self,
        points: ArrayLike,
        responsibilities: ArrayLike | None = None,
        forgetting: ArrayLike | None = None,
    ) -> None:
        """Take in one batch (..., N, d). `forgetting`, a number or (...,), replaces the usual factor once."""
        offsets = self._offsets(points, self.means)
        shares = self.responsibilities(points) if responsibilities is None else np.asarray(responsibilities)
        expected = (*self.counts.shape[:-1], offsets.shape[-1], self.counts.shape[-1])
        if shares.shape != expected or not (np.isfinite(shares) & (shares >= 0)).all():
            raise InputError(f"responsibilities must be {expected} finite numbers, none negative")
        # S = alpha * S + sum of P
        kept = np.asarray(self.forgetting if forgetting is None else forgetting)[..., None] * self.counts
        self.counts = kept + shares.sum(-2)
        divisor = np.where(self.counts > 0, self.counts, 1)
        new_share, old_share = shares.mT / divisor[..., None], np.where(self.counts > 0, kept / divisor, 1)
        shift = (offsets * new_share[..., None, :]).sum(-1)
        self.means = self.means + shift
        # Both scatters are taken about the new mean: raw second moments cancel badly far from the origin.
        offsets = offsets - shift[..., None]
        old_scatter = self.covariances + shift[..., :, None] * shift[..., None, :]
        new_scatter = (offsets * new_share[..., None, :]) @ offsets.mT
        self.covariances = old_share[..., None, None] * old_scatter + new_scatter

    def track(self, batches: Iterable[ArrayLike]) -> ParameterTracks:
        """Update on each batch in turn, and return the path that the parameters took."""
        history = []
        for batch in batches:
            self.update(batch)
            history.append((self.weights, self.means, self.covariances))
        if not history:
            raise InputError("there are no batches to track")
        return ParameterTracks(*map(np.array, zip(*history, strict=True)))

    def add(self, count: float, mean: ArrayLike, covariance: ArrayLike) -> None:
        """Introduce a component as if it had already explained `count` points."""
        self.counts = np.append(self.counts, count)
        self.means = np.concatenate([self.means, np.asarray(mean)[None]])
        self.covariances = np.concatenate([self.covariances, np.asarray(covariance)[None]])

    def prune(self, min_weight: float) -> None:
        """Remove the components lighter than `min_weight`, but never the heaviest."""
        self._keep(self.weights >= min(min_weight, self.weights.max()))

    def merge(self, max_divergence: float, max_components: int | None = None) -> None:
        """Pool the closest pair, keeping its moments, while it is too close or components are too many.

        Distance is the mean of the two Kullback-Leibler divergences, in nats.
        """
        while len(self.counts) > 1:
            divergences = self._divergences()
            if divergences.min() > max_divergence and len(self.counts) <= (max_components or np.inf):
                return
            first, second = pair = list(np.unravel_index(divergences.argmin(), divergences.shape))
            total = self.counts[pair].sum()
            shares = self.counts[pair] / total if total else np.full(2, 0.5)
            gap = self.means[first] - self.means[second]
            covariance = np.tensordot(shares, self.covariances[pair], 1) + shares.prod() * np.outer(gap, gap)
            self.add(total, shares @ self.means[pair], covariance)
            self._keep(np.delete(np.arange(len(self.counts)), pair))

    def _divergences(self) -> np.ndarray:
        """(K, K) symmetrised divergences, in which the log determinants cancel; inf on the diagonal."""
        covariances = self._padded_covariances()
        precisions, gaps = np.linalg.inv(covariances), self.means[:, None] - self.means
        one_way = np.einsum("iab,jab->ij", precisions, covariances) + ((gaps @ precisions) * gaps).sum(-1)
        divergences = (one_way + one_way.T) / 4 - self.means.shape[-1] / 2
        np.fill_diagonal(divergences, np.inf)
        return divergences

    def _keep(self, kept: np.ndarray) -> None:
        self.counts, self.means = self.counts[kept], self.means[kept]
        self.covariances = self.covariances[kept]

    def _padded_covariances(self) -> np.ndarray:
        return self.covariances * (np.eye(len(self.floor)) if self.diagonal else 1) + self.floor

    @staticmethod
    def _offsets(points: ArrayLike, means: np.ndarray) -> np.ndarray:
        """(..., K, d, N) points less means. The long axis comes last, where NumPy is fast."""
        points = np.asarray(points, float)
        if points.ndim != means.ndim or (points.shape[:-2], points.shape[-1]) != (
            means.shape[:-2],
            means.shape[-1],
        ):
            expected = ", ".join(map(str, (*means.shape[:-2], "N", means.shape[-1])))
            raise InputError(f"points must be ({expected}), not {points.shape}")
        if not np.isfinite(points).all():
            raise InputError("the points hold NaN or infinite values")
        return np.ascontiguousarray(points.mT)[..., None, :, :] - means[..., None]
