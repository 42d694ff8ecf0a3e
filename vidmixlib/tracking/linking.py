"""Joining boxes into chains, with the future known.

A sweep goes through time. At each frame it cuts every chain, and joins the tails before the cut to the heads
after it in the way that is most likely. The first sweep knows nothing of the future and joins only what is
plain. Each later one has the chains of the last to look along, habits learned from them, and longer gaps.
"""

import math
from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.kernels import greater, inline, kernel, lesser
from vidmixlib.tracking.assignment import best_pairs
from vidmixlib.tracking.beliefs import BELIEF_COLUMNS, SPAN, Habits, advance, log_odds
from vidmixlib.tracking.boxes import FRAME, HEIGHT, OCTAVE, OCTAVES, WIDTH, X, Y
from vidmixlib.tracking.habits import learn_habits

_GAPS = (0, 0, 0.3, 1, 2, 4, 60, 60)  # seconds: the longest that each sweep allows
_FIRST_STEP = 0.4  # sizes a frame: how fast objects are taken to move until that is learned
_RIVALS = 2.0  # times a linked box's step plus its size: a better partner is no further than this
_WAIT = 4.0  # a gap is at most this many times as long as the chain on either side of it
_CAUTION = 1.5  # nats against every link, because new boxes gather round objects and are not spread evenly


class Links(NamedTuple):
    """How N boxes are chained."""

    earlier: np.ndarray  # (N,): the box before each in its chain, or -1
    evidence: np.ndarray  # (N,): the nats by which that link beats two unrelated boxes, or 0
    habits: Habits
    clutter: np.ndarray  # what `habits.newcomers` would be if no two boxes were related


def link(boxes: np.ndarray, interval: float, pixels: int) -> Links:
    """Chain a table of boxes, in the order of their frames, which are `interval` seconds apart."""
    earlier, odds = np.full(len(boxes), -1), np.zeros(len(boxes))
    tails, heads = np.zeros((2, len(boxes) + 1, BELIEF_COLUMNS))  # the last row, for no box, stays empty
    octaves, room = boxes[:, OCTAVE].astype(int), pixels * (boxes[-1, FRAME] - boxes[0, FRAME] + 1)
    habits = Habits(
        interval, clutter := _newcomers(octaves, room), speed=(4 + (_FIRST_STEP / interval) ** 2,) * 2
    )
    for gap in _GAPS:
        habits = learn_habits(boxes, earlier, tails, heads, habits)._replace(
            newcomers=_newcomers(octaves[earlier < 0], room), ending=math.log(np.mean(earlier < 0))
        )
        _look_back(boxes, habits, earlier, heads)
        waits = np.minimum(gap / interval, _WAIT * heads[:-1, SPAN]) + 1
        opens = np.where(earlier < 0, boxes[:, FRAME] - waits, boxes[earlier, FRAME])
        order = np.argsort(opens, kind="stable")
        _sweep(
            boxes, habits, gap / interval, opens, order, _reaches(boxes, earlier), earlier, odds, tails, heads
        )
    evidence = (odds + (habits.newcomers - clutter)[octaves] + habits.ending) * (earlier >= 0)
    return Links(earlier, evidence, habits, clutter)


def _newcomers(octaves: np.ndarray, room: float) -> np.ndarray:
    """For each octave of area, the log density of boxes like these in `room` pixels times frames."""
    counts = np.convolve(np.bincount(octaves, minlength=OCTAVES), (0.25, 0.5, 0.25), "same")
    return np.log((counts + 1) / room) + _CAUTION


def _reaches(boxes: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """(2, N): how far each box looks for another link, as a tail and as a head. This only saves time."""
    later, reaches = np.flatnonzero(earlier >= 0), np.full((2, len(boxes)), 1e6)
    steps = np.hypot(*(boxes[later, X : Y + 1] - boxes[earlier[later], X : Y + 1]).T)
    reaches[0, earlier[later]] = reaches[1, later] = _RIVALS * (
        steps + np.sqrt(boxes[later, WIDTH] * boxes[later, HEIGHT])
    )
    return reaches


@inline
def is_awaited(span: float, missed: float, patience: float) -> bool:
    """Whether a chain that spans so many frames may have a gap of `missed` frames next to it."""
    return missed <= lesser(patience, _WAIT * span)


@kernel
def _look_back(boxes: np.ndarray, habits: Habits, earlier: np.ndarray, heads: np.ndarray) -> None:
    """Give each box, in `heads`, the belief that its chain's future leads to."""
    later = np.full(len(boxes) + 1, -1)
    for i in range(len(boxes) - 1, -1, -1):
        advance(heads[later[i]], boxes[i], habits, heads[i])
        later[earlier[i]] = i


@kernel
def _sweep(
    boxes: np.ndarray,
    habits: Habits,
    patience: float,
    opens: np.ndarray,
    order: np.ndarray,
    reaches: np.ndarray,
    earlier: np.ndarray,
    odds: np.ndarray,
    tails: np.ndarray,
    heads: np.ndarray,
) -> None:
    """Choose `earlier` afresh, and fill `tails`. A box is a head from the frame in which it `opens`."""
    count = len(boxes)
    ends, starts, later = np.full(count, -1), np.full(count, -1), np.full(count + 1, -1)
    now = opened = end_count = start_count = 0
    while now < count:
        frame = boxes[now, FRAME]
        while now < count and boxes[now, FRAME] == frame:
            advance(tails[earlier[now]], boxes[now], habits, tails[now])
            ends[end_count], later[earlier[now]], end_count, now = now, now, end_count + 1, now + 1
        while opened < count and opens[order[opened]] <= frame:
            starts[start_count], start_count, opened = order[opened], start_count + 1, opened + 1
        old_ends, old_starts, end_count, start_count = ends[:end_count], starts[:start_count], 0, 0
        for i in old_ends:
            if later[i] < 0 and is_awaited(tails[i, SPAN], frame - boxes[i, FRAME], patience):
                ends[end_count], end_count = i, end_count + 1
        for j in old_starts:
            if j >= now:
                starts[start_count], earlier[j], start_count = j, -1, start_count + 1
        gains = np.zeros((end_count, start_count))
        for row in range(end_count):
            for column in range(start_count):
                i, j = ends[row], starts[column]
                apart = (boxes[i, X] - boxes[j, X]) ** 2 + (boxes[i, Y] - boxes[j, Y]) ** 2
                if apart < greater(reaches[0, i], reaches[1, j]) ** 2:
                    missed, span = (
                        boxes[j, FRAME] - boxes[i, FRAME] - 1,
                        lesser(tails[i, SPAN], heads[j, SPAN]),
                    )
                    if is_awaited(span, missed, patience):
                        gains[row, column] = log_odds(tails[i], heads[j], habits)
        for row, column in enumerate(best_pairs(gains)):
            if column >= 0:
                earlier[starts[column]], odds[starts[column]] = ends[row], gains[row, column]
