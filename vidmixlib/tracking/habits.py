"""Learning how a video's objects move and look, from chains of boxes that are already joined."""

import numpy as np

from vidmixlib.alignment.kernels import kernel
from vidmixlib.tracking.beliefs import LOG_SIDE, NEVER, SIZE, VELOCITY, Habits, colour_divergence
from vidmixlib.tracking.boxes import EDGE, FRAME, HEIGHT, SURE, WIDTH, X

_LONG_LAG = 1.0  # seconds, about as long as one object hides another
_SHORT_LAG = 0.2  # of that
_SAMPLES, _ENOUGH = 3000, 10  # stretches of chain
_TREMBLE_GAIN, _SIDE_GAIN = (
    1.5,
    2.0,
)  # errors are worst just where objects meet, so the usual ones understate them
_SURE = 0.35  # boxes less sure than this are not learned from
_MOST_TREMBLE = 0.12  # sizes: more than this is darting, and not noise
_EVEN = 0.4  # how far from the divergence within chains to that between them colour says nothing
_LEAST_TREMBLE, _LEAST_SWERVE, _LEAST_SPEED, _LEAST_SIDE = 0.03, 0.1, 0.25, 0.05  # deviations, in sizes


def learn_habits(
    boxes: np.ndarray, earlier: np.ndarray, tails: np.ndarray, heads: np.ndarray, habits: Habits
) -> Habits:
    """`habits`, brought up to date if there are enough unbroken stretches of chain."""
    unbroken = boxes[:, FRAME] - boxes[earlier, FRAME] == 1
    unbroken &= boxes[:, EDGE] + boxes[earlier, EDGE] == 0  # the picture's edge cuts boxes short
    unbroken &= np.minimum(boxes[:, SURE], boxes[earlier, SURE]) > _SURE
    back = np.append(np.where(unbroken, earlier, -1), -1)
    trail = [
        np.arange(0, len(boxes), 1 + len(boxes) // _SAMPLES)
    ]  # these boxes, those before them, and so on
    while len(trail) < 5 or (
        len(trail) * habits.interval <= 2 * _LONG_LAG and 3 * (trail[-1] >= 0).sum() > (trail[4] >= 0).sum()
    ):
        trail.append(back[trail[-1]])
    long = (len(trail) - 1) // 2
    short = max(1, round(_SHORT_LAG * long))
    if (trail[2 * long] >= 0).sum() < _ENOUGH:
        return habits

    # At a lag of t seconds, a second difference has the variance 6 tremble + 2/3 swerve t^3.
    near, far = (_bend(boxes, trail[0], trail[lag], trail[2 * lag]) for lag in (short, long))
    near_cube, far_cube = (2 / 3 * (lag * habits.interval) ** 3 for lag in (short, long))
    swerve = np.maximum((far - near) / (far_cube - near_cube), _LEAST_SWERVE**2)
    tremble = np.clip((near - swerve * near_cube) / 6, _LEAST_TREMBLE**2, _MOST_TREMBLE**2)

    starts, before, ends = (trail[lag][trail[long] >= 0] for lag in (0, 1, long))
    others = np.roll(starts, len(starts) // 3)
    speed = np.mean((tails[starts, VELOCITY : VELOCITY + 2] / tails[starts, SIZE, None]) ** 2, 0)
    sides = np.s_[LOG_SIDE : LOG_SIDE + 2]
    noise, drifted = (_variance(heads[starts, sides] - tails[past, sides]) for past in (before, ends))
    habits = habits._replace(
        tremble=tuple(_TREMBLE_GAIN * tremble),
        swerve=tuple(swerve),
        speed=tuple(speed + 0.1 * speed.sum() + _LEAST_SPEED**2),
        side_noise=tuple(_SIDE_GAIN * noise + _LEAST_SIDE**2),
        side_drift=tuple(np.maximum(drifted - noise, noise / 10) / (long * habits.interval)),
    )

    # Linear discriminant analysis of the divergences within chains and between them.
    same, other = (values[values > NEVER] for values in _divergences(tails, heads, ends, starts, others))
    if not (len(same) and len(other)):
        return habits
    slope = max(other.mean() - same.mean(), 0) / ((same.var() + other.var()) / 2 + 0.1)
    return habits._replace(colour_even=same.mean() + _EVEN * (other.mean() - same.mean()), colour_slope=slope)


def _variance(values: np.ndarray) -> np.ndarray:
    """Of each column about zero, heedless of the largest 15%."""
    return np.quantile(values**2, 0.85, 0) / 2.07


def _bend(boxes: np.ndarray, last: np.ndarray, middle: np.ndarray, first: np.ndarray) -> np.ndarray:
    """(2,): the variance of the second difference of x and of y, in sizes."""
    a, b, c = (boxes[rows[first >= 0], : HEIGHT + 1] for rows in (first, middle, last))
    return _variance((a - 2 * b + c)[:, X : X + 2] / np.sqrt(b[:, WIDTH] * b[:, HEIGHT])[:, None])


@kernel
def _divergences(
    tails: np.ndarray, heads: np.ndarray, ends: np.ndarray, starts: np.ndarray, others: np.ndarray
) -> np.ndarray:
    values = np.zeros((2, len(ends)))
    for k in range(len(ends)):
        values[0, k] = colour_divergence(tails[ends[k]], heads[starts[k]])
        values[1, k] = colour_divergence(tails[ends[k]], heads[others[k]])
    return values
