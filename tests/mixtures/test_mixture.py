import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.mixture import GaussianMixture

from vidmixlib import InputError, Mixture
from vidmixlib.mixtures.arrays import sum_logs

EYES = np.stack([np.eye(2)] * 3)


@pytest.mark.parametrize(("count", "dimension", "n_points"), [(1, 1, 5), (4, 3, 20), (9, 6, 9000)])
def test_log_density_matches_scipy(draw, scipy_log_density, count, dimension, n_points):
    p = draw(0, count, dimension)
    points = 4 * np.random.default_rng(1).normal(size=(n_points, dimension))
    assert_allclose(p.log_density(points), scipy_log_density(p, points), rtol=1e-11)


def test_log_density_of_narrow_components_far_apart(draw, scipy_log_density):
    p = draw(0, 5, 3, spread=1e9)
    points = p.sample(8000)
    assert_allclose(p.log_density(points), scipy_log_density(p, points), atol=1e-9)


def test_log_density_follows_the_shape_of_its_points(draw):
    p, line = draw(0, 3, 2), Mixture([1, 1], [0, 2], [1, 4])
    assert p.log_density(np.zeros((4, 5, 2))).shape == (4, 5)
    assert p.log_density(np.zeros((0, 2))).shape == (0,)
    assert isinstance(p.log_density([0, 0]), float)
    assert_array_equal(line.log_density([0, 1, 2]), line.log_density([[0], [1], [2]]))
    assert line.log_density(1) == line.log_density([1])[0]


def test_samples_are_seeded_shuffled_and_have_the_moments(draw):
    p = draw(2, 4, 3)
    samples = p.sample(100_000, seed=3)
    mean, covariance = p.to_full().moments()
    assert_allclose(samples[:50_000].mean(axis=0), mean, atol=0.03)
    assert_allclose(np.cov(samples[:50_000].T), covariance, atol=0.06)
    assert_array_equal(p.sample(9, seed=3), p.sample(9, seed=3))
    assert not np.array_equal(p.sample(9, seed=3), p.sample(9, seed=4))
    assert p.sample(0).shape == (0, 3)


def test_moments_by_hand():
    mean, variance = Mixture([1, 3], [1e12, 1e12 + 4], [2, 6]).moments()
    assert (mean - 1e12, variance) == (3, 8)


def test_weights_are_normalised_and_zero_weights_are_never_drawn():
    p = Mixture([2, 6, 0], [0, 1, 1000], [1, 1, 1])
    assert (p.weights.tolist(), p.total_weight) == ([0.25, 0.75, 0], 8)
    assert p.sample(1000).max() < 10
    assert p.log_density(1000) == p.pruned().log_density(1000)


def test_arrays_are_copied_and_read_only():
    arrays = np.array([1.0, 2, 3]), np.zeros((3, 2)), EYES.copy()
    p = Mixture(*arrays)
    assert arrays[0].tolist() == [1, 2, 3]
    for given, held in zip(arrays, (p.weights, p.means, p.covariances), strict=True):
        assert given.flags.writeable and not held.flags.writeable and not np.shares_memory(given, held)


def test_pickling(draw):
    p = draw(0, 3, 2)
    assert pickle.loads(pickle.dumps(p)).log_density([1, 2]) == p.log_density([1, 2])


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag", "spherical"])
def test_from_sklearn(covariance_type):
    points = np.random.default_rng(0).normal(size=(200, 3)) @ np.tri(3)
    model = GaussianMixture(
        3, covariance_type=covariance_type, init_params="random_from_data", random_state=0
    )
    with pytest.raises(InputError, match="fitted"):
        Mixture.from_sklearn(model)
    assert_allclose(Mixture.from_sklearn(model.fit(points)).log_density(points), model.score_samples(points))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": [1, -1, 1]}, "component 1 has a negative weight"),
        ({"weights": [1, 1, np.nan]}, "component 2 has NaN or infinity in its weight"),
        ({"weights": [0, 0, 0]}, "positive, finite sum"),
        ({"weights": []}, "at least one component"),
        ({"weights": [1, 1]}, "component 2 is incomplete"),
        ({"weights": ["a", "b", "c"]}, "real numbers"),
        ({"means": [[0, 0], [0, np.inf], [0, 0]]}, "component 1 has NaN or infinity in its mean"),
        ({"means": [[0, 0], [0, 0], [0]]}, "means: component 2"),
        ({"means": [[0], [0, 0], [0, 0]]}, "means: component 0"),
        ({"means": np.zeros((3, 2), complex)}, "real numbers"),
        ({"means": np.zeros((3, 4))}, "component 0 has a mean of dimension 4"),
        ({"covariances": [[1, 1], [1, np.nan], [1, 1]]}, "component 1 has NaN"),
        ({"covariances": [[1, 1], [1, 1], [0, 1]]}, "component 2 .* not positive definite"),
        ({"covariances": [EYES[0], [[1, 2], [2, 1]], EYES[0]]}, "component 1 .* not positive definite"),
        ({"covariances": [EYES[0], EYES[0], [[1, 1], [1, 1]]]}, "component 2 .* not positive definite"),
        ({"covariances": [EYES[0], [[1, 0.5], [0, 1]], EYES[0]]}, "component 1 .* not symmetric"),
        ({"covariances": [EYES[0], np.eye(3), EYES[0]]}, "covariances: component 1"),
        ({"covariances": [EYES[0], EYES[0], [[1, 0], [1]]]}, "covariances: component 2"),
    ],
)
def test_bad_parameters_are_named(change, message):
    with pytest.raises(InputError, match=message):
        Mixture(**{"weights": [1, 1, 1], "means": np.zeros((3, 2)), "covariances": EYES} | change)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.log_density([[0, 0, 0]]), "dimension 2"),
        (lambda p: p.log_density([[0, 0], [np.nan, 0]]), "point 1"),
        (lambda p: p.sample(2.5), "n_samples"),
        (lambda p: p.sample(2, seed=-1), "seed"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call(Mixture([1, 1, 1], np.zeros((3, 2)), EYES))


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_sum_logs(scale):
    values = scale * np.random.default_rng(0).uniform(0.1, 9, (3, 1003))
    assert_allclose(sum_logs(values), np.log(values).sum(axis=1), rtol=1e-13)


def test_the_package_needs_only_numpy():
    heavy = "{'scipy', 'numba', 'matplotlib', 'sklearn'}"
    code = f"import sys, vidmixlib.mixtures; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
