import tracemalloc

import numpy as np
import pytest
from pytest import approx
from scipy.special import logsumexp

from vidmixlib import InputError, Mixture, kl_bounds, kl_divergence, reduce_mixture
from vidmixlib.mixtures import divergence, experiments, kl_monte_carlo
from vidmixlib.mixtures.divergence import METHODS

CLOSED_FORMS = [method for method in METHODS if method != "monte_carlo"]


def everything(p, q):
    return [*(kl_divergence(p, q, method, n_samples=200) for method in METHODS), *kl_bounds(p, q)]


@pytest.mark.parametrize("dimension", [1, 2, 7])
def test_single_gaussians_give_the_closed_form(draw, gaussian_kls, dimension):
    p, q = draw(0, 1, dimension), draw(1, 1, dimension)
    exact = gaussian_kls(p, q).item()
    assert [kl_divergence(p, q, method) for method in CLOSED_FORMS] == approx([exact] * 5, rel=1e-11)
    lower, upper = kl_bounds(p, q)
    assert lower <= exact <= upper and upper - lower < 1e-9
    value, standard_error = kl_monte_carlo(p, q)
    assert abs(value - exact) < 4 * standard_error


def test_closed_forms_match_their_definitions(draw, gaussian_kls):
    p, q = draw(0, 5, 3), draw(1, 4, 3)
    across, within = gaussian_kls(p, q), gaussian_kls(p, p)
    variational = -p.weights @ logsumexp(-across, b=q.weights, axis=1)
    assert kl_divergence(p, q, "variational") == approx(variational)
    entropy_term = p.weights @ logsumexp(-within, b=p.weights, axis=1)
    assert kl_divergence(p, q, "hershey_olsen") == approx(variational + entropy_term)
    matched = (across + np.log(p.weights[:, None] / q.weights)).min(axis=1)
    assert kl_divergence(p, q, "goldberger") == approx(p.weights @ matched)


@pytest.mark.parametrize(("count", "dimension"), [(5, 3), (40, 50)])
def test_unscented_matches_explicit_sigma_points(draw, count, dimension):
    p, q = draw(0, count, dimension), draw(1, count, dimension)
    steps = np.linalg.cholesky(dimension * p.to_full().covariances).mT
    points = p.means[:, None] + np.concatenate([steps, -steps], axis=1)
    expected = p.weights @ (p.log_density(points) - q.log_density(points)).mean(axis=1)
    assert kl_divergence(p, q, "unscented") == approx(expected)


def test_monte_carlo_is_unbiased_with_an_honest_standard_error(draw, integrate):
    p, q = draw(0, 4, 1), draw(1, 3, 1)
    values, errors = np.transpose([kl_monte_carlo(p, q, n_samples=500, seed=seed) for seed in range(200)])
    assert values.mean() == approx(integrate(p, q), abs=4 * errors.mean() / np.sqrt(200))
    assert values.std() == approx(errors.mean(), rel=0.2)
    assert kl_divergence(p, q, "monte_carlo", n_samples=500, seed=7) == values[7]


@pytest.mark.parametrize("dimension", [1, 2])
def test_bounds_hold_against_integration(draw, integrate, dimension):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        spread = rng.choice([0, 0.3, 1, 2])
        p, q = (draw(rng, rng.integers(1, 7), dimension, spread) for _ in range(2))
        if seed % 3 == 0:  # a near copy, which the coupling bound decides
            q = Mixture(p.weights + 0.02, p.means + 0.1 * rng.normal(size=p.means.shape), 1.1 * p.covariances)
        lower, upper = kl_bounds(p, q)
        assert 0 <= lower <= integrate(p, q) + 1e-6
        assert integrate(p, q) - 1e-6 <= upper <= kl_divergence(p, q, "variational") + 1e-9


def test_bounds_hold_in_many_dimensions():
    rng = np.random.default_rng(0)
    p, q = (
        Mixture(np.ones(n), rng.normal(0, 0.05, (n, 4000)), rng.uniform(1, 1.05, (n, 4000))) for n in (3, 20)
    )
    (lower, upper), (value, standard_error) = kl_bounds(p, q), kl_monte_carlo(p, q, n_samples=1000)
    assert 0 < lower < value + 3 * standard_error and value - 3 * standard_error < upper


def test_bounds_close_on_well_separated_components(draw, gaussian_kls):
    p = draw(0, 4, 3, spread=1e4)
    q = Mixture([4, 3, 2, 1], p.means + 0.5, 1.5 * p.covariances)
    exact = p.weights @ (np.log(p.weights / q.weights) + gaussian_kls(p, q).diagonal())
    assert kl_bounds(p, q) == approx((exact, exact), abs=1e-4)


def test_a_mixture_against_itself(draw):
    p = draw(0, 6, 3)
    assert [kl_divergence(p, p, method) for method in ("unscented", "monte_carlo", "hershey_olsen")] == [
        0
    ] * 3
    assert kl_bounds(p, p) == approx((0, 0), abs=1e-10)


def test_identical_components_act_as_one(draw, gaussian_kls):
    p, q = draw(0, 1, 3), draw(1, 1, 3)
    copies = p.subset(np.zeros(5, int)), q.subset(np.zeros(3, int))
    assert kl_bounds(*copies) == approx([gaussian_kls(p, q).item()] * 2)


def test_diagonal_and_full_forms_agree(draw):
    p, q = draw(0, 4, 3, form="diagonal"), draw(1, 5, 3)
    assert everything(p, q) == approx(everything(p.to_full(), q.to_full()))
    assert everything(q, p) == approx(everything(q.to_full(), p.to_full()))


def test_zero_and_unnormalised_weights_change_nothing(draw):
    p, q = draw(0, 4, 2), draw(1, 4, 2)
    padded = (Mixture([0, *(7 * m.weights[1:])], m.means, m.covariances) for m in (p, q))
    assert everything(*padded) == approx(everything(p.subset([1, 2, 3]), q.subset([1, 2, 3])))


@pytest.mark.parametrize(("offset", "scales"), [(2.0**48, [1, 1]), (0, [1e120, 1e120]), (0, [1e-120, 1e9])])
def test_offsets_and_units_change_nothing(draw, offset, scales):
    def moved(p, offset, scales):
        squares = np.square(scales) if p.is_diagonal else np.outer(scales, scales)
        return Mixture(p.weights, (np.round(4 * p.means) / 4 + offset) * scales, p.covariances * squares)

    pair = draw(0, 4, 2), draw(1, 3, 2)
    expected = everything(*(moved(p, 0, [1, 1]) for p in pair))
    assert everything(*(moved(p, offset, scales) for p in pair)) == approx(expected)


def test_bad_arguments(draw):
    p = draw(0, 2, 2)
    for function in (kl_divergence, kl_bounds, kl_monte_carlo):
        with pytest.raises(InputError, match="dimension 2 .* 3"):
            function(p, draw(0, 2, 3))
        with pytest.raises(InputError, match="q must be a Mixture"):
            function(p, [1, 2])
    with pytest.raises(InputError, match="variational"):
        kl_divergence(p, p, "exact")
    with pytest.raises(InputError, match="n_samples"):
        kl_divergence(p, p, "monte_carlo", n_samples=0)


@pytest.mark.parametrize("epsilon", [0.025, 0.1])
def test_table_1(epsilon):
    ours, paper = experiments.mean_divergences(5, epsilon, n_draws=100), experiments.TABLE_1[epsilon]
    for column in ("unscented", "MC10000", "variational"):
        assert ours[column] == approx(paper[column], rel=0.15)
    # Monte Carlo is unbiased at any size, which the paper's MC100 column does not reflect.
    assert ours["MC100"] == approx(paper["MC10000"], rel=0.15)
    excess = ours["upper"] / ours["MC10000"] - 1
    assert 0 < excess < 0.5 * min(row["variational"] / row["MC10000"] - 1 for row in (ours, paper))


def test_300_components_in_10000_dimensions():
    rng, shape = np.random.default_rng(0), (300, 10_000)
    tracemalloc.start()
    try:
        p, q = (Mixture(np.ones(300), rng.normal(size=shape), rng.uniform(0.5, 2, shape)) for _ in range(2))
        values = [kl_divergence(p, q, method, n_samples=300) for method in METHODS if method != "unscented"]
        # These two work through p a component at a time, so a few show the peak.
        values += [kl_divergence(p.subset([0, 1]), q, "unscented"), *kl_bounds(p.subset([0, 1]), q)]
        values.append(kl_divergence(p, reduce_mixture(p, 10), "variational"))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert np.isfinite(values).all() and peak < 600e6


@pytest.mark.parametrize("dimension", [1, 3, 100])
def test_the_default_is_zero_for_a_mixture_against_itself(dimension):
    means = 100 * np.arange(10)[:, None] * np.ones(dimension)
    p = Mixture(np.ones(10), means, np.ones_like(means))
    assert kl_divergence(p, p) == 0 and kl_divergence(p, p, "variational") == approx(np.log(10))
    assert 0 <= kl_divergence(p, p.subset(np.arange(10)[::-1])) < 1e-12


@pytest.mark.parametrize("dimension", [1, 2])
def test_the_default_is_close_to_the_integral(draw, integrate, dimension):
    for seed in range(10):
        p, q = draw(seed, 4, dimension, seed % 3), draw(seed + 99, 3, dimension, seed % 3)
        assert kl_divergence(p, q) == approx(integrate(p, q), rel=0.01, abs=0.005)


def test_blocks_change_nothing(draw, monkeypatch):
    p = draw(0, 7, 2)
    others = (
        draw(1, 5, 2),
        Mixture(p.weights + 0.02, p.means + 0.1, 1.1 * p.covariances),
        p.subset([6, *range(6)]),
    )
    whole = [value for q in others for value in everything(p, q)]
    monkeypatch.setattr(divergence, "BATCH_FLOATS", 15)
    assert [value for q in others for value in everything(p, q)] == approx(whole)


def test_many_components_need_no_table_of_all_pairs():
    rng = np.random.default_rng(0)
    p, q = (Mixture(np.ones(5000), rng.normal(size=5000), np.ones(5000)) for _ in range(2))
    tracemalloc.start()
    try:
        values = [kl_divergence(p, q, method, n_samples=500) for method in ("auto", "variational")]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert values[0] < 0.05 < values[1] and peak < 5000**2 * 8 / 2
