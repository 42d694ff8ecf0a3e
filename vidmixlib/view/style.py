"""One look for every figure."""

from string import ascii_lowercase

import matplotlib as mpl
from cycler import cycler
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "#F0E442", "#555555")


def use_style() -> None:
    """Set Matplotlib's defaults to those of the notebooks."""
    mpl.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=PALETTE),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": 10,
            "figure.constrained_layout.use": True,
            "figure.dpi": 90,
            "figure.figsize": (8, 3),
            "font.size": 9,
            "legend.frameon": False,
        }
    )


def letter(figure: Figure) -> None:
    """Put (a), (b) and so on before the titles of its panels."""
    for name, ax in zip(ascii_lowercase, figure.axes, strict=False):
        ax.set_title(f"({name}) {ax.get_title()}")
