"""Fit a smaller mixture to a larger one without any data (Petrovic et al. 2006, Eq. 7 to 9)."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.mixtures import checks, fragments, greedy
from vidmixlib.mixtures.arrays import softmax
from vidmixlib.mixtures.divergence import matches
from vidmixlib.mixtures.gaussians import Gaussians
from vidmixlib.mixtures.mixture import Mixture, pool, require_mixture

METHODS = ("sigma_points", "em", "runnalls")
# An iteration is worth its time if it gains so many nats for each number that it touches, up to a limit.
_GAIN_PER_FLOAT, _MOST_GAIN = 8e-9, 0.02


class Reduction(NamedTuple):
    """A mixture of S components and how it came from one of C.

    Attributes:
        mixture: the result.
        assignments: (C, S) q_c(s), the share of each old component in each new one. Rows sum to one.
        bounds: Eq. 7, a lower bound on E log q, at the start and after each iteration. It never falls.
            With sigma points the expectation is over the fragments that stand in for p.
    """

    mixture: Mixture
    assignments: np.ndarray
    bounds: np.ndarray


class _Fit(NamedTuple):
    masses: np.ndarray  # (S, C) π_c q_c(s)
    targets: Gaussians


class _Step(NamedTuple):
    fit: _Fit
    bound: float


def reduce_mixture(p: Mixture, n_components: int, method: str = "sigma_points") -> Mixture:
    """A mixture q of n_components with a small KL(p ‖ q) and p's total weight, mean and covariance.

    Covariances keep their form, and a mixture that is small enough already is returned as it is. The result
    is the same at every call. `fit_reduction` also gives the assignments and the bound.

    Args:
        method: one of

            - "sigma_points": the EM on narrow fragments of each component. The most accurate.
            - "em": the EM on whole components, as published. Components collapse where they overlap.
            - "runnalls": greedy merging of pairs.
    """
    return fit_reduction(p, n_components, method).mixture


def fit_reduction(
    p: Mixture,
    n_components: int,
    method: str = "sigma_points",
    *,
    max_iterations: int = 200,
    tolerance: float | None = None,
) -> Reduction:
    """`reduce_mixture`, with its workings.

    The EM stops after an iteration that gains no more than `tolerance` nats. The default grows with
    the cost of an iteration, up to 0.02. With sigma points it also stops when it no longer gains on a
    second set of fragments.
    """
    require_mixture(p, "p")
    n_components = checks.whole_number(n_components, "n_components", 1)
    max_iterations = checks.whole_number(max_iterations, "max_iterations", 0)
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    if tolerance is not None and not (isinstance(tolerance, int | float | np.floating) and tolerance >= 0):
        raise InputError(f"tolerance must be at least 0, not {tolerance!r}")
    if n_components >= np.count_nonzero(p.weights):
        return _without_merging(p, n_components)

    origin = p.origin()
    live = p.pruned().shifted(-origin)
    grouping = greedy.runnalls if method == "runnalls" else greedy.start
    masses = greedy.one_hot(grouping(live.weights, live.gaussians, n_components)) * live.weights
    fit = _Fit(masses, pool(masses, live.gaussians))
    if method == "sigma_points" and p.dimension <= fragments.MOST_DIMENSIONS:
        sources = fragments.for_fitting(live.weights, live.gaussians, n_components)
        steps = _checked(
            _iterate(sources, fit, tolerance), fragments.for_checking(live.weights, live.gaussians)
        )
    else:
        steps = _iterate(fragments.whole(live.weights, live.gaussians), fit, tolerance)
    bounds = []
    for step in islice(steps, 1 if method == "runnalls" else 1 + max_iterations):
        fit = step.fit
        bounds.append(step.bound)
    q = Mixture(fit.masses.sum(axis=1) * p.total_weight, fit.targets.means + origin, fit.targets.covariances)
    return Reduction(q, _assignments(p, q, fit.masses), np.array(bounds))


def _expect(sources: fragments.Fragments, fit: _Fit) -> tuple[np.ndarray, float]:
    """Eq. 8 as masses (S, N), and the value of Eq. 7 that they give."""
    table = sources.expected_log_densities(fit.targets)
    table += np.log(fit.masses.sum(axis=1, keepdims=True))
    masses, log_evidence = softmax(table)
    masses *= sources.weights
    return masses, float(np.sum(sources.weights * log_evidence))


def _maximise(sources: fragments.Fragments, masses: np.ndarray, kind: type[Gaussians]) -> _Fit:
    """Eq. 9."""
    by_component = sources.by_component(masses)
    totals = by_component.sum(axis=1, keepdims=True)
    within = np.tensordot(by_component / totals, sources.covariances, 1)
    return _Fit(by_component, kind.pooled(masses / totals, sources.means, within))


def _iterate(sources: fragments.Fragments, fit: _Fit, tolerance: float | None) -> Iterator[_Step]:
    """The start, then each EM iteration until the gain is within tolerance."""
    if tolerance is None:
        tolerance = min(_GAIN_PER_FLOAT * sources.means.size * fit.targets.count, _MOST_GAIN)
    masses, bound = _expect(sources, fit)
    yield _Step(fit, bound)
    gain = np.inf
    while gain > tolerance:
        fit, previous = _maximise(sources, masses, type(fit.targets)), bound
        masses, bound = _expect(sources, fit)
        gain = bound - previous
        if gain > 0:  # at a fixed point, rounding can go either way
            yield _Step(fit, bound)


def _checked(steps: Iterator[_Step], held_out: fragments.Fragments) -> Iterator[_Step]:
    """The steps, for as long as they also gain on fragments that they were not fitted to."""
    best = -np.inf
    for step in steps:
        score = _expect(held_out, step.fit)[1]
        if score < best:
            return
        best = score
        yield step


def _without_merging(p: Mixture, n_components: int) -> Reduction:
    """Drop components of zero weight, if any must go."""
    kept = np.sort(np.argsort(-p.weights, kind="stable")[:n_components])
    q = p if len(kept) == p.n_components else p.subset(kept)
    assignments, log_evidence = softmax(matches(p.gaussians, q))
    assignments[:, kept] = np.eye(len(kept))
    return Reduction(q, assignments.T, np.array([p.weights @ log_evidence]))


def _assignments(p: Mixture, q: Mixture, masses: np.ndarray) -> np.ndarray:
    """(C, S) shares. Components of zero weight took no part in the fit, and get those of Eq. 8."""
    live = p.weights > 0
    shares = np.empty((q.n_components, p.n_components)) if live.all() else softmax(matches(p.gaussians, q))[0]
    totals = masses.sum(axis=0)
    shares[:, live] = np.divide(masses, totals, out=np.full_like(masses, 1 / len(masses)), where=totals > 0)
    return shares.T
