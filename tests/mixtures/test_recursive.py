"""The recursive mixture against the slides' two other routes to the same estimate."""

import numpy as np
import pytest
from scipy.stats import dirichlet, invwishart, multivariate_normal

from vidmixlib.errors import InputError
from vidmixlib.mixtures.recursive import RecursiveMixture


def random_mixture(rng, components=3, dimension=2, batch=(), **options):
    roots = rng.normal(size=(*batch, components, dimension, 2 * dimension))
    counts, means = (
        rng.uniform(10, 30, (*batch, components)),
        rng.normal(size=(*batch, components, dimension)),
    )
    return RecursiveMixture(counts, means, roots @ roots.mT, **options)


def moments(mixture):
    mean = mixture.weights @ mixture.means
    offsets = mixture.means - mean
    return mean, np.tensordot(
        mixture.weights, mixture.covariances + offsets[:, :, None] * offsets[:, None], 1
    )


@pytest.mark.parametrize("seed", range(5))
def test_it_equals_the_offline_weighted_estimate(seed):
    rng = np.random.default_rng(seed)
    forgetting, dimension = rng.uniform(0.5, 1), rng.integers(1, 5)
    mixture = random_mixture(rng, 3, dimension, forgetting=forgetting)
    points = 1e6 + rng.normal(size=(12, 7, dimension))  # where raw second moments would cancel
    shares = rng.dirichlet(np.ones(3), (12, 7))
    for t in range(12):
        mixture.update(points[t], shares[t], forgetting=None if t else 0)

    weights = (shares * forgetting ** np.arange(11, -1, -1)[:, None, None]).reshape(-1, 3)
    points = points.reshape(-1, dimension)
    np.testing.assert_allclose(mixture.weights, weights.sum(0) / weights.sum())
    for k in range(3):
        np.testing.assert_allclose(
            mixture.means[k] - 1e6, np.average(points - 1e6, 0, weights[:, k]), atol=1e-8
        )
        np.testing.assert_allclose(
            mixture.covariances[k], np.cov(points.T, aweights=weights[:, k], ddof=0), atol=1e-8
        )


@pytest.mark.parametrize("seed", range(3))
def test_it_is_the_map_estimate_under_the_slides_priors(seed):
    rng = np.random.default_rng(seed)
    mixture = random_mixture(rng, forgetting=0.8)
    kept, old_means, old_covariances = 0.8 * mixture.counts, mixture.means, mixture.covariances
    points = rng.normal(size=(20, 2))
    shares = mixture.responsibilities(points)
    mixture.update(points)

    def log_posterior(weights, means, covariances):
        total = dirichlet.logpdf(weights, kept + 1)
        for k in range(3):
            total += multivariate_normal.logpdf(means[k], old_means[k], covariances[k] / kept[k])
            total += invwishart.logpdf(covariances[k], kept[k] - 2 - 2, kept[k] * old_covariances[k])
            total += shares[:, k] @ (
                np.log(weights[k]) + multivariate_normal.logpdf(points, means[k], covariances[k])
            )
        return total

    best = mixture.weights, mixture.means, mixture.covariances
    for _ in range(4):
        weights, means, covariances = (1e-4 * rng.normal(size=array.shape) for array in best)
        step = weights - weights.mean(), means, covariances + covariances.mT
        for sign in (1, -1):
            assert log_posterior(*(a + sign * b for a, b in zip(best, step, strict=True))) < log_posterior(
                *best
            )


@pytest.mark.parametrize("diagonal", [False, True])
def test_densities_agree_with_scipy(diagonal):
    rng = np.random.default_rng(0)
    mixture, points = random_mixture(rng, floor=(0.5, 2), diagonal=diagonal), rng.normal(size=(9, 2))
    covariances = mixture.covariances * (np.eye(2) if diagonal else 1) + np.diag((0.5, 2))
    joint = mixture.weights * np.transpose(
        [multivariate_normal.pdf(points, m, c) for m, c in zip(mixture.means, covariances, strict=True)]
    )
    np.testing.assert_allclose(mixture.log_density(points), np.log(joint.sum(1)))
    np.testing.assert_allclose(mixture.responsibilities(points), joint / joint.sum(1, keepdims=True))


def test_a_batch_of_mixtures_is_so_many_single_ones():
    rng = np.random.default_rng(0)
    batch, points = random_mixture(rng, batch=(4,)), rng.normal(size=(4, 6, 2))
    singles = [RecursiveMixture(*p) for p in zip(batch.counts, batch.means, batch.covariances, strict=True)]
    batch.update(points)
    for index, single in enumerate(singles):
        single.update(points[index])
        np.testing.assert_allclose(batch.covariances[index], single.covariances)


def test_its_tracks_follow_a_drifting_mean_only_if_it_forgets():
    drift = np.linspace(0, 6, 100)
    batches = drift[:, None, None] + np.random.default_rng(0).normal(size=(100, 50, 1))
    quick, never = (RecursiveMixture([1], [[0]], [[[1]]], alpha).track(batches) for alpha in (0.7, 1))
    assert abs(quick.means[:, 0, 0] - drift).max() < 0.4
    assert never.means[-1, 0, 0] == pytest.approx(3, abs=0.1)


def test_merging_keeps_the_moments_and_pruning_the_heaviest():
    mixture = random_mixture(np.random.default_rng(0), 6)
    before = moments(mixture)
    mixture.add(1e-12, mixture.means[0], mixture.covariances[0])
    mixture.merge(1e-6)
    assert len(mixture.counts) == 6
    mixture.merge(0, max_components=2)
    assert len(mixture.counts) == 2
    for old, new in zip(before, moments(mixture), strict=True):
        np.testing.assert_allclose(old, new)
    heaviest = mixture.counts.max()
    mixture.prune(1.0)
    assert mixture.counts.tolist() == [heaviest]


@pytest.mark.parametrize("points", [np.zeros((4, 3)), np.zeros(2), np.full((4, 2), np.nan)])
def test_bad_points_are_refused_and_change_nothing(points):
    mixture = random_mixture(np.random.default_rng(0))
    counts = mixture.counts.copy()
    with pytest.raises(InputError, match="points"):
        mixture.update(points)
    np.testing.assert_array_equal(mixture.counts, counts)
