"""Pictures side by side, with lettered titles."""

from collections.abc import Iterable, Mapping

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from vidmixlib.view.style import PALETTE, letter

_PAGE, _TITLE = 9, 0.3  # inches: the figure's width, and the height of a title


def panels(pictures: Mapping[str, np.ndarray], columns: int | None = None) -> list[Axes]:
    """Draw RGB or grey pictures from 0 to 255, or masks. Returns their axes, to draw more on."""
    columns = columns or len(pictures)
    rows = -(-len(pictures) // columns)
    tallest = max(picture.shape[0] / picture.shape[1] for picture in pictures.values())
    size = _PAGE, rows * (_PAGE / columns * min(tallest, 1.2) + _TITLE)
    figure = plt.figure(figsize=size)
    for place, (title, picture) in enumerate(pictures.items(), 1):
        ax = figure.add_subplot(rows, columns, place, title=title, xticks=[], yticks=[])
        ax.imshow(picture, "gray", vmin=0, vmax=1 if picture.dtype == bool else 255, interpolation="nearest")
        ax.spines[:].set(visible=True, color="0.7")  # or a white mask would have no edge
    letter(figure)
    return figure.axes


def draw_boxes(ax: Axes, boxes: Iterable[np.ndarray], color: str = PALETTE[4]) -> None:
    """Outline boxes, each x, y, width and height in pixels, on a picture."""
    for x, y, width, height in boxes:
        ax.add_artist(Rectangle((x - 0.5, y - 0.5), width, height, fill=False, color=color, linewidth=1.2))
