"""How frames were clustered, drawn against time."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.ticker import MaxNLocator

from vidmixlib.view.style import PALETTE


def plot_classes(
    ax: Axes, times: np.ndarray, labels: np.ndarray, truth: np.ndarray, names: Sequence[str]
) -> None:
    """A dot for each frame at its cluster, in the colour of its true scene. A ring marks each birth."""
    for scene in np.unique(truth):
        own = truth == scene
        ax.plot(times[own], labels[own], ".", color=PALETTE[scene % len(PALETTE)], label=names[scene])
    births = np.unique(labels, return_index=True)[1]
    ax.plot(times[births], labels[births], "o", color="black", fillstyle="none", label="born")
    ax.set(xlabel="time (s)", ylabel="cluster")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0)


def plot_strips(ax: Axes, labellings: Mapping[str, np.ndarray], fps: float) -> None:
    """A strip for each labelling of the frames, with a colour for each cluster. Negative labels are white."""
    colours = np.vstack([to_rgba_array(PALETTE), colormaps["tab20b"](np.arange(20) * 7 % 20)])
    labels = np.array(list(labellings.values()))
    picture = np.where(labels[..., None] < 0, 1, colours[labels % len(colours)])
    extent = 0, labels.shape[1] / fps, len(labels) - 0.5, -0.5
    ax.imshow(picture, aspect="auto", interpolation="nearest", extent=extent)
    ax.hlines(np.arange(len(labels) - 1) + 0.5, *extent[:2], color="white", linewidth=4)
    ax.set_yticks(range(len(labels)), list(labellings))
    ax.set_xlabel("time (s)")
