"""Gaussian mixtures: divergences, reduction and recursive estimation. Nothing here knows of video."""

from vidmixlib.mixtures import recursive
from vidmixlib.mixtures.bounds import Bounds, kl_bounds
from vidmixlib.mixtures.divergence import Estimate, kl_divergence, kl_monte_carlo
from vidmixlib.mixtures.mixture import Mixture
from vidmixlib.mixtures.reduction import Reduction, fit_reduction, reduce_mixture

__all__ = [
    "Bounds",
    "Estimate",
    "Mixture",
    "Reduction",
    "fit_reduction",
    "kl_bounds",
    "kl_divergence",
    "kl_monte_carlo",
    "recursive",
    "reduce_mixture",
]
