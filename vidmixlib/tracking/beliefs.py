"""What a chain of boxes says about its object, and the odds that two chains are one object.

A belief is a row of numbers: a constant-velocity Kalman filter for each axis, the size, and the colours.
It is formed forwards in time for the end of a chain, its tail, and backwards for its start, its head.
"""

import math
from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.kernels import clip, greater, inline, kernel, lesser
from vidmixlib.tracking import boxes
from vidmixlib.tracking.boxes import STRIPE, STRIPES

# The columns of a belief. The first six are pairs, for x and y: the filter's mean and covariance, and the
# log width and height. Then come the size in pixels and its weight, the number of boxes and the frames that
# they span, four columns of the nearest box, and colours laid out as a box's are.
PLACE, VELOCITY, _PP, _PV, _VV, LOG_SIDE = range(0, 12, 2)
SIZE, _WEIGHT, COUNT, SPAN, FRAME, _TIME, _EDGE, _OCTAVE, _COLOURS = range(12, 21)
BELIEF_COLUMNS = _COLOURS + STRIPE * STRIPES
NEVER = -1e3  # log odds

_TAILS = 8.0  # degrees of freedom of the Student t that stands for a Gaussian, so that surprises can happen
_OUTLIER = 16.0  # squared deviations, beyond which the filter concludes that the motion has changed
_MISFIT = 2.0  # a box of the wrong size is off centre, with this many times the variance of half the excess
_DOUBT = 3.0  # how many times more a box of sureness 0 trembles than one of sureness 1
_EDGE_SIDE, _UNSURE_SIDE = 0.1, 0.03  # variances of a log side: at the frame's edge, and from one sure box
_SIZE_MEMORY, _COLOUR_MEMORY = 0.5, 2.0  # seconds
_SIDE_RANGE = 0.35  # the deviation of a log side between different objects
_LUMA_FLOOR, _CHROMA_FLOOR = 150.0, 6.0  # variances that noise and compression give any colour
_COLOUR_LIMIT = 5.0  # nats: colours mislead too often to say more
_DART = -2.0  # the log share of broken chains whose object only darted
_DART_SPEED, _DART_REACH = 50.0, 2.0  # sizes a second, and sizes
_STAY, _STAY_REACH = -3.0, 0.5  # the log chance that a hidden object stays put, and within how many sizes
_HIDING, _GAP_POWER = 0.7, 1.0  # seconds, and the power by which longer gaps than that grow rarer
_EXIT, _EXIT_GAP = (
    2.0,
    1.0,
)  # nats against a link at the frame's edge, where objects come and go; more for a gap


class Habits(NamedTuple):
    """How a video's objects behave, in units of their size. The defaults hold until more is learned."""

    interval: float  # seconds between frames
    newcomers: np.ndarray  # for each octave of area, the log density of new chains, a frame and square pixel
    ending: float = 0.0  # the log chance that a box is the last of its chain
    tremble: tuple[float, ...] = (0.01, 0.01)  # the variance of a box about its object, along x and y
    swerve: tuple[float, ...] = (1.0, 1.0)  # the variance that velocity gains in a second
    speed: tuple[float, ...] = (4.0, 4.0)  # the variance of velocity
    side_noise: tuple[float, ...] = (0.03, 0.03)  # the variance of the log width and log height
    side_drift: tuple[float, ...] = (0.01, 0.01)  # and what that gains in a second
    colour_even: float = 0.0  # the log divergence of colours that speaks neither for nor against
    colour_slope: float = 1.5  # the nats that each unit below that gains


@kernel
def advance(before: np.ndarray, box: np.ndarray, habits: Habits, after: np.ndarray) -> None:
    """Write the belief that follows from one more box, which is the first if `before` is all zeros."""
    count = before[COUNT]
    elapsed = box[boxes.TIME] - before[_TIME] if count else 0.0
    weight = box[boxes.SURE] ** 2 + 0.01
    after[_WEIGHT] = before[_WEIGHT] * math.exp(-abs(elapsed) * weight / _SIZE_MEMORY) + weight
    share = weight / after[_WEIGHT]
    for axis in range(2):
        side = LOG_SIDE + axis
        after[side] = before[side] + share * (math.log(box[boxes.WIDTH + axis]) - before[side])
    size, doubt = (
        math.exp((after[LOG_SIDE] + after[LOG_SIDE + 1]) / 2),
        _DOUBT - (_DOUBT - 1) * box[boxes.SURE],
    )
    for axis in range(2):
        misfit = (
            box[boxes.WIDTH + axis] - math.exp(after[LOG_SIDE + axis])
        ) / 2  # it shifts the centre as far
        noise = habits.tremble[axis] * (doubt * size) ** 2 + _MISFIT * misfit**2
        place, velocity, pp, pv, vv = box[boxes.X + axis], 0.0, noise, 0.0, habits.speed[axis] * size**2
        if count:
            place, velocity, pp, pv, vv = _predict(before, axis, elapsed, habits.swerve[axis])
            error = box[boxes.X + axis] - place
            jolt = greater(error * error / _OUTLIER - noise - pp, 0.0)
            rate = 1 / (elapsed + 1e-9)
            pp, pv, vv = pp + jolt, pv + jolt * rate, vv + jolt * rate**2
            total = pp + noise
            place, velocity = place + pp / total * error, velocity + pv / total * error
            pp, pv, vv = pp * noise / total, pv * noise / total, vv - pv * pv / total
        after[PLACE + axis], after[VELOCITY + axis] = place, velocity
        after[_PP + axis], after[_PV + axis], after[_VV + axis] = pp, pv, vv
    kept = math.exp(-abs(elapsed) / _COLOUR_MEMORY)
    for k in range(STRIPE * STRIPES):
        after[_COLOURS + k] = kept * before[_COLOURS + k] + box[boxes.COLOURS + k]
    after[SPAN] = before[SPAN] + abs(box[boxes.FRAME] - before[FRAME]) if count else 0.0
    after[SIZE], after[COUNT], after[FRAME], after[_TIME] = size, count + 1, box[boxes.FRAME], box[boxes.TIME]
    after[_EDGE], after[_OCTAVE] = box[boxes.EDGE], box[boxes.OCTAVE]


@inline
def _predict(belief: np.ndarray, axis: int, t: float, swerve: float) -> tuple[float, ...]:
    """The mean and covariance of place and velocity, `t` seconds later; `t` may be negative."""
    pp, pv, vv = belief[_PP + axis], belief[_PV + axis], belief[_VV + axis]
    gained, velocity = swerve * belief[SIZE] ** 2 * abs(t), belief[VELOCITY + axis]
    pp, pv = pp + t * (2 * pv + t * (vv + gained / 3)), pv + t * (vv + gained / 2)
    return belief[PLACE + axis] + t * velocity, velocity, pp, pv, vv + gained


@kernel
def colour_divergence(a: np.ndarray, b: np.ndarray) -> float:
    """The mean log of the symmetric KL divergence of each stripe, or NEVER if none is in sight in both."""
    total = weights = 0.0
    for at in range(_COLOURS, BELIEF_COLUMNS, STRIPE):
        weight, divergence = lesser(a[at], b[at]), 0.1
        if weight > 0.05:
            for k in range(3):
                floor = _CHROMA_FLOOR if k else _LUMA_FLOOR
                p, q = a[at + 1 + k] / a[at], b[at + 1 + k] / b[at]
                u, v = a[at + 4 + k] / a[at] - p * p + floor, b[at + 4 + k] / b[at] - q * q + floor
                divergence += ((u + (p - q) ** 2) / v + (v + (p - q) ** 2) / u - 2) / 2
            total, weights = total + weight * math.log(divergence), weights + weight
    return total / weights if weights else NEVER


@kernel
def log_odds(tail: np.ndarray, head: np.ndarray, habits: Habits) -> float:
    """That the chain which starts with `head` goes on from `tail`, against one object ending and a new one.

    The object may have kept its course; or darted, between two frames; or stayed put, over a gap.
    """
    gap, area = greater(head[_TIME] - tail[_TIME], 1e-3), tail[SIZE] * head[SIZE]
    edges = tail[_EDGE] + head[_EDGE]
    surprise, volume, unusual, apart, moving = 0.0, 1.0, 0.0, 0.0, 0.0
    for axis in range(2):
        place, velocity, pp, pv, vv = _predict(tail, axis, gap, habits.swerve[axis])
        dp, dv = head[PLACE + axis] - place, head[VELOCITY + axis] - velocity
        pp, pv, both = pp + head[_PP + axis], pv + head[_PV + axis], vv + head[_VV + axis]
        determinant, prior = pp * both - pv * pv, habits.speed[axis] * head[SIZE] ** 2
        surprise += (dp * dp * both - 2 * dp * dv * pv + dv * dv * pp) / determinant
        volume *= determinant / prior  # a newcomer would have had to draw this velocity from the prior
        unusual += (velocity + dv * vv / both) ** 2 / prior
        apart += (head[PLACE + axis] - tail[PLACE + axis]) ** 2
        moving += (tail[VELOCITY + axis] ** 2 + head[VELOCITY + axis] ** 2) / area
    if surprise > 100 and apart > (3.5 * _DART_REACH) ** 2 * area:
        return NEVER
    steady = (lesser(unusual, 6.0) - (_TAILS + 4) * math.log1p(surprise / _TAILS) - math.log(volume)) / 2
    alike, vague = 0.0, _EDGE_SIDE * edges + _UNSURE_SIDE * (tail[_WEIGHT] ** -2 + head[_WEIGHT] ** -2)
    for axis in range(2):
        spread = habits.side_noise[axis] + habits.side_drift[axis] * lesser(gap, 3.0) + vague
        change = (head[LOG_SIDE + axis] - tail[LOG_SIDE + axis]) ** 2 / spread
        alike += (math.log(greater(_SIDE_RANGE**2 / spread, 1.0)) - 5 * math.log1p(change / 4)) / 2
    if head[FRAME] - tail[FRAME] == 1:  # a dart may turn the object, so only its area is compared
        reach, grown = (
            area * lesser(_DART_SPEED * gap, _DART_REACH) ** 2,
            2 * math.log(head[SIZE] / tail[SIZE]),
        )
        dart = _DART + habits.ending - math.log(reach) - apart / reach / 2 - 2.5 * math.log1p(grown**2)
        odds = greater(steady + alike, dart)
    else:
        reach = area * _STAY_REACH**2
        odds = alike + greater(steady, _STAY - math.log(reach * (1 + moving)) - apart / reach / 2)
        odds += math.log(lesser(habits.interval / _HIDING, 1.0)) - _GAP_POWER * math.log1p(gap / _HIDING)
        odds -= _EXIT_GAP * edges
    odds -= (
        lesser(_EXIT, -habits.ending / 2) * edges
        + habits.newcomers[int(head[_OCTAVE])]
        + habits.ending
        + math.log(2 * math.pi)
    )
    divergence = colour_divergence(tail, head) if odds > -_COLOUR_LIMIT else NEVER
    if divergence > NEVER:
        odds += clip(habits.colour_slope * (habits.colour_even - divergence), -_COLOUR_LIMIT, _COLOUR_LIMIT)
    return odds
