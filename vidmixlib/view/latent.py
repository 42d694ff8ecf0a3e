"""Latent images and frames as pictures. They are (3, height, width) planes, scaled to be about N(0, 1)."""

from collections.abc import Sequence
from itertools import islice

import cv2
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Circle, Polygon, Rectangle

from vidmixlib.alignment.poses import Pose, corners
from vidmixlib.video import open_video
from vidmixlib.video.sources import Source
from vidmixlib.view.style import PALETTE

_MID_GREY, _SPREAD = 128, 64


def read_small(
    source: Source, pixels: int, most: int, step: int = 1, start: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Times (n,) and pictures (n, h, w, 3) uint8, of about `pixels` each, of every `step`th frame.

    It stops after `most` pictures, and prints how much of the video they cover.
    """
    video = open_video(source, start=start)
    width, height = (round(side * (pixels / np.prod(video.size)) ** 0.5) for side in video.size)
    read = [(frame.time, frame.rgb((width, height))) for frame in islice(video, 0, most * step, step)]
    times, pictures = map(np.array, zip(*read, strict=True))
    span = f"from {times[0]:.1f} to {times[-1]:.1f} of its {video.duration:.1f} seconds"
    print(f"{video.name}: {len(times)} frames of {width} x {height}, {span}")
    return times, pictures


def to_planes(rgb: np.ndarray, width: int | None = None) -> np.ndarray:
    """An RGB picture, shrunk to any `width` given, with mid-grey at 0 and 64 grey levels to the unit."""
    width = width or rgb.shape[1]
    size = width, round(len(rgb) * width / rgb.shape[1])
    small = cv2.resize(rgb.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray((small.transpose(2, 0, 1) - _MID_GREY) / _SPREAD)


def to_rgb(planes: np.ndarray) -> np.ndarray:
    """The inverse of `to_planes`, as floats from 0 to 255. A single plane becomes grey."""
    rgb = np.broadcast_to(planes, (3, *planes.shape[1:])).transpose(1, 2, 0)
    return np.clip(rgb * _SPREAD + _MID_GREY, 0, 255)


def show_planes(ax: Axes, planes: np.ndarray, title: str = "", middle: complex = 0) -> None:
    """Draw what `to_planes` made, centred on `middle`. A single plane is drawn in grey."""
    _show(ax, to_rgb(planes) / 255, title, middle)


def show_map(ax: Axes, values: np.ndarray, title: str, vmax: float | None = None) -> None:
    """Draw (height, width) variances or counts on a colour scale from 0."""
    image = _show(ax, values, title, 0)
    image.set(cmap="magma", clim=(0, vmax))
    plt.colorbar(image, cax=ax.inset_axes((1.02, 0, 0.03, 1)))


def outline(ax: Axes, pose: Pose, shape: tuple[int, int], color: str = PALETTE[6]) -> None:
    """Mark the (height, width) window that lies at `pose`."""
    points = pose(corners(shape[1], shape[0]))
    ax.add_artist(Polygon(np.c_[points.real, points.imag], fill=False, color=color, linewidth=1.5))


def gallery(images: Sequence[np.ndarray], titles: Sequence[str], columns: int = 6) -> Figure:
    """Planes in rows, across the width of a page."""
    rows = -(-len(images) // columns)
    height = 8 / columns * max(image.shape[1] / image.shape[2] for image in images) + 0.25
    figure, axes = plt.subplots(rows, columns, figsize=(8, rows * height), squeeze=False)
    for ax in axes.flat:
        ax.set_axis_off()
    for ax, image, title in zip(axes.flat, images, titles, strict=False):
        show_planes(ax, image, title)
    return figure


def draw_graphical_model(ax: Axes) -> None:
    """Figure 1 of Petrovic et al.: circles are random, the shaded one is seen, and the box repeats."""
    circles = {"c": (1, 1), "z": (3, 1), "x": (5, 1), "R": (4, 2.6), "Z": (5, 2.6), "T": (6, 2.6)}
    places = circles | {"π": (-1, 1), "μ, Φ": (3, -0.9), "W": (5, -0.9)}
    for name, (x, y) in places.items():
        if name in circles:
            ax.add_artist(Circle((x, y), 0.36, facecolor="0.8" if name == "x" else "w", edgecolor="k"))
        ax.text(x, y, name, ha="center", va="center", fontsize=12)
    for parents, child in [(["π"], "c"), (["c", "μ, Φ"], "z"), (["z", "R", "Z", "T", "W"], "x")]:
        for tail in parents:
            step = np.subtract(places[child], places[tail])
            margin = 0.38 * step / np.hypot(*step)
            ax.annotate("", places[child] - margin, places[tail] + margin, arrowprops={"arrowstyle": "->"})
    captions = {"scene": (1, 1.5), "latent image": (3, 1.5), "frame": (5.9, 0.9)}
    for caption, (left, base) in (captions | {"roll": (4, 3.1), "zoom": (5, 3.1), "shift": (6, 3.1)}).items():
        ax.text(left, base, caption, ha="center", color=PALETTE[0])
    ax.add_artist(Rectangle((0, 0), 7, 3.6, fill=False, edgecolor="0.5"))
    ax.text(0.15, 3.2, "for each frame", color="0.4")
    ax.set(xlim=(-1.5, 7.2), ylim=(-1.3, 3.7), aspect="equal")
    ax.set_axis_off()


def _show(ax: Axes, image: np.ndarray, title: str, middle: complex) -> AxesImage:
    top_left, _, bottom_right, _ = middle + corners(image.shape[1], image.shape[0])
    ax.set_title(title)
    ax.set_axis_off()
    extent = top_left.real, bottom_right.real, bottom_right.imag, top_left.imag
    return ax.imshow(image, extent=extent, interpolation="nearest")
