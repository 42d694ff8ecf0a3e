"""Pictures of Gaussian mixtures and of the divergences between them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse

from vidmixlib.errors import InputError
from vidmixlib.mixtures import Mixture
from vidmixlib.mixtures.recursive import RecursiveMixture
from vidmixlib.video.colour import to_rgb
from vidmixlib.view.style import PALETTE

_CHROMA = 110  # either way from grey: room for the strongest paint
_LOOKS = {
    "MC10000": {"color": "black", "marker": "o"},
    "unscented": {"color": PALETTE[2], "marker": "s", "linestyle": "--"},
    "variational": {"color": PALETTE[3], "marker": "^"},
    "MC100": {"color": PALETTE[1], "marker": "x", "linestyle": ":"},
}


def plot_ellipses(ax: Axes, mixture: Mixture, color: str = PALETTE[0], linewidth: float = 1.5) -> None:
    """Outline each component of a two-dimensional mixture at two standard deviations."""
    if mixture.dimension != 2:
        raise InputError(f"ellipses need a mixture of dimension 2, not {mixture.dimension}")
    mixture = mixture.pruned().to_full()
    for mean, covariance in zip(mixture.means, mixture.covariances, strict=True):
        ax.add_patch(_ellipse(mean, covariance, fill=False, color=color, linewidth=linewidth))
    ax.set_aspect("equal")
    ax.autoscale_view()


def plot_colours(ax: Axes, mixture: RecursiveMixture, title: str) -> None:
    """Draw a mixture over (luma, Cb, Cr) in the plane of chroma, each component in its own mean colour."""
    for k in np.flatnonzero(mixture.counts):
        mean, covariance = mixture.means[k], mixture.covariances[k] + mixture.floor
        colour = np.clip(np.divide(to_rgb.py_func(*mean), 255), 0, 1)
        look = {"facecolor": colour, "edgecolor": "black", "linewidth": 0.5, "alpha": 0.8}
        ax.add_patch(
            _ellipse(mean[1:], covariance[1:, 1:], zorder=1 + 1 / covariance[1:, 1:].trace(), **look)
        )
    ax.set(xlim=(-_CHROMA, _CHROMA), ylim=(-_CHROMA, _CHROMA), aspect="equal", title=title)
    ax.set(xlabel="chroma: yellow to blue", ylabel="chroma: green to red")


def _ellipse(mean: np.ndarray, covariance: np.ndarray, **look: Any) -> Ellipse:
    variances, axes = np.linalg.eigh(covariance)
    width, height = 4 * np.sqrt(variances)
    return Ellipse(tuple(mean), width, height, angle=np.degrees(np.arctan2(axes[1, 0], axes[0, 0])), **look)


def plot_methods(ax: Axes, results: Mapping[float, Mapping[str, float]], xlabel: str, ylabel: str) -> None:
    """A line on log axes for each column of Table 1, and a band for `kl_bounds` if the results hold it."""
    settings, rows = list(results), list(results.values())

    def column(name: str) -> Sequence[float]:
        return [row[name] for row in rows]

    for name, look in _LOOKS.items():
        ax.loglog(settings, column(name), label=name, markersize=4, linewidth=1.2, **look)
    if "lower" in rows[0]:
        ax.fill_between(
            settings, column("lower"), column("upper"), color=PALETTE[4], alpha=0.3, label="kl_bounds"
        )
    ax.set_xticks(settings, [f"{setting:g}" for setting in settings])
    ax.set_xticks([], minor=True)
    ax.set(xlabel=xlabel, ylabel=ylabel)
