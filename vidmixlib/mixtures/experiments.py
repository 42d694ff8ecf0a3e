"""The experiments behind Table 1 and Figure 2 of Petrovic et al. (2006)."""

from collections.abc import Callable
from functools import partial
from timeit import repeat

import numpy as np

from vidmixlib.mixtures.bounds import kl_bounds
from vidmixlib.mixtures.divergence import kl_divergence
from vidmixlib.mixtures.mixture import Mixture

COLUMNS: dict[str, Callable[..., float]] = {
    "unscented": partial(kl_divergence, method="unscented"),
    "MC10000": partial(kl_divergence, method="monte_carlo", n_samples=10_000),
    "variational": partial(kl_divergence, method="variational"),
    "MC100": partial(kl_divergence, method="monte_carlo", n_samples=100),
}
# As published, by ε. The times are in seconds.
TABLE_1 = {
    0.025: dict(zip(COLUMNS, (92.97, 92.75, 96.15, 127.75), strict=True)),
    0.05: dict(zip(COLUMNS, (92.86, 92.29, 104.84, 95.58), strict=True)),
    0.1: dict(zip(COLUMNS, (20.74, 20.98, 25.21, 17.76), strict=True)),
    0.2: dict(zip(COLUMNS, (18.39, 18.72, 20.75, 19.98), strict=True)),
    0.4: dict(zip(COLUMNS, (49.24, 45.32, 55.24, 34.41), strict=True)),
}
TABLE_1_TIMES = dict(zip(COLUMNS, (0.125, 5.219, 0.016, 0.062), strict=True))


def random_mixture(n_components: int, dimension: int, epsilon: float, rng: np.random.Generator) -> Mixture:
    """Equal weights, standard normal means, and covariances ε times a Wishart draw of mean I.

    The Wishart has 4d degrees of freedom, and draws with a condition number above 20 are replaced.
    """
    means = rng.standard_normal((n_components, dimension))
    covariances = np.empty((n_components, dimension, dimension))
    missing = np.arange(n_components)
    while missing.size:
        factors = rng.standard_normal((missing.size, dimension, 4 * dimension))
        covariances[missing] = factors @ factors.mT / (4 * dimension)
        spectra = np.linalg.eigvalsh(covariances[missing])
        missing = missing[spectra[:, -1] > 20 * spectra[:, 0]]
    return Mixture(np.ones(n_components), means, epsilon * covariances)


def random_pair(dimension: int, epsilon: float, rng: np.random.Generator) -> tuple[Mixture, Mixture]:
    """The paper's 12 components against 8."""
    return random_mixture(12, dimension, epsilon, rng), random_mixture(8, dimension, epsilon, rng)


def mean_divergences(dimension: int, epsilon: float, n_draws: int, seed: int = 0) -> dict[str, float]:
    """Each column of Table 1, and the "lower" and "upper" of `kl_bounds`, averaged over random pairs."""
    rng = np.random.default_rng(seed)
    pairs = [random_pair(dimension, epsilon, rng) for _ in range(n_draws)]
    rows = [[*(method(p, q, seed=rng) for method in COLUMNS.values()), *kl_bounds(p, q)] for p, q in pairs]
    return dict(zip([*COLUMNS, "lower", "upper"], np.mean(rows, axis=0).tolist(), strict=True))


def seconds(dimension: int, repeats: int = 7) -> dict[str, float]:
    """The shortest time that each column of Table 1 takes on one pair, at ε = 0.4."""
    p, q = random_pair(dimension, 0.4, np.random.default_rng(0))
    return {
        name: min(repeat(partial(method, p, q), number=1, repeat=repeats)) for name, method in COLUMNS.items()
    }
