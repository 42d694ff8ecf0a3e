"""Random mixtures, and slow references written with SciPy."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from vidmixlib import Mixture


@pytest.fixture(params=["diagonal", "full"])
def form(request):
    return request.param


@pytest.fixture
def draw(form):
    """draw(seed, count, dimension): uneven weights, and widths that differ between components and axes."""

    def draw(seed, count, dimension, spread=1.0, form=form):
        rng = np.random.default_rng(seed)
        factors = rng.normal(size=(count, dimension, dimension + 3)) * rng.uniform(0.15, 0.6, (count, 1, 1))
        covariances = factors @ factors.mT + 0.02 * np.eye(dimension)
        if form == "diagonal":
            covariances = covariances.diagonal(axis1=1, axis2=2)
        return Mixture(rng.uniform(0.1, 2, count), spread * rng.normal(size=(count, dimension)), covariances)

    return draw


@pytest.fixture
def scipy_log_density():
    def log_density(p, points):
        parts = zip(p.means, p.covariances, strict=True)
        logs = [multivariate_normal(mean, covariance).logpdf(points) for mean, covariance in parts]
        return logsumexp(np.reshape(logs, (p.n_components, -1)), b=p.weights[:, None], axis=0)

    return log_density


@pytest.fixture
def gaussian_kls():
    """gaussian_kls(p, q)[c, s]: the textbook divergence between two components."""

    def one(mean, covariance, other_mean, other_covariance):
        ratio, offset = np.linalg.solve(other_covariance, covariance), other_mean - mean
        distance = offset @ np.linalg.solve(other_covariance, offset)
        return 0.5 * (np.trace(ratio) + distance - len(mean) - np.linalg.slogdet(ratio)[1])

    def parts(p):
        return zip(p.means, p.to_full().covariances, strict=True)

    return lambda p, q: np.array([[one(*source, *target) for target in parts(q)] for source in parts(p)])


@pytest.fixture
def integrate():
    """integrate(p, q): KL(p ‖ q) on a grid, in one or two dimensions."""

    def integrate(p, q):
        reach = 8 * np.sqrt(p.to_full().covariances.diagonal(axis1=1, axis2=2))
        ends = (p.means - reach).min(axis=0), (p.means + reach).max(axis=0)
        axes, steps = np.linspace(*ends, 4000 if p.dimension == 1 else 250, retstep=True)
        points = np.stack(np.meshgrid(*axes.T), axis=-1)
        log_p = p.log_density(points)
        masses = np.exp(log_p) * steps.prod()
        assert masses.sum() == pytest.approx(1, abs=1e-6)
        return np.sum(masses * (log_p - q.log_density(points)))

    return integrate
