from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from sklearn.mixture import GaussianMixture

from vidmixlib import InputError, Mixture, kl_bounds, kl_divergence, reduce_mixture
from vidmixlib.mixtures import fit_reduction, fragments
from vidmixlib.mixtures.experiments import random_mixture
from vidmixlib.mixtures.reduction import METHODS

every_method = pytest.mark.parametrize("method", METHODS)


def merged(p, masses):
    """Eq. 9 for one target, as a loop."""
    shares = masses / masses.sum()
    mean = shares @ p.means
    square = np.square if p.is_diagonal else lambda offset: np.outer(offset, offset)
    parts = zip(shares, p.means, p.covariances, strict=True)
    return masses.sum(), mean, sum(share * (covariance + square(m - mean)) for share, m, covariance in parts)


def assert_same(q, parts):
    for ours, expected in zip((q.weights, q.means, q.covariances), zip(*parts, strict=True), strict=True):
        assert_allclose(ours, expected, atol=1e-10)


def assert_moments_kept(p, q):
    assert q.total_weight == approx(p.total_weight, rel=1e-12)
    for before, after in zip(merged(p, p.weights), merged(q, q.weights), strict=True):
        assert_allclose(after, before, rtol=1e-9, atol=1e-11 * np.abs(before).max())


@every_method
@pytest.mark.parametrize(("count", "dimension", "size"), [(2, 1, 1), (9, 1, 3), (70, 3, 5), (12, 70, 4)])
def test_moments_are_kept_and_assignments_explain_the_weights(draw, method, count, dimension, size):
    p = draw(count, count, dimension)
    before = p.weights.copy(), p.means.copy(), p.covariances.copy()
    q, assignments, _ = fit_reduction(p, size, method)
    assert (q.n_components, q.is_diagonal) == (size, p.is_diagonal)
    assert_moments_kept(p, q)
    assert_allclose(assignments.sum(axis=1), 1)
    assert_allclose(p.weights @ assignments, q.weights)
    assert_same(p, zip(*before, strict=True))
    assert_array_equal(reduce_mixture(p, size, method).means, q.means)


def test_each_em_iteration_is_equations_8_and_9(draw, gaussian_kls):
    p = draw(0, 15, 2, spread=2)
    entropies = 0.5 * np.linalg.slogdet(2 * np.pi * np.e * p.to_full().covariances)[1]
    q = fit_reduction(p, 4, "em", max_iterations=0).mixture
    for iteration in range(1, 6):
        joint = q.weights * np.exp(-gaussian_kls(p, q) - entropies[:, None])
        shares = joint / joint.sum(axis=1, keepdims=True)
        q, assignments, bounds = fit_reduction(p, 4, "em", max_iterations=iteration, tolerance=0)
        assert_allclose(assignments, shares, atol=1e-12)
        assert_same(q, [merged(p, p.weights * column) for column in shares.T])
        assert bounds[-2] == approx(p.weights @ np.log(joint.sum(axis=1)))
        assert -entropies @ p.weights - bounds[-1] == approx(kl_divergence(p, q, "variational"))


@pytest.mark.parametrize("method", ["em", "sigma_points"])
def test_the_bound_never_worsens(draw, method):
    # A faulty step would end the run, so it must also keep going for long.
    for seed in range(4):
        bounds = fit_reduction(draw(seed, 60, 2, spread=3), 5, method, max_iterations=8, tolerance=0).bounds
        assert len(bounds) == 9 and (np.diff(bounds) > 0).all()


@pytest.mark.parametrize("seed", range(3))
def test_runnalls_matches_a_search_of_all_pairs(draw, seed):
    p = draw(seed, 14, 2)

    def volume(group):
        weight, _, covariance = merged(p, p.weights * group)
        return weight * (np.log(covariance).sum() if p.is_diagonal else np.linalg.slogdet(covariance)[1])

    groups = list(np.eye(14))
    while len(groups) > 3:
        pairs = combinations(enumerate(groups), 2)
        _, i, j = min((volume(a + b) - volume(a) - volume(b), i, j) for (i, a), (j, b) in pairs)
        groups[i] = groups[i] + groups.pop(j)
    assert_same(reduce_mixture(p, 3, "runnalls"), [merged(p, p.weights * group) for group in groups])


def test_pieces_have_their_components_moments(draw):
    p = draw(0, 6, 3)
    split = fragments.for_fitting(p.weights, p.gaussians, n_targets=2)
    owners = np.repeat(np.arange(6), split.counts)
    fine = Mixture(split.weights, split.means, split.covariances[owners])
    assert_same(p, [merged(fine, fine.weights * (owners == component)) for component in range(6)])


def test_whole_components_collapse_and_the_default_does_not(integrate):
    p = Mixture(np.ones(9), np.linspace(-2, 2, 9), np.ones(9))
    collapsed, default = reduce_mixture(p, 2, "em"), reduce_mixture(p, 2)
    assert np.ptp(collapsed.means) < 0.05 and np.ptp(default.means) > 1.5
    assert integrate(p, default) < 0.05 * integrate(p, collapsed)


def test_sigma_points_do_not_overfit_broad_components():
    p = random_mixture(12, 20, 8.0, np.random.default_rng(0))
    default, greedy = (kl_divergence(p, reduce_mixture(p, 6, m), "monte_carlo") for m in METHODS[::2])
    assert default < 1.05 * greedy


def test_planted_clusters_are_found_whatever_their_weight_or_order(draw):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(5), [150, 30, 10, 2, 1]))
    local = draw(0, len(labels), 3)
    p = Mixture(local.weights, local.means + 100 * rng.normal(size=(5, 3))[labels], local.covariances)
    found = fit_reduction(p, 5).assignments.argmax(axis=1)
    assert_array_equal(found[:, None] == found, labels[:, None] == labels)


def test_concentric_components_are_grouped_by_width():
    variances = np.tile([1e-4, 1, 1e4], 30) * np.linspace(0.9, 1.1, 90)
    q = reduce_mixture(Mixture(np.ones(90), np.zeros(90), variances), 3)
    assert_allclose(np.sort(q.covariances[:, 0]), [1e-4, 1, 1e4], rtol=0.15)


@every_method
@pytest.mark.parametrize("distinct", [1, 3])
def test_identical_components_merge_without_loss(draw, method, distinct):
    p = draw(0, distinct, 2, spread=30).subset(np.arange(60) % distinct)
    q = reduce_mixture(p, 4, method)
    assert q.n_components == 4 and kl_bounds(p, q).upper < 1e-4


@every_method
def test_zero_weights_take_no_part(draw, method):
    drawn = draw(0, 8, 2)
    p = Mixture(drawn.weights * [1, 0, 1, 1, 0, 1, 0, 1], drawn.means, drawn.covariances)
    for size in (2, 5, 6):
        q, assignments, _ = fit_reduction(p, size, method)
        assert q.n_components == size
        assert_allclose(q.pruned().means, reduce_mixture(p.pruned(), size, method).means)
        assert_allclose(assignments.sum(axis=1), 1)
        assert_allclose(p.weights @ assignments, q.weights)


@pytest.mark.parametrize("size", [4, 9])
def test_a_small_enough_mixture_is_returned(draw, size):
    p = draw(0, 4, 2)
    q, assignments, _ = fit_reduction(p, size)
    assert q is p
    assert_array_equal(assignments, np.eye(4))


@every_method
@pytest.mark.parametrize(("offset", "scale"), [(1e11, 1), (0, 1e-120), (0, 1e120)])
def test_offsets_and_units_change_nothing(draw, method, offset, scale):
    p = draw(0, 50, 2, spread=2)
    moved = Mixture(p.weights, (p.means + offset) * scale, p.covariances * scale**2)
    q, expected = reduce_mixture(moved, 3, method), reduce_mixture(p, 3, method)
    assert_allclose(q.means / scale - offset, expected.means, atol=1e-3)
    assert_allclose(q.covariances / scale**2, expected.covariances, atol=1e-3)


@every_method
def test_needles_far_apart_merge_into_valid_covariances(draw, method):
    p = draw(0, 6, 4, spread=1e10)
    assert_moments_kept(p, reduce_mixture(p, 3, method))


@pytest.mark.parametrize("dimension", [2, 5, 20])
@pytest.mark.parametrize("epsilon", [0.025, 0.4])
def test_as_accurate_as_refitting_on_samples(dimension, epsilon):
    p = random_mixture(500, dimension, epsilon, np.random.default_rng(0))
    refitted = Mixture.from_sklearn(GaussianMixture(10, random_state=0).fit(p.sample(10_000, seed=1)))
    points = p.sample(2000 if dimension == 20 else 20_000, seed=2)
    log_p = p.log_density(points)
    ours, theirs = (np.mean(log_p - q.log_density(points)) for q in (reduce_mixture(p, 10), refitted))
    assert 0 < ours < 1.05 * theirs


@pytest.mark.parametrize(
    "change",
    [
        {"n_components": 0},
        {"n_components": 2.5},
        {"method": "x"},
        {"tolerance": np.nan},
        {"max_iterations": -1},
    ],
)
def test_bad_arguments(draw, change):
    with pytest.raises(InputError, match=next(iter(change))):
        fit_reduction(draw(0, 4, 2), **{"n_components": 2} | change)
