"""Where the objects went."""

from collections.abc import Iterable, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from vidmixlib.tracking import Tracks
from vidmixlib.view.overlay import track_colour


def plot_trajectories(
    axes: Axes,
    tracks: Tracks,
    background: np.ndarray,
    lines: Iterable[ArrayLike] | Mapping[str, ArrayLike] = (),
    zones: Mapping[str, ArrayLike] | None = None,
) -> None:
    """Draw each object's path over the darkened scene, with a dot at its end, and the lines and zones."""
    height, width = background.shape[:2]
    axes.imshow((0.6 * background).astype(np.uint8), "gray", vmin=0, vmax=255, extent=(0, width, height, 0))
    paths = {id: path[:, 1:] for id, path in tracks.paths().items()}
    colours = [np.divide(track_colour(id), 255) for id in paths]
    axes.add_collection(LineCollection(list(paths.values()), colors=colours, linewidths=0.8))
    ends = np.reshape([path[-1] for path in paths.values()], (-1, 2))
    axes.scatter(ends[:, 0], ends[:, 1], 8, colours)
    named = (
        [(f"{name}: ", lines[name]) for name in lines]
        if isinstance(lines, Mapping)
        else [("", line) for line in lines]
    )
    marks = [
        (name + ", ".join(f"{way} {count}" for way, count in tracks.count(line).items()), line)
        for name, line in named
    ]
    for text, points in [*marks, *(zones or {}).items()]:
        x, y = np.reshape(points, (-1, 2)).T
        axes.fill(x, y, fill=False, edgecolor="white", linestyle="--", closed=len(x) > 2)
        box = {"color": "white", "pad": 1}
        axes.text(x[0], max(y[0], height / 25), text, va="bottom", bbox=box, clip_on=True, parse_math=False)
    reach = np.vstack([(0, 0), (width, height), *paths.values()])  # a camera may have left its first view
    (left, top), (right, bottom) = reach.min(0), reach.max(0)
    axes.set(xlim=(left, right), ylim=(bottom, top), xlabel="x (pixels)", ylabel="y (pixels)")
