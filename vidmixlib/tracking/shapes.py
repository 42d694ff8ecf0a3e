"""The kinds of object in a video, learned from blobs that are alone: their sizes and mean silhouettes."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.kernels import greater, inline, kernel, lesser, span
from vidmixlib.tracking.blobs import AREA, BOTTOM, COMPACTNESS, LEFT, RIGHT, TOP, Blobs, paint, shared_area
from vidmixlib.video import Size

ROWS, COLUMNS = 8, 6  # the cells of a silhouette
SPREAD = (0.2, 0.1)  # of the log width and log height within a kind; limbs swing, and heights differ little
SMALLEST = 0.3  # of its usual size: perspective shrinks nothing further
_STEEPEST = 1.5  # pixels of height for each row; 1 is a camera at head height
_TILT_COST = 0.1  # nats a blob that a perspective must gain

# Which blobs are learned from.
_SAMPLES = 1500  # the most that are remembered
_CLEAR = 0.15  # of a blob's size: it is alone if nothing a fifth as large comes this near
_STILL, _STILL_TIME = 0.6, 0.5  # it has not moved if it shares this much with a box of so many seconds ago
_NECK = 0.35  # of its fullest column: a thinner one is a shadow, or a link to a neighbour
_MARGIN = 0.125  # of the width between the necks, added on each side for hands and feet
_POWER = 0.8  # of its area, its weight: by count, specks would lead, and by area, crowds

# Which modes of their sizes are kinds.
_TRIES, _MAX_KINDS = 150, 8  # starting points, and modes
_SUPPORT, _RARE = 8, 0.04  # a mode needs this many blobs, and this share of the commonest one's weight
_RIVAL, _MINOR = 0.4, 0.1  # with these shares of another's weight, a mode is about as common, or much rarer
_GROUP, _PIECES = 16.0, 5.0  # the most objects that pass for one, and ragged pieces that one falls into
_HUDDLE = (
    1.6  # a group is not this many times both as wide and as tall as its members; a car beside people is
)
_SAME_SIDE = 0.2  # log ratio: a row of objects, or a piece of one, has one side in common with it

# One object or several, by compactness and by the share of its box that a shape fills.
_FILLED = 0.72  # vehicles fill more, and people less
_OVAL = 0.96  # the compactness of an animal seen from above, at whatever angle
_NOTCHED, _NOTCHED_FILL = 0.85, 0.64  # two vehicles together seldom reach both
_COMPACT, _PACKED = 0.92, 0.76  # nor two people these


class Shapes(NamedTuple):
    """K kinds. One whose foot is on row y is `sizes[k] * (1 + tilt * (y - level))` pixels large."""

    level: float
    tilt: float
    sizes: np.ndarray  # (K, 2): width and height
    silhouettes: np.ndarray  # (K, ROWS, COLUMNS): how often each cell of the box is foreground
    fills: np.ndarray  # (K,): the means of those
    visited: (
        np.ndarray
    )  # (H, W) bool: ever foreground. The rest may be a post or a tree, with objects behind it.


@inline
def scale_at(shapes: Shapes, foot: float) -> float:
    """How many times its kind's size an object is whose foot is on this row."""
    return greater(1 + shapes.tilt * (foot - shapes.level), SMALLEST)


@inline
def deviation(width_ratio: float, height_ratio: float) -> float:
    """The squared deviations by which a box differs from the size expected."""
    return (math.log(width_ratio) / SPREAD[0]) ** 2 + (math.log(height_ratio) / SPREAD[1]) ** 2


@inline
def is_one(compactness: float, fill: float, kind_fill: float) -> bool:
    """Whether a shape is too convex and too full to be several of a kind that fills this much of its box."""
    if compactness > _OVAL:
        return True
    if kind_fill > _FILLED:  # convex things leave notches where they meet, but limbs fill each other's gaps
        return compactness > _NOTCHED and fill > _NOTCHED_FILL
    return compactness > _COMPACT and fill > _PACKED


class _Mode(NamedTuple):
    log_size: np.ndarray
    silhouette: np.ndarray
    support: float
    compactness: float


class ShapeLearner:
    """Keeps an even sample of the lone blobs so far, and learns from it again whenever it has grown."""

    def __init__(self, size: Size) -> None:
        self._samples = np.empty((0, 4 + ROWS * COLUMNS))  # foot, width, height, compactness, silhouette
        self._fresh: list[np.ndarray] = []
        self._past = deque([(-np.inf, np.empty((0, 6)))])
        self._rng = np.random.default_rng(0)
        self._seen = self._learned_from = 0
        self._shapes = Shapes(
            0.0, 0.0, np.empty((0, 2)), np.empty((0, ROWS, COLUMNS)), np.empty(0), np.zeros(size[::-1], bool)
        )

    def see(self, blobs: Blobs, time: float) -> None:
        """Take in the blobs of a frame."""
        while len(self._past) > 1 and self._past[1][0] <= time - _STILL_TIME:
            self._past.popleft()
        self._past.append((time, blobs.table))
        samples = np.zeros((len(blobs.table), self._samples.shape[1]))
        samples = samples[: _lone(blobs.table, blobs.runs, self._past[0][1], self._shapes.visited, samples)]
        self._seen += len(samples)
        if self._seen > _SAMPLES:  # reservoir sampling
            samples = samples[self._rng.random(len(samples)) * self._seen < _SAMPLES]
        if len(samples):
            self._fresh.append(samples)

    def shapes(self) -> Shapes:
        """The kinds, as the blobs so far show them."""
        if self._fresh and self._seen >= max(1.25 * self._learned_from, _SUPPORT):
            fresh = np.concatenate(self._fresh)[-_SAMPLES:]
            kept = self._rng.permutation(self._samples)[: _SAMPLES - len(fresh)]
            self._samples, self._fresh, self._learned_from = np.concatenate([kept, fresh]), [], self._seen
            self._shapes = Shapes(*_learn(self._samples, self._rng), self._shapes.visited)
        return self._shapes


def _learn(
    samples: np.ndarray, rng: np.random.Generator
) -> tuple[float, float, np.ndarray, np.ndarray, np.ndarray]:
    """Peel off the modes of size, the best supported first, but not groups or pieces of an earlier kind."""
    feet, sizes, compactness = samples[:, 0], samples[:, 1:3], samples[:, 3]
    weights = sizes.prod(1) ** _POWER * compactness
    level, tilt = _perspective(feet, sizes, weights)
    scales = np.maximum(1 + tilt * (feet - level), SMALLEST)
    logs, weights = (
        np.log(sizes / scales[:, None]),
        weights * np.minimum(scales, 1),
    )  # the far are ill measured
    tries = _nearness(logs[rng.choice(len(logs), _TRIES, p=weights / weights.sum()), None] - logs)
    modes: list[_Mode] = []
    least = _RARE * (tries @ weights).max()
    while len(modes) < _MAX_KINDS and (support := tries @ weights).max() > least:
        near = first = tries[support.argmax()]
        for _ in range(3):  # mean shift
            centre = np.average(logs, 0, near * weights)
            near = _nearness(logs - centre)
        members = near * weights
        silhouette = np.average(samples[:, 4:], 0, members)
        modes.append(
            _Mode(
                centre,
                silhouette,
                members.sum() * ((members > 0.3 * weights).sum() >= _SUPPORT),
                np.average(compactness, weights=members),
            )
        )
        weights = weights * (np.maximum(near, first) < np.exp(-3))
    single: list[_Mode] = []
    for mode in sorted(modes, key=lambda mode: mode.log_size.sum()):
        if mode.support and not any(_is_group(mode, other) for other in single):
            single.append(mode)
    kinds = sorted(single, key=lambda mode: -mode.support)
    kinds = [kind for kind in kinds if not any(_is_piece(kind, other) for other in kinds)]
    sizes = np.exp(np.reshape([kind.log_size for kind in kinds], (-1, 2)))
    silhouettes = np.reshape([kind.silhouette for kind in kinds], (-1, ROWS, COLUMNS))
    return level, tilt, sizes, silhouettes, silhouettes.mean((1, 2))


def _is_group(mode: _Mode, of: _Mode) -> bool:
    """A shape that is two in a row of one that is about as common, or is ragged and would hold several."""
    ratios = mode.log_size - of.log_size
    holds = -_SAME_SIDE < ratios.min() < np.log(_HUDDLE) and _SAME_SIDE < ratios.sum() < np.log(_GROUP)
    fill = mode.silhouette.mean()
    one = is_one.py_func(mode.compactness, fill, of.silhouette.mean()) and fill > _FILLED
    twice = abs(ratios.min()) < _SAME_SIDE and abs(ratios.max() - math.log(2)) < _SAME_SIDE
    return bool(holds and (twice or not one) and of.support > _RIVAL * mode.support)


def _is_piece(mode: _Mode, of: _Mode) -> bool:
    """A smaller shape than a commoner one, and ragged, tiny, or the same along one side."""
    ratios = of.log_size - mode.log_size
    inside = ratios.min() > -_SAME_SIDE and ratios.sum() > 0 and _RIVAL * of.support > mode.support
    ragged = mode.silhouette.mean() < _FILLED and ratios.sum() < np.log(_PIECES)
    return bool(
        inside
        and (
            ragged
            or mode.support < _MINOR * of.support
            or ratios.min() < _SAME_SIDE
            or ratios.sum() > np.log(_GROUP)
        )
    )


def _nearness(differences: np.ndarray) -> np.ndarray:
    """A Gaussian window on (..., 2) differences of log width and log height."""
    return np.exp(-0.5 * ((differences[..., 0] / SPREAD[0]) ** 2 + (differences[..., 1] / SPREAD[1]) ** 2))


def _perspective(feet: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """On flat ground, size is linear in the row of the foot. Find the tilt that evens sizes out."""
    level, height = (np.average(values, weights=weights) for values in (feet, sizes[:, 1]))
    tilts, weights = np.linspace(0, 1, 32) ** 2 * _STEEPEST / height, weights / weights.sum()
    window, likeness = np.exp(-0.5 * np.linspace(-3, 3, 19) ** 2), np.zeros(len(tilts))
    for k, tilt in enumerate(tilts):
        scales = 1 + tilt * (feet - level)
        logs = np.log(sizes / np.maximum(scales, SMALLEST)[:, None])
        for bins in np.rint((logs - logs.min(0)) * 3 / SPREAD).astype(int).T:
            density = np.convolve(np.bincount(bins, weights), window)[9 + bins]
            likeness[k] += weights @ np.log(density * (scales > SMALLEST) + 0.05)
    likeness[0] += _TILT_COST
    return float(level), float(tilts[likeness.argmax()])


@kernel
def _lone(
    table: np.ndarray, runs: np.ndarray, before: np.ndarray, visited: np.ndarray, samples: np.ndarray
) -> int:
    """Describe, in the zeroed `samples`, each blob that is whole, alone and not where it was before."""
    for run in runs:
        for x in span(run[1], run[2]):
            visited[run[0], x] = True
    count, (height, width) = 0, visited.shape
    for i, blob in enumerate(table):
        left, top, right, bottom = blob[LEFT], blob[TOP], blob[RIGHT], blob[BOTTOM]
        lone = left > 0 and top > 0 and right < width and bottom < height
        room = _CLEAR * np.sqrt((right - left) * (bottom - top))
        for j, other in enumerate(table):
            across = greater(other[LEFT] - right, left - other[RIGHT])
            down = greater(other[TOP] - bottom, top - other[BOTTOM])
            lone &= j == i or 5 * other[AREA] < blob[AREA] or greater(across, down) > room
        for other in before:
            lone &= shared_area(blob, other) < _STILL * greater(
                shared_area(blob, blob), shared_area(other, other)
            )
        if lone:
            _describe_body(runs, i, int(left), int(right), samples[count])
            samples[count, 3], count = blob[COMPACTNESS], count + 1
    return count


@kernel
def _describe_body(runs: np.ndarray, blob: int, left: int, right: int, sample: np.ndarray) -> None:
    """The size and silhouette of the part of a blob between the necks on either side of its bulk."""
    columns, start, top, bottom = np.zeros(right + 1), left, 1e9, 0.0
    for run in runs:
        for x in range(run[1], run[2] if run[3] == blob else 0):
            columns[x] += 1
            start = x if columns[x] > columns[start] else start
    stop, neck = start, _NECK * columns[start]
    while columns[start - 1] > neck:
        start -= 1
    while columns[stop] > neck:
        stop += 1
    margin = int((stop - start) * _MARGIN)  # for hands and feet
    left, right = greater(left, start - margin), lesser(right, stop + margin)
    for run in runs:
        if run[3] == blob and run[1] < stop and run[2] > start:
            top, bottom = lesser(top, run[0]), run[0] + 1
    sample[0], sample[1], sample[2] = bottom, right - left, bottom - top
    cells = sample[4:].reshape(ROWS, COLUMNS)
    paint(runs, 1.0 * left, top, (right - left) / COLUMNS, (bottom - top) / ROWS, cells)
