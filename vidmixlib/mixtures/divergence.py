"""Estimates of KL(p ‖ q) between Gaussian mixtures, in nats. Equation numbers are Petrovic et al.'s."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.mixtures import checks, fragments
from vidmixlib.mixtures.arrays import BATCH_FLOATS, blocks, log_sum_exp
from vidmixlib.mixtures.gaussians import Gaussians
from vidmixlib.mixtures.mixture import Mixture, Seed, comparable, draw_batches


class Estimate(NamedTuple):
    value: float
    standard_error: float


def kl_divergence(
    p: Mixture, q: Mixture, method: str = "auto", *, n_samples: int = 10_000, seed: Seed = 0
) -> float:
    """KL(p ‖ q) in nats. Every method but Monte Carlo is exact for two single Gaussians.

    Args:
        method: one of

            - "auto": accurate, never negative, and zero when q is p. It averages log(p / q) over shells of
              sigma points or, where `n_samples` are too few for those, over draws.
            - "variational": a fast upper bound, which is above zero even when q is p.
            - "unscented": one shell of sigma points. Fast, and best in tens of dimensions. Can be negative.
            - "monte_carlo": unbiased. Can be negative. `kl_monte_carlo` adds the standard error.
            - "hershey_olsen": zero when p is q. Can be negative.
            - "goldberger": matches each component of p to one of q. Can be negative.
        n_samples, seed: for "auto" and "monte_carlo".
    """
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    if method == "monte_carlo":
        return kl_monte_carlo(p, q, n_samples=n_samples, seed=seed).value
    p, q = comparable(p, q)
    if method == "auto":
        return max(_best_estimate(p, q, checks.whole_number(n_samples, "n_samples", 2), seed), 0.0)
    return float(p.weights @ _TERMS[method](p, q))


def _best_estimate(p: Mixture, q: Mixture, n_points: int, seed: Seed) -> float:
    if p.n_components == q.n_components == 1:
        return float(_hershey_olsen(p, q)[0])
    if p.dimension > fragments.MOST_DIMENSIONS or 2 * p.means.size > n_points:
        return kl_monte_carlo(p, q, n_samples=n_points, seed=seed).value
    p, q = _near_origin(p, q)
    points = fragments.as_points(p.weights, p.gaussians, n_points)
    return float(points.weights @ (p.log_density(points.means) - q.log_density(points.means)))


def _near_origin(p: Mixture, q: Mixture) -> tuple[Mixture, Mixture]:
    """Far from the origin, points would round to a grid coarser than the components."""
    origin = p.origin()
    return (p.shifted(-origin), q.shifted(-origin)) if origin.any() else (p, q)


def kl_monte_carlo(p: Mixture, q: Mixture, *, n_samples: int = 10_000, seed: Seed = 0) -> Estimate:
    """The mean of log(p / q) over draws from p (Eq. 10), with its standard error."""
    n_samples = checks.whole_number(n_samples, "n_samples", 2)
    p, q = _near_origin(*comparable(p, q))
    batches = draw_batches(p, n_samples, checks.generator(seed))
    ratios = np.concatenate([p.log_density(points) - q.log_density(points) for points in batches])
    return Estimate(float(ratios.mean()), float(ratios.std(ddof=1) / np.sqrt(n_samples)))


def matches(sources: Gaussians, q: Mixture) -> np.ndarray:
    """(S, C) log π_s + E log N_s under each source c: the exponent of Eq. 8."""
    return q.log_weights[:, None] + q.gaussians.expected_log_densities(sources)


def source_blocks(p: Mixture, q: Mixture) -> Iterator[tuple[slice, Gaussians]]:
    """p's components, so few at a time that a table of them against q's stays small."""
    for block in blocks(p.n_components, q.n_components, BATCH_FLOATS):
        yield block, p.gaussians if block.stop - block.start >= p.n_components else p.gaussians[block]


def _each_column(reduce: Callable[[np.ndarray], np.ndarray], p: Mixture, q: Mixture) -> np.ndarray:
    """(C,) the table of `matches`, reduced over q's components."""
    return np.concatenate([reduce(matches(sources, q)) for _, sources in source_blocks(p, q)])


# Each method gives one term (C,) for each component of p, an estimate of E log(p / q) under it.


def _variational(p: Mixture, q: Mixture) -> np.ndarray:
    # Eq. 7 at its best assignments bounds E log q, and H(p) ≥ Σ π_c H(N_c) is Eq. 14 corrected.
    return -p.gaussians.entropies() - _each_column(log_sum_exp, p, q)


def _hershey_olsen(p: Mixture, q: Mixture) -> np.ndarray:
    return _each_column(log_sum_exp, p, p) - _each_column(log_sum_exp, p, q)


def _goldberger(p: Mixture, q: Mixture) -> np.ndarray:
    return p.log_weights - p.gaussians.entropies() - _each_column(partial(np.max, axis=0), p, q)


def _unscented(p: Mixture, q: Mixture) -> np.ndarray:
    return _sigma_average(p, p) - _sigma_average(p, q)


def _sigma_average(p: Mixture, q: Mixture) -> np.ndarray:
    """(C,) the mean of log q over the 2d sigma points of each component of p (Eq. 11)."""
    averages = np.empty(p.n_components)
    for block in blocks(p.n_components, q.covariances.size):
        log_joint = q.gaussians.sigma_log_densities(p.gaussians, block)
        log_joint += q.log_weights[:, None, None]
        averages[block] = log_sum_exp(log_joint).mean(axis=1)
    return averages


_TERMS: dict[str, Callable[[Mixture, Mixture], np.ndarray]] = {
    "variational": _variational,
    "unscented": _unscented,
    "hershey_olsen": _hershey_olsen,
    "goldberger": _goldberger,
}
METHODS = ("auto", *_TERMS, "monte_carlo")
