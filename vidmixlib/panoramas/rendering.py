"""From a montage to pixels, at any resolution. Each comes from one picture, or near a seam from two."""

import math
from collections.abc import Callable, Iterable, Sequence

import cv2
import numpy as np

from vidmixlib.alignment.kernels import F, clip, inline, kernel, span, square
from vidmixlib.alignment.poses import Pose, corners
from vidmixlib.panoramas.layers import Layer, mean_colours
from vidmixlib.panoramas.layout import BACKDROP
from vidmixlib.panoramas.montage import Montage, fill
from vidmixlib.panoramas.placed import Placed
from vidmixlib.panoramas.sheets import Sheet

Read = Callable[
    [Sequence[Placed]], Iterable[np.ndarray]
]  # (h, w, 3) uint8 pictures, asked for in order of row
_BAND_PIXELS = 1_000_000  # painted at a time, which bounds the memory beside the sheet's own
_MOST_SHADING = 24.0  # grey levels; a larger difference from the other pictures is a thing, not a shade
_FEATHER = 1.0  # cells: the standard deviation of the cross-fade at a seam
_NO_SHADING = 128


def render(montage: Montage, sheet: Sheet, picture: np.ndarray, read: Read) -> None:
    """Paint on an (h, w, 3 or 4) uint8 picture, reading one source at a time. It spills over the outline."""
    labels = montage.labels
    if not (labels >= 0).any():
        return
    # Bare cells take the nearest label, so that pictures reach the outline and fade into the holes.
    distances, nearest = cv2.distanceTransformWithLabels(
        (labels < 0).view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    labels = np.where(distances <= 2, labels[labels >= 0][nearest.astype(int) - 1], -1)
    used = sorted(np.unique(labels[labels >= 0]).tolist(), key=lambda i: montage.layers[i].placed.row)
    layers = [montage.layers[index] for index in used]
    trust = [(layer.depth * (1.01 - montage.odd[i])) ** 2 for i, layer in zip(used, layers, strict=True)]
    mean, laid = mean_colours(layers, trust, labels.shape), np.zeros(labels.shape, np.float32)
    for index, layer, image in zip(used, layers, read([layer.placed for layer in layers]), strict=True):
        weight = cv2.GaussianBlur((labels == index).astype(np.float32), (3, 3), _FEATHER)
        share = np.where(laid > 0, weight / (laid + weight + 1e-9), cv2.dilate(weight, square(3)) > 0)
        laid += weight
        mixing = np.dstack([_shading(layer, mean), cv2.convertScaleAbs(share, alpha=255)])
        _lay(picture, sheet, *window(image, layer.placed, sheet), layer.gains, mixing, montage.cells)
    _patch(picture, montage, sheet)


def _shading(layer: Layer, mean: np.ndarray) -> np.ndarray:
    """(rows, columns, 3) uint8: what a gain leaves to add, as for dark corners or a clipped sky."""
    difference, (rows, columns) = mean[layer.box] - layer.colours, layer.box
    alike = np.logical_and(cv2.inRange(abs(difference), np.zeros(3), np.full(3, _MOST_SHADING)), layer.depth)
    weight, reach = cv2.merge([alike.astype(np.float32)] * 3), (min(layer.depth.shape) // 8 * 2 + 1,) * 2
    smooth = cv2.blur(difference * weight, reach) / (cv2.blur(weight, reach) + 0.05)
    margins = rows.start, len(mean) - rows.stop, columns.start, mean.shape[1] - columns.stop
    return cv2.copyMakeBorder(cv2.convertScaleAbs(smooth, beta=_NO_SHADING), *margins, cv2.BORDER_REPLICATE)


def _patch(picture: np.ndarray, montage: Montage, sheet: Sheet) -> None:
    """Fill what an overlay hid in every picture with the colours round it."""
    inside, bare = np.zeros(montage.labels.shape, np.uint8), (montage.labels < 0).view(np.uint8)
    fill(inside, [outline * montage.cells for outline in montage.outlines])
    holes = cv2.dilate(bare * (cv2.erode(inside, square(3)) == 255), square(5)) * bare
    if holes.any():
        shown = [np.float32(1) * (montage.labels[layer.box] == i) for i, layer in enumerate(montage.layers)]
        colours = cv2.convertScaleAbs(mean_colours(montage.layers, shown, holes.shape))
        colours = cv2.inpaint(colours, bare * cv2.dilate(holes, square(7)), 2, cv2.INPAINT_TELEA)
        colours = cv2.medianBlur(colours, 5)  # inpainting draws streaks
        mixing = np.dstack([np.full_like(colours, _NO_SHADING), holes * 255])
        _lay(
            picture, sheet, colours, _from_grid(montage.cells), np.ones(3, np.float32), mixing, montage.cells
        )


def _lay(
    picture: np.ndarray,
    sheet: Sheet,
    image: np.ndarray,
    matrix: np.ndarray,
    gains: np.ndarray,
    mixing: np.ndarray,
    cells: float,
) -> None:
    """Mix an image in. `mixing` is (rows, columns, 4) uint8 on the grid: its shading and its share of 255."""
    count, parts, boxes, _ = cv2.connectedComponentsWithStats(np.ascontiguousarray(mixing[..., 3]))
    for part in range(1, count):
        (left, top, width, height, _), own = boxes[part].tolist(), mixing.copy()
        own[..., 3] *= parts == part
        middle = complex(left + width / 2, top + height / 2)
        rows, columns = sheet.box((corners(width + 1, height + 1) + middle) / cells)
        step = _BAND_PIXELS // (columns.stop - columns.start + 1) + 1
        for start in range(rows.start, rows.stop, step) if columns.stop > columns.start else []:
            box = slice(start, min(start + step, rows.stop)), columns
            new, mixed = sheet.warp(image, matrix, box), sheet.warp(own, _from_grid(cells), box)
            _blend(picture, start, columns.start, new, gains, mixed)


@kernel
def _blend(
    picture: np.ndarray, top: int, left: int, new: np.ndarray, gains: np.ndarray, mixing: np.ndarray
) -> None:
    red, green, blue = gains[0], gains[1], gains[2]
    for y in span(0, len(new)):
        row = picture[top + np.int64(y), left:]
        for x in span(0, new.shape[1]):
            share = F(mixing[y, x, 3]) * F(1 / 255)
            if share > 0:
                row[x, 0] = _mixed(row[x, 0], F(new[y, x, 0]) * red + F(mixing[y, x, 0]), share)
                row[x, 1] = _mixed(row[x, 1], F(new[y, x, 1]) * green + F(mixing[y, x, 1]), share)
                row[x, 2] = _mixed(row[x, 2], F(new[y, x, 2]) * blue + F(mixing[y, x, 2]), share)


@inline
def _mixed(old: int, shaded: float, share: float) -> np.int32:
    return np.int32(F(old) + share * (clip(shaded - F(_NO_SHADING), F(0), F(255)) - F(old)) + F(0.5))


def _from_grid(cells: float) -> np.ndarray:
    """(2, 3): from the grid's cells to the scene's pixels."""
    return Pose(1 / cells, (0.5 / cells - 0.5) * (1 + 1j)).matrix()


def window(image: np.ndarray, placed: Placed, sheet: Sheet) -> tuple[np.ndarray, np.ndarray]:
    """The pixels within a picture's window, and the (2, 3) matrix from them to the scene's."""
    shrink = sheet.scale * placed.size[0] / image.shape[1] / placed.pose.zoom
    if shrink < 0.7:  # a warp alone would alias
        size = math.ceil(image.shape[1] * shrink), math.ceil(image.shape[0] * shrink)
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    box, matrix = placed.box(image.shape), placed.matrix(image.shape)
    matrix[:, 2] += matrix[:, :2] @ (box[1].start, box[0].start)
    return image[box], matrix


def opacity(outlines: Sequence[np.ndarray], sheet: Sheet) -> np.ndarray:
    """(height, width) uint8: 255 within some polygons of the scene, 0 outside."""
    mask = np.zeros(sheet.shape, np.uint8)
    fill(mask, [sheet.project(outline) for outline in outlines])
    return mask


def surround(picture: np.ndarray, opaque: np.ndarray) -> None:
    """Paint the backdrop wherever a picture is less than half opaque, and fill in its alpha if it has one."""
    colour = np.array([*BACKDROP, 0][: picture.shape[2]], np.uint8)
    backdrop = np.tile(colour, (min(len(picture), 64), picture.shape[1], 1))
    for top in range(0, len(picture), len(backdrop)):
        band = np.s_[top : top + len(backdrop)]
        cv2.copyTo(backdrop[: len(picture[band])], (opaque[band] < 128).view(np.uint8), picture[band])
    picture[..., 3:] = opaque[..., None]
