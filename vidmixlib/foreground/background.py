"""A small recursive Gaussian mixture for every pixel, in luma and chroma, with diagonal covariances.

The loops run along rows and hold no branches where it matters, so that they compile to vector instructions.
`RecursiveMixture`, batched over pixels, does the same slowly and is what the tests compare them with.
"""

from typing import Any

import cv2
import numpy as np

from vidmixlib.foreground.kernels import F, in_bands, inline, kernel, rough_log, unsigned_range
from vidmixlib.mixtures.recursive import RecursiveMixture

COMPONENTS = 3  # at most; a slot with a count of zero is empty
COUNT, MEAN, VARIANCE, FIELDS = 0, 1, 4, 7  # where a component keeps its numbers
FLOOR = (F(9), F(3), F(3))  # added to the variances, so that none collapses
NEW_VARIANCE = (F(64), F(9), F(9))
NOVELTY = F(1e-6)  # a background pixel with a lower density starts a component
SURE = 1e-4  # a density above any that the foreground has
MIN_WEIGHT = 0.002
MERGE_DIVERGENCE = 0.5  # nats
_EDGE_SPREAD = 0.25  # of the local range: a component made from one frame allows for the edges around it


class Background:
    """`state` is (H, COMPONENTS, FIELDS, W), heaviest first. `picture` (3, H, W) is the heaviest's mean."""

    def __init__(self, planes: np.ndarray) -> None:
        _, height, width = planes.shape
        self.state = np.zeros((height, COMPONENTS, FIELDS, width), F)
        self.picture = planes.copy()
        self.install(planes, np.ones((height, width), bool), 0)

    def learn(self, planes: np.ndarray, held: np.ndarray, forgetting: float, rows: slice) -> None:
        """One recursive EM step on `rows`. Pixels set in `held` (H, W) neither learn nor forget."""
        shape = len(range(len(held))[rows]), held.shape[1]
        in_bands(_learn, shape, rows.start, rows.step, self.state, self.picture, planes, held, F(forgetting))

    def install(self, planes: np.ndarray, where: np.ndarray, old_count: float) -> None:
        """Make the frame's colour the main component `where` is set; the last one stays, with `old_count`."""
        spans = np.stack([cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, np.ones((3, 3))) for plane in planes])
        _install(self.state, self.picture, planes, spans, where, old_count)

    def tidy(self) -> None:
        """Merge components that have drifted together, and remove those that are seldom seen."""
        _tidy(self.state)

    def mixtures(self, rows: Any = slice(None), columns: Any = slice(None)) -> RecursiveMixture:
        """A copy of the chosen pixels' mixtures."""
        state = self.state.transpose(0, 3, 1, 2)[rows, columns]
        covariances = state[..., VARIANCE:, None] * np.eye(3)
        return RecursiveMixture(
            state[..., COUNT], state[..., MEAN:VARIANCE], covariances, floor=FLOOR, diagonal=True
        )


@inline
def _gaussian(a: float, b: float, c: float, va: float, vb: float, vc: float) -> float:
    """The density at offsets a, b and c from the mean, given their variances."""
    inverse_volume = F(1) / (va * vb * vc)
    distance = (a * a * vb * vc + va * (b * b * vc + c * c * vb)) * inverse_volume
    # exp(-distance / 2) as a Taylor polynomial to the 64th power: libm's exp does not vectorise.
    u = min(distance, F(60)) * F(-1 / 128)
    power = F(1) + u * (F(1) + u * (F(1 / 2) + u * (F(1 / 6) + u * F(1 / 24))))
    for _ in range(6):
        power *= power
    return power * np.sqrt(inverse_volume) * F((2 * np.pi) ** -1.5)


@kernel
def row_density(
    row: np.ndarray,
    planes: np.ndarray,
    y: int,
    start: int,
    stop: int,
    joints: np.ndarray,
    density: np.ndarray,
) -> None:
    """Fill `joints` (COMPONENTS, W) with count times density, and `density` (W,) with the mixture's."""
    for k in range(COMPONENTS):
        for x in unsigned_range(start, stop):
            joints[k, x] = row[k, COUNT, x] * _gaussian(
                planes[0, y, x] - row[k, MEAN, x],
                planes[1, y, x] - row[k, MEAN + 1, x],
                planes[2, y, x] - row[k, MEAN + 2, x],
                row[k, VARIANCE, x] + FLOOR[0],
                row[k, VARIANCE + 1, x] + FLOOR[1],
                row[k, VARIANCE + 2, x] + FLOOR[2],
            )
    for x in unsigned_range(start, stop):
        joint, count = F(0), F(0)
        for k in range(COMPONENTS):
            joint, count = joint + joints[k, x], count + row[k, COUNT, x]
        density[x] = joint / count


@kernel
def row_doubt(row: np.ndarray, planes: np.ndarray, y: int, doubtful: np.ndarray) -> None:
    """Set `doubtful` (W,) to 0 where the main component alone settles that a pixel is background, else 1."""
    for x in range(row.shape[2]):
        distance, volume = F(0), F((2 * np.pi) ** 3)
        for c in range(3):
            offset, variance = planes[c, y, x] - row[0, MEAN + c, x], row[0, VARIANCE + c, x] + FLOOR[c]
            distance, volume = distance + offset * offset / variance, volume * variance
        doubtful[x] = distance + rough_log(volume) > F(-2 * np.log(SURE))


@kernel
def _learn(
    start: int,
    stop: int,
    first: int,
    stride: int,
    state: np.ndarray,
    picture: np.ndarray,
    planes: np.ndarray,
    held: np.ndarray,
    forgetting: float,
) -> None:
    width = held.shape[1]
    shares, density, scale = np.empty((COMPONENTS, width), F), np.empty(width, F), np.empty(width, F)
    for y in range(first + start * stride, first + stop * stride, stride):
        row = state[y]
        row_density(row, planes, y, 0, width, shares, density)
        for x in range(width):
            total = F(1e-30)
            for k in range(COMPONENTS):
                total += shares[k, x]
            scale[x] = F(1) / total if (held[y, x] == 0) & (density[x] >= NOVELTY) else F(0)
        for k in range(COMPONENTS):
            for x in range(width):  # S = alpha * S + P; the step is P / S
                responsibility = shares[k, x] * scale[x]
                count = row[k, COUNT, x] * (F(1) if held[y, x] else forgetting) + responsibility
                row[k, COUNT, x], shares[k, x] = count, responsibility / max(count, F(1e-30))
            for c in range(3):
                means, variances, values = row[k, MEAN + c], row[k, VARIANCE + c], planes[c, y]
                for x in range(width):
                    step, offset = shares[k, x], values[x] - means[x]
                    means[x] += step * offset
                    variance = (F(1) - step) * (variances[x] + step * offset * offset)
                    variances[x] = max(variance, F(1e-9))  # denormal numbers are slow
        for x in range(width):
            if density[x] < NOVELTY and held[y, x] == 0:
                row[-1, COUNT, x] = 1
                for c in range(3):
                    row[-1, MEAN + c, x], row[-1, VARIANCE + c, x] = planes[c, y, x], NEW_VARIANCE[c]
            if row[1, COUNT, x] > row[0, COUNT, x] or row[2, COUNT, x] > row[1, COUNT, x]:
                _sort(row, x)
        for c in range(3):
            for x in range(width):
                picture[c, y, x] = row[0, MEAN + c, x]


@kernel
def _sort(row: np.ndarray, x: int) -> None:
    for k in (1, 0, 1):
        if row[k + 1, COUNT, x] > row[k, COUNT, x]:
            for field in range(FIELDS):
                row[k, field, x], row[k + 1, field, x] = row[k + 1, field, x], row[k, field, x]


@kernel
def _install(
    state: np.ndarray,
    picture: np.ndarray,
    planes: np.ndarray,
    spans: np.ndarray,
    where: np.ndarray,
    old_count: float,
) -> None:
    for y in range(where.shape[0]):
        for x in range(where.shape[1]):
            if where[y, x]:
                for field in range(FIELDS):
                    state[y, 1, field, x] = state[y, 0, field, x]
                state[y, 0, COUNT, x], state[y, 1, COUNT, x], state[y, 2, COUNT, x] = 2, old_count, 0
                for c in range(3):
                    state[y, 0, MEAN + c, x] = picture[c, y, x] = planes[c, y, x]
                    state[y, 0, VARIANCE + c, x] = NEW_VARIANCE[c] + (_EDGE_SPREAD * spans[c, y, x]) ** 2


@kernel
def _tidy(state: np.ndarray) -> None:
    for y in range(state.shape[0]):
        row = state[y]
        for x in range(row.shape[2]):
            if row[1, COUNT, x] > 0:
                total = row[0, COUNT, x] + row[1, COUNT, x] + row[2, COUNT, x]
                for kept, k in ((0, 1), (0, 2), (1, 2)):
                    if row[k, COUNT, x] < MIN_WEIGHT * total:
                        row[k, COUNT, x] = 0
                    elif row[kept, COUNT, x] > 0 and _divergence(row, kept, k, x) < MERGE_DIVERGENCE:
                        _pool(row, kept, k, x)
                _sort(row, x)


@inline
def _divergence(row: np.ndarray, i: int, j: int, x: int) -> float:
    """The mean of the two Kullback-Leibler divergences between components i and j."""
    total = F(0)
    for c in range(3):
        a, b = row[i, VARIANCE + c, x] + FLOOR[c], row[j, VARIANCE + c, x] + FLOOR[c]
        total += ((a - b) ** 2 + (a + b) * (row[i, MEAN + c, x] - row[j, MEAN + c, x]) ** 2) / (a * b)
    return total / 4


@kernel
def _pool(row: np.ndarray, kept: int, emptied: int, x: int) -> None:
    row[kept, COUNT, x] += row[emptied, COUNT, x]
    share, row[emptied, COUNT, x] = row[emptied, COUNT, x] / row[kept, COUNT, x], 0
    for c in range(3):
        gap = row[emptied, MEAN + c, x] - row[kept, MEAN + c, x]
        row[kept, MEAN + c, x] += share * gap
        own = (1 - share) * (row[kept, VARIANCE + c, x] + share * gap * gap)
        row[kept, VARIANCE + c, x] = own + share * row[emptied, VARIANCE + c, x]
