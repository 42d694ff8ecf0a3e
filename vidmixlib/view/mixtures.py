"""Pictures of Gaussian mixtures and of the divergences between them."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse

from vidmixlib.errors import InputError
from vidmixlib.mixtures import Mixture
from vidmixlib.view.style import PALETTE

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
    for mean, variances, axes in zip(mixture.means, *np.linalg.eigh(mixture.covariances), strict=True):
        width, height = 4 * np.sqrt(variances)
        angle = np.degrees(np.arctan2(axes[1, 0], axes[0, 0]))
        ax.add_patch(Ellipse(mean, width, height, angle=angle, fill=False, color=color, linewidth=linewidth))
    ax.set_aspect("equal")
    ax.autoscale_view()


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
