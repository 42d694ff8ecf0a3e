"""Boxes as association sees them, whether a mask or a detector gave them: a place, a size and colours."""

import math

import numpy as np

from vidmixlib.alignment.kernels import clip, greater, kernel, lesser
from vidmixlib.video import Size
from vidmixlib.video.colour import to_ycc

STRIPES = 6  # a box's colours are a mixture with one Gaussian for each horizontal stripe
STRIPE = (
    7  # numbers: its share of pixels in sight, and that times the mean and mean square of luma, Cb and Cr
)
OCTAVES = 28  # of area in pixels
# The columns of a table of boxes. X and Y are the centre, SURE runs from 0 to 1, EDGE is 1 for a box at the
# frame's edge, and the stripes start at COLOURS.
FRAME, TIME, X, Y, WIDTH, HEIGHT, SURE, EDGE, OCTAVE, COLOURS = range(10)
BOX_COLUMNS = COLOURS + STRIPE * STRIPES
_LEVELS = 80 * np.log(np.arange(256.0) + 20)  # shade scales colours, which on this scale shifts luma alone
_ABREAST = 0.05  # of a box's height: with feet this near, either of two may be in front
_NEAR_EDGE = 0.1  # of a box's side
_GRID = np.stack(np.meshgrid(np.linspace(0.25, 0.75, 6), np.linspace(0.04, 0.96, 24)), -1).reshape(-1, 2)


def describe(corners: np.ndarray, pixels: np.ndarray, frame: int, time: float, size: Size) -> np.ndarray:
    """A table of boxes from (N, 5) left, top, right, bottom, sureness, and (P, 5) x, y, red, green, blue."""
    boxes = np.zeros((len(corners), BOX_COLUMNS))
    _describe(corners, pixels, frame, float(time), (size[0], size[1]), boxes)
    return boxes


def inner_colours(corners: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """Pixels for `describe` where there is no mask: a grid over the middle of each box."""
    near, far = corners[:, None, :2], corners[:, None, 2:4]
    x, y = (near + _GRID * (far - near)).reshape(-1, 2).astype(int).T
    return np.column_stack([x, y, rgb[y, x]]).astype(np.int16)


@kernel
def _describe(
    corners: np.ndarray, pixels: np.ndarray, frame: int, time: float, size: Size, boxes: np.ndarray
) -> None:
    """A pixel in several boxes belongs to the one with the lowest foot, which is the nearest."""
    inside = np.zeros(len(boxes))
    for p in range(len(pixels)):
        x, y, front, weight = pixels[p, 0], pixels[p, 1], -1, 0.0
        for i in range(len(corners)):
            if corners[i, 0] <= x < corners[i, 2] and corners[i, 1] <= y < corners[i, 3]:
                across = (x + 0.5 - corners[i, 0]) / (corners[i, 2] - corners[i, 0])
                central = (across * (1 - across)) ** 2
                inside[i] += central
                nearer = (
                    1.0
                    if front < 0
                    else (corners[i, 3] - corners[front, 3]) / (corners[i, 3] - corners[i, 1])
                )
                if nearer > 0:
                    front, weight = i, central
                weight *= abs(nearer) > _ABREAST
        if front >= 0:
            stripe = int(STRIPES * (y - corners[front, 1]) / (corners[front, 3] - corners[front, 1]))
            at = COLOURS + STRIPE * lesser(stripe, STRIPES - 1)
            boxes[front, at] += weight
            for k, value in enumerate(
                to_ycc(_LEVELS[pixels[p, 2]], _LEVELS[pixels[p, 3]], _LEVELS[pixels[p, 4]])
            ):
                boxes[front, at + 1 + k] += weight * value
                boxes[front, at + 4 + k] += weight * value * value
    for i in range(len(boxes)):
        box = boxes[i]
        box[FRAME], box[TIME], box[SURE] = frame, time, corners[i, 4]
        for axis in range(2):
            box[X + axis] = (corners[i, axis] + corners[i, 2 + axis]) / 2
            box[WIDTH + axis] = corners[i, 2 + axis] - corners[i, axis]
            room = lesser(corners[i, axis], size[axis] - corners[i, 2 + axis])
            box[EDGE] = greater(box[EDGE], room < _NEAR_EDGE * box[WIDTH + axis])
        box[OCTAVE] = int(clip(math.log2(box[WIDTH] * box[HEIGHT]), 0, OCTAVES - 1))
        for k in range(COLOURS, BOX_COLUMNS):
            box[k] *= STRIPES / greater(inside[i], 1e-9)
