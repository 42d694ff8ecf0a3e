"""Where the objects went."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from vidmixlib.tracking.counting import Line
from vidmixlib.tracking.tracks import Tracks
from vidmixlib.view.overlay import track_colour


def plot_trajectories(axes: Axes, tracks: Tracks, background: np.ndarray, lines: Iterable[Line] = ()) -> None:
    """Draw each object's path over the darkened scene, with a dot where it ends, and each line's counts."""
    height, width = background.shape[:2]
    axes.imshow((0.6 * background).astype(np.uint8), "gray", vmin=0, vmax=255, extent=(0, width, height, 0))
    paths = {id: path[:, 1:] for id, path in tracks.paths().items()}
    colours = [np.divide(track_colour(id), 255) for id in paths]
    axes.add_collection(LineCollection(list(paths.values()), colors=colours, linewidths=0.8))
    ends = np.reshape([path[-1] for path in paths.values()], (-1, 2))
    axes.scatter(ends[:, 0], ends[:, 1], 8, colours)
    for line in lines:
        x, y = np.reshape(line, (2, 2)).T
        axes.plot(x, y, "w--")
        text = ", ".join(f"{direction} {count}" for direction, count in tracks.count(line).items())
        axes.text(x[0], y[0], text, va="bottom", bbox={"color": "white", "pad": 1}, clip_on=True)
    axes.set(xlim=(0, width), ylim=(height, 0), xlabel="x (pixels)", ylabel="y (pixels)")
