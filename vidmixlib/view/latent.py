"""Latent images and frames as pictures. They are (3, height, width) planes, scaled to be about N(0, 1)."""

from collections.abc import Sequence

import cv2
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Polygon

from vidmixlib.alignment.poses import Pose, corners
from vidmixlib.view.style import PALETTE

_MID_GREY, _SPREAD = 128, 64


def to_planes(rgb: np.ndarray, width: int) -> np.ndarray:
    """An RGB picture shrunk to `width`, with mid-grey at 0 and 64 grey levels to the unit."""
    size = width, round(len(rgb) * width / rgb.shape[1])
    small = cv2.resize(rgb.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray((small.transpose(2, 0, 1) - _MID_GREY) / _SPREAD)


def show_planes(ax: Axes, planes: np.ndarray, title: str = "", middle: complex = 0) -> None:
    """Draw what `to_planes` made, centred on `middle`. A single plane is drawn in grey."""
    rgb = np.broadcast_to(planes, (3, *planes.shape[1:])).transpose(1, 2, 0)
    _show(ax, np.clip((rgb * _SPREAD + _MID_GREY) / 255, 0, 1), title, middle)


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


def _show(ax: Axes, image: np.ndarray, title: str, middle: complex) -> AxesImage:
    top_left, _, bottom_right, _ = middle + corners(image.shape[1], image.shape[0])
    ax.set_title(title)
    ax.set_axis_off()
    extent = top_left.real, bottom_right.real, bottom_right.imag, top_left.imag
    return ax.imshow(image, extent=extent, interpolation="nearest")
