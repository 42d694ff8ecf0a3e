"""The random mixtures behind Table 1 and Figure 2 of Petrovic et al. (2006)."""

import numpy as np

from vidmixlib.mixtures.mixture import Mixture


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
