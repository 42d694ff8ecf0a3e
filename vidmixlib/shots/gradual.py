"""Dissolves, fades and wipes: spans over which every cell passes from one picture to another.

In a dissolve all cells pass together, and half of one picture plus half of another has half their detail,
however they move. In a wipe they take turns. As for cuts, each explanation has log odds that are linear in a
few measures.
"""

from typing import NamedTuple

import numpy as np

from vidmixlib.frames.blocks import Block
from vidmixlib.frames.motion import compare
from vidmixlib.shots.spans import DETAIL_NOISE, SUDDEN, measure_spans

DISSOLVE, FADE, WIPE = range(3)
# Nats for each of `spans.MEASURES`, for the likeness of the span's ends, and for a span with all of them 0.
WEIGHTS = np.array(
    [
        [-13.7, -37.5, 27.6, 7.3, -7.6, 6.7, -3.4, 0.0, 0.0, 0.0, -1.4, -10.2, 13.2],  # a dissolve
        [-16.4, 2.6, 16.8, -2.9, 0.0, 0.0, 0.0, 3.7, -34.2, 10.7, -0.9, -14.4, -11.2],  # a wipe
    ]
)
_UNRELATED = 0.2  # the likeness of two different pictures
_UNDER_WAY = 0.05  # share of the change at which a transition shows
_PLACE = 0.3  # the weight of where colours lie, which motion upsets, beside that of which there are
_FADED, _FADED_DETAIL = 0.1, 32.0  # a picture with this share of its detail, and no more than this, has gone
_JOINED_SECONDS = 0.4  # a fade out and in, or a graphic that covers and uncovers, is one transition


class Transition(NamedTuple):
    """Samples of a block: the first mixed one, the new shot's first, and the one after the last mixed."""

    first: int
    middle: int
    stop: int
    kind: int


def find_transitions(block: Block) -> list[Transition]:
    """In order. They do not overlap."""
    spans, values = measures(block)
    nats = WEIGHTS @ values
    best, taken, found = nats.max(0), list[tuple[int, int]](), []
    for index in np.argsort(-best)[: np.count_nonzero(best > 0)].tolist():
        start, end = spans[index].tolist()
        if all(4 * (min(end, b) - max(start, a)) <= min(end - start, b - a) for a, b in taken):
            found.append(_trimmed(block, start, end, WIPE if nats[1, index] > nats[0, index] else DISSOLVE))
            taken.append((start, end))
    joined: list[Transition] = []
    detail = block.detail.mean(1) / block.seen + DETAIL_NOISE
    for later in sorted(found):
        if joined and block.times[later.first] - block.times[joined[-1].stop] < _JOINED_SECONDS:
            earlier = joined.pop()
            middle, stop = (earlier.stop + later.first) // 2, max(earlier.stop, later.stop)
            later = Transition(earlier.first, middle, stop, max(earlier.kind, later.kind))
        around = detail[max(later.first - 2, 0) : later.stop + 2]
        if later.kind != WIPE and around.min() < min(_FADED * around.max(), _FADED_DETAIL):
            darkest = later.first + int(detail[later.first : later.stop + 1].argmin())
            later = later._replace(middle=darkest, kind=FADE)
        joined.append(later)
    return joined


def measures(block: Block, floor: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Spans (m, 2) and what `WEIGHTS` weighs of each. Likeness is dear: those below `floor` go first."""
    spans, values = measure_spans(block)
    values = np.vstack([values.T, np.tile([[_UNRELATED], [1]], len(spans))])
    hopeful = (WEIGHTS @ values).max(0) > floor
    spans, values = spans[hopeful], values[:, hopeful]
    if len(spans):
        values[-2] = np.maximum(compare(*block.features[spans.T, 0])[1], _UNRELATED)
    return spans, values


def _trimmed(block: Block, start: int, end: int, kind: int) -> Transition:
    """A span is found to a third of its length. It ends where the colours start and stop moving."""
    slack, jumps = (end - start) // 4, np.flatnonzero(block.unexplained > SUDDEN)
    low = int(jumps[jumps <= start].max(initial=max(start - slack, 0)))
    high = int(jumps[jumps > end].min(initial=min(end + slack + 1, len(block))))
    colours = np.hstack([block.ranked_colours[low:high], _PLACE * block.colours[low:high]]).reshape(
        high - low, -1
    )
    progress = colours @ (colours[end - low] - colours[start - low])
    progress = (progress - progress.min()) / np.ptp(progress)
    middle = start - low + 1 + int(np.argmax(progress[start - low + 1 :] > 0.5))
    first = np.flatnonzero(progress[:middle] < _UNDER_WAY).max(initial=0) + 1
    stop = middle + np.flatnonzero(progress[middle:] > 1 - _UNDER_WAY).min(initial=len(progress) - 1 - middle)
    return Transition(low + int(first), low + middle, low + int(stop), kind)
