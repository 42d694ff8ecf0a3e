"""Between the frame's resolution and the model's, which is a half, a quarter... of it."""

import cv2
import numpy as np

from vidmixlib.alignment.kernels import F, inline, kernel

MAX_PIXELS = 250_000
_HALVED_ABOVE = 40_000  # pixels. Video keeps colour at half size anyway, and averaging lowers the noise.


def halvings(shape: tuple[int, ...], max_pixels: int | None) -> int:
    """How often frames of this shape are halved. Without `max_pixels`, all but the smallest are, once."""
    count = int(max_pixels is None and shape[0] * shape[1] > _HALVED_ABOVE and min(shape[:2]) > 1)
    while (shape[0] >> count) * (shape[1] >> count) > (max_pixels or MAX_PIXELS) and min(
        shape[:2]
    ) >> count > 1:
        count += 1
    return count


def halve(image: np.ndarray) -> np.ndarray:
    """The mean of each 2x2 block. An odd last row or column is left out."""
    height, width = image.shape[0] // 2, image.shape[1] // 2
    if image.shape[2:] == (3,) and image.flags.carray:  # OpenCV is slow with three channels
        half = np.empty((height, width, 3), np.uint8)
        _halve(image.reshape(len(image), -1), np.empty(6 * width, np.uint8), half.reshape(height, -1))
        return half
    return cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


def enlarge(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Undo any number of halvings, by interpolation."""
    factor = min(shape[0] // image.shape[0], shape[1] // image.shape[1]).bit_length() - 1
    if factor:
        image = cv2.resize(image, (image.shape[1] << factor, image.shape[0] << factor))
    below, right = shape[0] - image.shape[0], shape[1] - image.shape[1]
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REPLICATE) if below or right else image


def sharpen(mask: np.ndarray, coarse: np.ndarray, fine: np.ndarray) -> np.ndarray:
    """Double a mask of the RGB picture `coarse`, putting its outline on the edges of `fine`."""
    doubled = np.empty((2 * mask.shape[0], 2 * mask.shape[1]), np.uint8)
    blocks = np.zeros(mask.shape[1] // 8 + 1, np.uint64)  # a row of flags, to be skipped eight at a time
    _sharpen(mask, coarse, fine, doubled, doubled.view(np.uint16), blocks, blocks.view(np.uint8))
    return doubled


@kernel
def _halve(rows: np.ndarray, means: np.ndarray, half: np.ndarray) -> None:
    """Average every pixel with its neighbours, which vectorises, and then keep every second."""
    for y in range(len(half)):
        upper, lower, kept = rows[2 * y], rows[2 * y + 1], half[y]
        for x in range(len(means) - 3):
            means[x] = (
                np.uint16(np.uint16(upper[x] + upper[x + 3]) + np.uint16(lower[x] + lower[x + 3]) + 2) >> 2
            )
        for x in range(len(kept) // 3):
            kept[3 * x], kept[3 * x + 1], kept[3 * x + 2] = means[6 * x], means[6 * x + 1], means[6 * x + 2]


@inline
def _likeness(coarse: np.ndarray, i: int, j: int, red: float, green: float, blue: float) -> float:
    distance = abs(red - coarse[i, j, 0]) + abs(green - coarse[i, j, 1]) + abs(blue - coarse[i, j, 2])
    return F(1) / (F(200) + distance * distance)


@kernel
def _sharpen(
    mask: np.ndarray,
    coarse: np.ndarray,
    fine: np.ndarray,
    doubled: np.ndarray,
    pairs: np.ndarray,
    blocks: np.ndarray,
    mixed: np.ndarray,
) -> None:
    """Joint bilateral upsampling: where four cells disagree, each pixel between them joins the most alike."""
    height, width = mask.shape
    for y in range(2 * height):
        for j in range(width):
            pairs[y, j] = 65535 if mask[y // 2, j] > 127 else 0
    for i in range(height - 1):
        for j in range(width - 1):
            corner = mask[i, j]
            mixed[j] = (corner ^ mask[i, j + 1]) | (corner ^ mask[i + 1, j]) | (corner ^ mask[i + 1, j + 1])
        for block in range(len(blocks)):
            for j in range(8 * block, 8 * block + (8 if blocks[block] else 0)):
                for pixel in range(4 if mixed[j] else 0):
                    y, x, vote = 2 * i + 1 + pixel // 2, 2 * j + 1 + pixel % 2, F(0)
                    red, green, blue = F(fine[y, x, 0]), F(fine[y, x, 1]), F(fine[y, x, 2])
                    for cell in range(4):
                        row, column = i + cell // 2, j + cell % 2
                        weight = _likeness(coarse, row, column, red, green, blue) * F(1 + (cell == pixel))
                        vote += weight * (F(mask[row, column]) - F(127.5))
                    doubled[y, x] = 255 if vote > 0 else 0
