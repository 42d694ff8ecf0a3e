"""Following exposure, clouds and lamps, so that the mixtures see every frame in the same light.

Light and objects both change a pixel, but light fades in from its surroundings and an object begins at an
edge. So the light is measured on a grid, at every point that can be reached from unchanged ground without
crossing a step in the ratio of frame to background.
"""

import cv2
import numpy as np

from vidmixlib.alignment.kernels import F, clip, greater, inline, kernel, lesser
from vidmixlib.video.colour import to_rgb, to_ycc

TILT, DOUBT = 3, 4  # the planes of `Lighting.field` after the gains of red, green and blue
_POINTS = 1000  # in the grid, about
_DARK = F(20)  # grey levels added below a ratio's line, so that noise in the dark is no change
_CLIPPED = F(250)  # grey levels; a brighter value is only a lower bound
_STEP = F(0.06)  # of the brightness: a larger change at once, or bend between three points, is not light
_GUESS = F(0.03)  # the weight of a point that was not measured, which keeps its light
_STIFFNESS = F(0.01)  # the variance in `_brightness` below which a neighbourhood hardly tilts
_UNEVEN = F(0.2)  # the share of a recent change in the light by which a pixel may differ from its neighbours
_STEEPEST = F(0.9)  # tilt, so that gains stay positive
_RANGE = 20.0  # the largest gain, and the inverse of the least
_ROUNDS = 4  # of fitting, at most; each takes in points that the last could not reach
_BINS = 400  # of the errors, which lie between -2 and 2
_SPREAD = cv2.getGaussianKernel(5, 1.3).astype(F)


class Lighting:
    """Background = frame * field[channel] * (1 + field[TILT] * brightness), with brightness from -1 to 1.

    The tilt lets sky and ground, or sun and shade, change by different amounts. Maps are (rows, columns).
    """

    def __init__(self, shape: tuple[int, ...], grid: tuple[int, ...] = ()) -> None:
        step = max(1.0, (shape[0] * shape[1] / _POINTS) ** 0.5)
        self.field = np.zeros([5, *(grid or (max(1, round(side / step)) for side in shape))], F)
        self.field[:TILT] = 1
        self.noted = self.field.copy()  # in the last frame that was learned from
        self.gain = self.field[0].copy()  # each neighbourhood's mean
        self.familiar = self.gain.copy()  # the gain that the mixtures have had time to learn

    def follow(self, rgb: np.ndarray, picture: np.ndarray, hidden: np.ndarray) -> None:
        """Compare a frame (H, W, 3) with the background (3, H, W), where `hidden` (H, W) marks objects."""
        votes = np.empty((*self.gain.shape, 7), F)
        for _ in range(_ROUNDS):
            _vote(rgb, picture, hidden, self.field, votes)
            spread = cv2.sepFilter2D(votes, -1, _SPREAD, _SPREAD)
            if _fit(spread, self.familiar, self.gain, self.field) < 2 * _STEP:
                break

    def normalise(self, rgb: np.ndarray, picture: np.ndarray) -> np.ndarray:
        """A frame (H, W, 3) uint8 as (3, H, W) float32 luma and chroma, in the light of the background.

        Shadows move and highlights clip as the light changes, so `field[DOUBT]` of a pixel's is forgiven.
        """
        planes, (count, rows, columns) = np.empty_like(picture), self.field.shape
        wide = cv2.resize(self.field.reshape(-1, columns), (rgb.shape[1], count * rows))
        _normalise(rgb.reshape(len(rgb), -1), wide.reshape(count, rows, -1), picture, planes)
        return planes

    def learn(self, share: float) -> None:
        """Note the present light for `relight`, and go this share of the way to being used to it."""
        self.noted = self.field.copy()
        cv2.accumulateWeighted(self.gain, self.familiar, share)

    def relight(self, picture: np.ndarray) -> np.ndarray:
        """The background (3, H, W) as (H, W, 3) uint8 RGB, in the light last noted."""
        *gains, tilt = (cv2.resize(plane, picture.shape[:0:-1]) for plane in self.noted[:DOUBT])
        lit = 1 / (1 + tilt * (picture[0] / 128 - 1).clip(-1, 1))
        rgb = [channel * lit / gain for channel, gain in zip(to_rgb.py_func(*picture), gains, strict=True)]
        return np.rint(np.stack(rgb, -1)).clip(0, 255).astype(np.uint8)


@inline
def _brightness(luma: float) -> float:
    return clip(luma * F(1 / 128) - F(1), F(-1), F(1))


@kernel
def _vote(
    rgb: np.ndarray, picture: np.ndarray, hidden: np.ndarray, field: np.ndarray, votes: np.ndarray
) -> None:
    """Set `votes` (rows, columns, 7) to each point's terms in a regression of its gains on its brightness u.

    They are its weight times: the three gains, 1, u, u squared, and u times the gains' sum.
    """
    _, rows, columns = field.shape
    count, gains, terms = rows * columns, field.reshape(5, -1), votes.reshape(-1, 7)
    seen, expected, errors = np.empty((3, count), F), np.empty((4, count), F), np.empty((3, count), F)
    clear, places = np.empty(count, np.bool_), np.empty(columns, np.uint32)
    for j in range(columns):
        places[j] = (2 * j + 1) * rgb.shape[1] // (2 * columns)
    for i in range(rows):
        y = np.uint32((2 * i + 1) * rgb.shape[0] // (2 * rows))
        for j in range(columns):
            k, x = i * columns + j, places[j]
            seen[0, k], seen[1, k], seen[2, k] = rgb[y, x, 0], rgb[y, x, 1], rgb[y, x, 2]
            luma, clear[k] = picture[0, y, x], hidden[y, x] == 0
            expected[0, k], expected[1, k], expected[2, k] = to_rgb(luma, picture[1, y, x], picture[2, y, x])
            expected[3, k] = luma
    jumps = np.empty(3, F)
    for c in range(3):
        for k in range(count):  # nearly the logarithm of their ratio
            ground = expected[c, k] = greater(expected[c, k], F(0))
            unlit = seen[c, k] * gains[c, k] * (F(1) + gains[TILT, k] * _brightness(expected[3, k]))
            errors[c, k] = (ground - unlit) / (F(0.5) * (ground + unlit) + _DARK)
        jumps[c] = _median(errors[c], clear)
    reached = _reach(errors, jumps, clear, columns)
    for c in range(3):
        leap = (F(2) + jumps[c]) / (F(2) - jumps[c])
        for k in range(count):
            gain = gains[c, k] * (F(1) + gains[TILT, k] * _brightness(expected[3, k]))
            errors[c, k] = (expected[c, k] + gain) / (seen[c, k] + F(1)) if reached[k] else gain * leap
    for k in range(count):
        luma, u = expected[3, k], _brightness(expected[3, k])
        weight = _GUESS + F(reached[k]) * luma * luma / (luma * luma + _DARK * _DARK)
        red, green, blue = weight * errors[0, k], weight * errors[1, k], weight * errors[2, k]
        terms[k, 0], terms[k, 1], terms[k, 2], terms[k, 3] = red, green, blue, weight
        terms[k, 4], terms[k, 5], terms[k, 6] = weight * u, weight * u * u, u * (red + green + blue)


@inline
def _median(errors: np.ndarray, clear: np.ndarray) -> float:
    """Of about a third of the errors. Hidden points count only when there is little else."""
    histogram, total = np.zeros(_BINS + 1, np.int32), 0
    for k in range(0, len(errors), 3):
        weight = 16 if clear[k] else 1
        histogram[np.uint32(clip((errors[k] + F(2)) * F(_BINS / 4) + F(0.5), F(0), F(_BINS - 1)))] += weight
        total += weight
    middle, below = 0, histogram[0]
    while 2 * below < total:
        middle += 1
        below += histogram[middle]
    return F(middle * 4 / _BINS - 2)


@kernel
def _reach(errors: np.ndarray, jumps: np.ndarray, clear: np.ndarray, columns: int) -> np.ndarray:
    """(points,) bool: the `clear` points whose light has stayed, or has jumped with the whole picture's, and
    all that can be reached from those through points at which `errors` (3, points) bend little."""
    count, limit = len(clear), F(3) * _STEP
    reached, stack, size = np.empty(count, np.bool_), np.empty(count, np.int64), 0
    for k in range(count):
        red, green, blue = errors[0, k], errors[1, k], errors[2, k]
        jumped = abs(red - jumps[0]) + abs(green - jumps[1]) + abs(blue - jumps[2])
        reached[k] = clear[k] & (lesser(abs(red) + abs(green) + abs(blue), jumped) < limit)
    smooth = np.zeros(count, np.bool_)  # of those not yet reached
    for k in range(count):
        if not reached[k] and _bend(errors, k, columns) < limit:
            smooth[k] = True
    for k in range(count):
        if smooth[k]:
            for near in _neighbours(k, count, columns):
                if smooth[k] and reached[near] and _bend(errors, near, columns) < limit:
                    smooth[k], stack[size], size = False, k, size + 1
    while size:
        size -= 1
        reached[stack[size]] = True
        for near in _neighbours(stack[size], count, columns):
            if smooth[near]:
                smooth[near], stack[size], size = False, near, size + 1
    return reached


@inline
def _neighbours(k: int, count: int, columns: int) -> tuple[int, int, int, int]:
    """The points left, right, above and below. At the border a point stands in for the missing one."""
    j = k % columns
    return (
        k - (j > 0),
        k + (j < columns - 1),
        k - columns * (k >= columns),
        k + columns * (k + columns < count),
    )


@inline
def _bend(errors: np.ndarray, k: int, columns: int) -> float:
    left, right, up, down = _neighbours(k, errors.shape[1], columns)
    bend = F(0)
    for c in range(3):
        twice = F(2) * errors[c, k]
        bend += greater(
            abs(errors[c, left] + errors[c, right] - twice), abs(errors[c, up] + errors[c, down] - twice)
        )
    return bend


@kernel
def _fit(votes: np.ndarray, familiar: np.ndarray, gain: np.ndarray, field: np.ndarray) -> float:
    """Set `gain` and `field` from the smoothed votes. Returns the largest relative change in `gain`."""
    largest = F(0)
    for i in range(field.shape[1]):
        for j in range(field.shape[2]):
            share = F(1) / votes[i, j, 3]
            u, total = votes[i, j, 4] * share, (votes[i, j, 0] + votes[i, j, 1] + votes[i, j, 2]) * share
            slope = (votes[i, j, 6] * share - u * total) / (votes[i, j, 5] * share - u * u + _STIFFNESS)
            tilt = clip(slope / greater(total - slope * u, F(1 / _RANGE)), -_STEEPEST, _STEEPEST)
            share /= F(1) + tilt * u
            for c in range(3):
                field[c, i, j] = clip(votes[i, j, c] * share, F(1 / _RANGE), F(_RANGE))
            now, usual = clip(total * F(1 / 3), F(1 / _RANGE), F(_RANGE)), familiar[i, j]
            largest, gain[i, j] = greater(largest, abs(now - gain[i, j]) / now), now
            field[TILT, i, j], field[DOUBT, i, j] = tilt, F(2) * _UNEVEN * abs(now - usual) / (now + usual)
    return largest


@inline
def _unlit(value: float, gain: float, expected: float) -> float:
    """One channel in the background's light. A clipped value, on either side, is only a lower bound."""
    unlit = greater(F(value) * gain, expected) if F(value) >= _CLIPPED else F(value) * gain
    return lesser(unlit, F(255)) if expected >= _CLIPPED else unlit


@kernel
def _normalise(rows: np.ndarray, wide: np.ndarray, picture: np.ndarray, planes: np.ndarray) -> None:
    """`wide` (5, rows, W) is the field, already interpolated along x."""
    _, height, width = picture.shape
    light = np.empty((5, width), F)
    for y in range(height):
        place = clip((y + 0.5) * wide.shape[1] / height - 0.5, 0.0, wide.shape[1] - 1.0)
        upper, lower, down = int(place), lesser(int(place) + 1, wide.shape[1] - 1), F(place - int(place))
        for k in range(5):
            for x in range(width):
                light[k, x] = wide[k, upper, x] + down * (wide[k, lower, x] - wide[k, upper, x])
        for x in range(width):
            luma, cb, cr = picture[0, y, x], picture[1, y, x], picture[2, y, x]
            red, green, blue = to_rgb(luma, cb, cr)
            tilt, doubt = F(1) + light[TILT, x] * _brightness(luma), light[DOUBT, x] * (luma + _DARK)
            seen, seen_cb, seen_cr = to_ycc(
                _unlit(rows[y, 3 * x], tilt * light[0, x], red),
                _unlit(rows[y, 3 * x + 1], tilt * light[1, x], green),
                _unlit(rows[y, 3 * x + 2], tilt * light[2, x], blue),
            )
            tint = F(0.25) * doubt  # chroma varies less than luma
            planes[0, y, x] = seen - clip(seen - luma, -doubt, doubt)
            planes[1, y, x] = seen_cb - clip(seen_cb - cb, -tint, tint)
            planes[2, y, x] = seen_cr - clip(seen_cr - cr, -tint, tint)
