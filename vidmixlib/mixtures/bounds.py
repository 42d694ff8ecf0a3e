"""A guaranteed interval for KL(p ‖ q) = -H(p) - E_p log q, from the best of several bounds on each term."""

from collections.abc import Callable
from functools import cache, lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from vidmixlib.mixtures.arrays import CACHE_FLOATS, LOG_2PI, blocks, log_sum_exp, sum_logs
from vidmixlib.mixtures.divergence import matches, source_blocks
from vidmixlib.mixtures.gaussians import Gaussians
from vidmixlib.mixtures.mixture import Mixture, comparable, pool

_POWERS = 0.5 ** np.arange(0, 12, 0.5)
_SLABS = {1: 32, 2: 12, 3: 6}  # slabs along each direction, by the number of directions cut
_COUPLING_ROUNDS = 30
_VAST = np.finfo(float).max / 1000  # nats; the rounds would overflow
_ROUNDING = 1e-13  # of the terms' size: the interval is widened by this much


class Bounds(NamedTuple):
    lower: float
    upper: float


def kl_bounds(p: Mixture, q: Mixture) -> Bounds:
    """(lower, upper) with 0 ≤ lower ≤ KL(p ‖ q) ≤ upper, in nats. They meet for two single Gaussians."""
    p, q = comparable(p, q)
    least_entropy, most_entropy = _entropy_bounds(p)
    least_fit, most_fit = _averaged(_fit_terms, p, q)
    lower = -most_entropy - most_fit
    upper = min(-least_entropy - least_fit, _coupling(p, q))
    margin = _ROUNDING * (abs(least_entropy) + p.dimension)
    lower, upper = lower * (1 - _ROUNDING) - margin, max(upper, 0) * (1 + _ROUNDING) + margin
    return Bounds(float(np.clip(lower, 0, upper)), float(upper))


def _averaged(terms: Callable[[Gaussians, Mixture], list[np.ndarray]], p: Mixture, q: Mixture) -> np.ndarray:
    """The mean over p's components of each of `terms`, worked out in blocks."""
    return np.sum(
        [np.array(terms(sources, q)) @ p.weights[block] for block, sources in source_blocks(p, q)], 0
    )


def _fit_terms(sources: Gaussians, q: Mixture) -> list[np.ndarray]:
    """(C,) lower and upper bounds on E_c log q."""
    table, jensen = matches(sources, q), _jensen(q, *_pair_sums(q.gaussians, sources))
    return [_sliced(sources, q, table), np.minimum(jensen, _chernoff(sources, q, table))]


def _pair_sums(rows: Gaussians, columns: Gaussians) -> tuple[np.ndarray, np.ndarray]:
    """(S, C) squared distances between means under Σ_s + Σ_c, and the log determinants of those sums."""
    distances, log_dets = np.empty((2, rows.count, columns.count))
    for row in range(rows.count):
        for block in blocks(columns.count, columns.covariances[0].size):
            distances[row, block], log_dets[row, block] = rows.measure(
                columns.means[block] - rows.means[row], columns.covariances[block] + rows.covariances[row]
            )
    return distances, log_dets


def _jensen(q: Mixture, distances: np.ndarray, log_dets: np.ndarray) -> np.ndarray:
    """(C,) E_c log q ≤ log E_c q, and the integral of a product of two Gaussians is a Gaussian density."""
    return log_sum_exp(q.log_weights[:, None] - 0.5 * (distances + log_dets + q.dimension * LOG_2PI))


def _entropy_bounds(p: Mixture) -> tuple[float, float]:
    bhattacharyya, jensen, variational = _averaged(_entropy_terms, p, p)
    gaussian = pool(p.weights[None], p.gaussians).entropies()[0]  # it has most entropy for its covariance
    return max(bhattacharyya, jensen), min(variational, gaussian)


def _entropy_terms(parts: Gaussians, p: Mixture) -> list[np.ndarray]:
    """(C,) the terms of two lower bounds on H(p), and of an upper one: Eq. 7 with p in both roles."""
    distances, log_dets = _pair_sums(p.gaussians, parts)
    # Kolchinsky and Tracey: H(p) ≥ Σ π_c (H(N_c) - log Σ π_k ∫ √(N_c N_k)).
    unlikeness = log_dets - p.dimension * np.log(2) - 0.5 * (parts.log_dets + p.gaussians.log_dets[:, None])
    log_overlaps = -0.25 * distances - 0.5 * unlikeness
    bhattacharyya = parts.entropies() - log_sum_exp(p.log_weights[:, None] + log_overlaps)
    return [bhattacharyya, -_jensen(p, distances, log_dets), -_sliced(parts, p, matches(parts, p))]


def _sliced(sources: Gaussians, q: Mixture, table: np.ndarray) -> np.ndarray:
    """(C,) lower bounds on E_c log q: Eq. 7, with an assignment for each cell of a component.

    Eq. 7 loses where a component straddles the border between two terms of q. It needs only a mean and a
    covariance, and those are known exactly for a Gaussian cut into slabs, so cut across those borders.
    """
    bounds = log_sum_exp(table)
    if q.n_components == 1:
        return bounds
    n_near = max(CACHE_FLOATS // q.dimension, 16)  # in very many dimensions the rest keep one assignment
    for source in np.flatnonzero(np.isfinite(table).all(axis=0)).tolist():
        near, far = np.split(np.argsort(-table[:, source], kind="stable"), [n_near])
        in_cells = table[near, source, None] + _cell_changes(sources, source, q.gaussians[near])
        bounds[source] = np.logaddexp.reduce([log_sum_exp(in_cells).mean(), *table[far, source]])
    return bounds


def _cell_changes(sources: Gaussians, source: int, targets: Gaussians) -> np.ndarray:
    """(S, cells) E log N_s within each cell of a source, less that overall. Targets come best first."""
    slopes = targets.slopes(sources, source)
    directions = np.linalg.qr((slopes[1 : 1 + max(_SLABS)] - slopes[0]).T).Q
    centres, excess = _cells(directions.shape[1])
    steps = targets.whiten(sources.colour(source, directions.T))
    curvatures = (steps @ steps.mT).reshape(targets.count, -1)
    return slopes @ directions @ centres.T - 0.5 * curvatures @ excess.T


@cache
def _cells(n_directions: int) -> tuple[np.ndarray, np.ndarray]:
    """E z (cells, m) and E z zᵀ - I (cells, m²) in a grid of equally likely cells of N(0, I)."""
    slabs, normal = _SLABS[n_directions], NormalDist()
    edges = np.array([normal.inv_cdf(step / slabs) for step in range(1, slabs)])
    heights = np.exp(-0.5 * (edges**2 + LOG_2PI))
    first, second = (-slabs * np.diff(values, prepend=0, append=0) for values in (heights, edges * heights))
    grid = np.indices((slabs,) * n_directions).reshape(n_directions, -1).T
    excess = np.where(np.eye(n_directions), second[grid, None], first[grid, None] * first[grid][:, None])
    return first[grid], excess.reshape(len(grid), -1)


def _chernoff(sources: Gaussians, q: Mixture, table: np.ndarray) -> np.ndarray:
    """(C,) upper bounds on E_c log q that are tight where one component of q dominates.

    With r_s the ratio of q's term s to its best term, log q = log best + log Σ r_s. For 0 < a ≤ 1,
    Σ r_s ≤ (Σ r_s^a)^(1/a), so by Jensen's inequality E log Σ r_s ≤ (1/a) log Σ E r_s^a.
    """
    at_means = q.log_weights[:, None] + q.gaussians.log_densities(sources.means)
    bounds = table.max(axis=0)
    for source, best in enumerate(table.argmax(axis=0)):
        if np.isfinite(bounds[source]):
            slopes, curvatures = q.gaussians.ratios(sources, source, best)
            bounds[source] += _least_slack(at_means[:, source] - at_means[best, source], slopes, curvatures)
    return bounds


def _least_slack(levels: np.ndarray, slopes: np.ndarray, curvatures: np.ndarray) -> float:
    """The least (1/a) log Σ_s E r_s^a, where log r_s = level + Σ_i (slope z_i - ½ curvature z_i²)."""
    powers = _POWERS[_POWERS * curvatures.min() > -0.99, None]  # beyond -1 the expectation is infinite
    with np.errstate(over="ignore", invalid="ignore"):
        # Any power gives a bound. Where few are affordable, choose them as if log r were Gaussian.
        means = levels - 0.5 * curvatures.sum(axis=1)
        variances = np.vecdot(slopes, slopes) + 0.5 * np.vecdot(curvatures, curvatures)
        guesses = log_sum_exp((powers * means + 0.5 * powers**2 * variances).T) / powers[:, 0]
        powers = powers[np.argsort(guesses, kind="stable")[: max(CACHE_FLOATS // slopes.size, 1)]]
        log_moments = powers * levels
        for rows in blocks(len(levels), slopes.shape[1]):
            widths = 1 + powers[:, None] * curvatures[rows]
            spread = powers**2 * np.vecdot(slopes[rows], slopes[rows] / widths)
            log_moments[:, rows] += 0.5 * (spread - sum_logs(widths))
        return np.fmin.reduce(log_sum_exp(log_moments.T) / powers[:, 0], initial=np.inf)


def _coupling(p: Mixture, q: Mixture) -> float:
    """Hershey and Olsen's upper bound, which stays tight for similar mixtures whose components overlap.

    Share out p's weights as φ (S, C) and q's as ψ. Then KL(p ‖ q) ≤ Σ φ (log(φ / ψ) + KL(N_c ‖ N_s)),
    and the best φ for a given ψ, like the best ψ for a given φ, has a closed form. After k rounds, log φ is
    a term for each row, plus one for each column, less (k + 1) KL: so no whole table need be kept.
    """
    parts = list(source_blocks(p, q))

    @lru_cache(maxsize=1)
    def divergences(part: int) -> np.ndarray:
        sources = parts[part][1]
        return np.maximum(-q.gaussians.expected_log_densities(sources) - sources.entropies(), 0)

    rows, columns = np.zeros((q.n_components, 1)), p.log_weights.copy()
    terms, paired = np.zeros((2, p.n_components))
    for rounds in range(_COUPLING_ROUNDS + 1):
        log_totals = []
        for part, (block, _) in enumerate(parts):
            if not (table := divergences(part)).max() < _VAST:
                return np.inf
            log_phi = rows + columns[block] - (rounds + 1) * table
            if rounds:  # the rows were last scaled for ψ, and the columns now are for φ
                terms[block] = p.log_weights[block] - log_sum_exp(log_phi)
                columns[block] += terms[block]
                log_phi += terms[block]
            elif p.n_components == q.n_components:
                paired[block] = table.diagonal(-block.start)
            log_totals.append(log_sum_exp(log_phi.T))
        rows += (q.log_weights - log_sum_exp(np.array(log_totals)))[:, None]
    bound = p.weights @ terms
    if p.n_components == q.n_components:  # pairing in order, which the rounds approach only slowly
        bound = min(bound, p.weights @ (p.log_weights - q.log_weights + paired))
    return bound
