"""Estimates of KL(p ‖ q) between Gaussian mixtures, in nats. Equation numbers are Petrovic et al.'s."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.mixtures import checks
from vidmixlib.mixtures.arrays import blocks, log_sum_exp
from vidmixlib.mixtures.mixture import Mixture, Seed, comparable, draw_batches


class Estimate(NamedTuple):
    value: float
    standard_error: float


def kl_divergence(
    p: Mixture, q: Mixture, method: str = "variational", *, n_samples: int = 10_000, seed: Seed = 0
) -> float:
    """KL(p ‖ q) in nats. Every method but Monte Carlo is exact for two single Gaussians.

    Args:
        method: one of

            - "variational": a fast upper bound, which is above zero even when q is p.
            - "unscented": the most accurate without sampling, in tens of dimensions. Can be negative.
            - "monte_carlo": unbiased. Can be negative. `kl_monte_carlo` adds the standard error.
            - "hershey_olsen": zero when p is q. Can be negative.
            - "goldberger": matches each component of p to one of q. Can be negative.
        n_samples, seed: for "monte_carlo".
    """
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    if method == "monte_carlo":
        return kl_monte_carlo(p, q, n_samples=n_samples, seed=seed).value
    p, q = comparable(p, q)
    return float(p.weights @ _TERMS[method](p, q))


def kl_monte_carlo(p: Mixture, q: Mixture, *, n_samples: int = 10_000, seed: Seed = 0) -> Estimate:
    """The mean of log(p / q) over draws from p (Eq. 10), with its standard error."""
    n_samples = checks.whole_number(n_samples, "n_samples", 2)
    p, q = comparable(p, q)
    # Far from the origin, draws would round to a grid coarser than the components.
    origin = p.origin()
    if origin.any():
        p, q = p.shifted(-origin), q.shifted(-origin)
    batches = draw_batches(p, n_samples, checks.generator(seed))
    ratios = np.concatenate([p.log_density(points) - q.log_density(points) for points in batches])
    return Estimate(float(ratios.mean()), float(ratios.std(ddof=1) / np.sqrt(n_samples)))


def matches(p: Mixture, q: Mixture) -> np.ndarray:
    """(S, C) log π_s + E log N_s under component c of p: the exponent of Eq. 8."""
    return q.log_weights[:, None] + q.gaussians.expected_log_densities(p.gaussians)


# Each method gives one term (C,) for each component of p, an estimate of E log(p / q) under it.


def _variational(p: Mixture, q: Mixture) -> np.ndarray:
    # Eq. 7 at its best assignments bounds E log q, and H(p) ≥ Σ π_c H(N_c) is Eq. 14 corrected.
    return -p.gaussians.entropies() - log_sum_exp(matches(p, q))


def _hershey_olsen(p: Mixture, q: Mixture) -> np.ndarray:
    return log_sum_exp(matches(p, p)) - log_sum_exp(matches(p, q))


def _goldberger(p: Mixture, q: Mixture) -> np.ndarray:
    return p.log_weights - p.gaussians.entropies() - matches(p, q).max(axis=0)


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
METHODS = (*_TERMS, "monte_carlo")
