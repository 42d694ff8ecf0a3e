"""A Gaussian mixture that is checked once and never changes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vidmixlib.errors import InputError
from vidmixlib.mixtures import checks
from vidmixlib.mixtures.arrays import BATCH_FLOATS, blocks, log_sum_exp
from vidmixlib.mixtures.gaussians import DiagonalGaussians, FullGaussians, Gaussians

Seed = int | np.random.Generator | None
_BATCH_POINTS = 2048


class Mixture:
    """A weighted sum of K Gaussians in d dimensions.

    Args:
        weights: (K,), none negative. They are scaled to sum to one; `total_weight` keeps their sum.
        means: (K, d), or (K,) in one dimension.
        covariances: (K, d) variances or (K, d, d) matrices, or (K,) in one dimension.

    The arrays are copied, and the copies are read-only.
    """

    def __init__(self, weights: ArrayLike, means: ArrayLike, covariances: ArrayLike) -> None:
        weights, means, covariances = checks.parameters(weights, means, covariances)
        self.total_weight = float(weights.sum())
        self._weights = weights / self.total_weight
        with np.errstate(divide="ignore"):
            self.log_weights = np.log(self._weights)
        for array in (self._weights, self.log_weights, means, covariances):
            array.flags.writeable = False
        kind = DiagonalGaussians if covariances.ndim == 2 else FullGaussians
        try:
            self.gaussians: Gaussians = kind(means, covariances)
        except np.linalg.LinAlgError:
            index = [checks.is_indefinite(matrix) for matrix in covariances].index(True)
            raise InputError(f"component {index} has a covariance that is not positive definite") from None
        self._has_zero_weights = not self._weights.all()

    @classmethod
    def from_sklearn(cls, model: Any) -> "Mixture":
        """Copy a fitted `GaussianMixture` or `BayesianGaussianMixture` of any covariance type."""
        if not all(
            hasattr(model, name) for name in ("weights_", "means_", "covariances_", "covariance_type")
        ):
            raise InputError(
                f"expected a fitted scikit-learn mixture, and this {type(model).__name__} is not"
            )
        count, dimension = np.shape(model.means_)
        covariances = np.asarray(model.covariances_)
        if model.covariance_type == "tied":
            covariances = np.broadcast_to(covariances, (count, dimension, dimension))
        elif model.covariance_type == "spherical":
            covariances = np.broadcast_to(covariances[:, None], (count, dimension))
        return cls(model.weights_, model.means_, covariances)

    @property
    def weights(self) -> np.ndarray:
        """(K,), summing to one."""
        return self._weights

    @property
    def means(self) -> np.ndarray:
        """(K, d)."""
        return self.gaussians.means

    @property
    def covariances(self) -> np.ndarray:
        """(K, d) variances or (K, d, d) matrices."""
        return self.gaussians.covariances

    @property
    def n_components(self) -> int:
        return self.gaussians.count

    @property
    def dimension(self) -> int:
        return self.gaussians.dimension

    @property
    def is_diagonal(self) -> bool:
        return self.covariances.ndim == 2

    def __repr__(self) -> str:
        form = "diagonal" if self.is_diagonal else "full"
        return f"Mixture(n_components={self.n_components}, dimension={self.dimension}, {form} covariances)"

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The whole mixture's mean (d,) and covariance: (d, d), or its diagonal for a diagonal mixture."""
        whole = pool(self.weights[None], self.gaussians)
        return whole.means[0], whole.covariances[0]

    def to_full(self) -> "Mixture":
        """The same density with (K, d, d) covariances."""
        if not self.is_diagonal:
            return self
        matrices = self.covariances[:, :, None] * np.eye(self.dimension)
        return Mixture(self.weights * self.total_weight, self.means, matrices)

    def pruned(self) -> "Mixture":
        """The same density without its components of zero weight."""
        return self.subset(self.weights > 0) if self._has_zero_weights else self

    def subset(self, kept: np.ndarray) -> "Mixture":
        """The components that an index array or a mask picks, with the weights they were given."""
        return Mixture(self.weights[kept] * self.total_weight, self.means[kept], self.covariances[kept])

    def origin(self) -> np.ndarray:
        """(d,) the point nearest zero in the box around the means. Measuring from it loses no precision."""
        return np.clip(0, self.means.min(axis=0), self.means.max(axis=0))

    def shifted(self, offset: np.ndarray) -> "Mixture":
        """The same mixture moved by offset (d,)."""
        return Mixture(self.weights * self.total_weight, self.means + offset, self.covariances)

    def log_density(self, points: ArrayLike) -> np.ndarray:
        """The log density (...) at points (..., d). In one dimension a flat list of points will do."""
        points = checks.as_floats(points, "points", "point")
        if self.dimension == 1 and points.ndim < 2:
            points = points[..., None]
        if points.shape[-1:] != (self.dimension,):
            raise InputError(f"points of shape {points.shape} do not have dimension {self.dimension}")
        rows = points.reshape(-1, self.dimension)
        checks.refuse(~np.isfinite(rows), "has NaN or infinity in it", "point")
        result = np.empty(len(rows))
        for block in _batches(len(rows), self.dimension + self.n_components):
            result[block] = log_sum_exp(self.log_weights[:, None] + self.gaussians.log_densities(rows[block]))
        return result.reshape(points.shape[:-1])[()]

    def sample(self, n_samples: int, seed: Seed = 0) -> np.ndarray:
        """(n_samples, d) independent draws in random order. `seed=None` gives new draws at each call."""
        n_samples = checks.whole_number(n_samples, "n_samples", 0)
        rng = checks.generator(seed)
        points = np.empty((n_samples, self.dimension))
        places, done = rng.permutation(n_samples), 0
        for batch in draw_batches(self, n_samples, rng):
            points[places[done : done + len(batch)]] = batch
            done += len(batch)
        return points


def _batches(n_points: int, floats_each: int) -> Iterator[slice]:
    """Few enough points that temporaries reuse warm memory, which is faster than asking for fresh pages."""
    return blocks(n_points, max(floats_each, BATCH_FLOATS // _BATCH_POINTS), BATCH_FLOATS)


def draw_batches(mixture: Mixture, n_samples: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Independent draws in batches (N, d) of bounded size, each sorted by component."""
    for block in _batches(n_samples, mixture.dimension):
        counts = rng.multinomial(len(range(n_samples)[block]), mixture.weights)
        points = rng.standard_normal((counts.sum(), mixture.dimension))
        ends = counts.cumsum()
        for component in np.flatnonzero(counts).tolist():
            own = points[ends[component] - counts[component] : ends[component]]
            own[:] = mixture.means[component] + mixture.gaussians.colour(component, own)
        yield points


def pool(masses: np.ndarray, sources: Gaussians) -> Gaussians:
    """Eq. 9: one Gaussian for each row of masses (S, C), with the moments of the sources so weighted."""
    shares = masses / masses.sum(axis=1, keepdims=True)
    return sources.pooled(shares, sources.means, np.tensordot(shares, sources.covariances, 1))


def require_mixture(value: Any, name: str) -> None:
    if not isinstance(value, Mixture):
        raise InputError(f"{name} must be a Mixture, not {type(value).__name__}; see Mixture.from_sklearn")


def comparable(p: Mixture, q: Mixture) -> tuple[Mixture, Mixture]:
    """The same two densities with covariances of one form and no zero weights."""
    require_mixture(p, "p")
    require_mixture(q, "q")
    if p.dimension != q.dimension:
        raise InputError(
            f"the components of p have dimension {p.dimension} but those of q have {q.dimension}"
        )
    p, q = p.pruned(), q.pruned()
    return (p, q) if p.is_diagonal == q.is_diagonal else (p.to_full(), q.to_full())
