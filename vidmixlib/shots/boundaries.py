"""Where the camera's run is broken: cuts, dissolves, fades, blank stretches and swipes, but not flashes.

Every rule looks at a few seconds round a frame, so a stream is marked through a sliding window.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vidmixlib.frames.observations import WHIP_SPEED, Observation, Role, compare, relative_steps
from vidmixlib.shots.dissolves import find_dissolves

_BLOCK = 256  # frames settled at a time
CONTEXT_SECONDS = 4.0
_UNRELATED = 0.65  # `change` between frames of different places is above this

_FLASH_SECONDS, _FLASH_RISE, _WASHED_OUT = 0.2, 20.0, 200.0

_SWIPE_SECONDS = 2.5  # anything slower is a pan
_SWIPE_SPEED = 0.5  # frames' widths or heights a second
_SWIPE_DISTANCE = 0.8  # widths or heights
_DWELL_SECONDS, _DWELL_SLOWER, _DWELL_SLOWER_THAN_WHIP = 0.4, 5.0, 3.5


def mark_shots(observations: Iterable[Observation], fps: float) -> Iterator[Observation]:
    """Settle each frame's `role`, `starts_shot` and `breaks_continuity`, and pass it on."""
    fps = min(max(fps, 10.0), 60.0)
    context = round(CONTEXT_SECONDS * fps)
    window: list[Observation] = []
    done = 0
    for observation in _without_flashes(observations, round(_FLASH_SECONDS * fps)):
        window.append(observation)
        if len(window) == done + _BLOCK + context:
            yield from _settle(window, range(done, done + _BLOCK), fps)
            window, done = window[-2 * context :], context
    if window:
        yield from _settle(window, range(done, len(window)), fps)


def _without_flashes(observations: Iterable[Observation], longest: int) -> Iterator[Observation]:
    """Put the frame before a flash in its place, with the role PASSING."""
    recent: list[Observation] = []
    for after in observations:
        for length in range(min(longest, len(recent) - 1), 0, -1):
            before, run = recent[-length - 1], recent[-length:]
            if before.role is Role.STEADY and _is_flash(before, run, after):
                still = replace(before, role=Role.PASSING, change=0.0, difference=0.0, step=0j)
                recent[-length:] = [replace(still, glimpse=frame.glimpse) for frame in run]
                after.follow(before)
                if after.change < _UNRELATED + 0.03 * length:  # ordinary motion, gathered over several frames
                    after.change, after.difference = (
                        x / (length + 1) for x in (after.change, after.difference)
                    )
                break
        recent.append(after)
        if len(recent) > longest + 1:
            yield recent.pop(0)
    yield from recent


def _is_flash(before: Observation, run: list[Observation], after: Observation) -> bool:
    """A flash shows the same place more brightly, or only glare. A short, bright shot does neither."""
    normal = max(before.brightness, after.brightness)
    if run[-1].brightness < normal + _FLASH_RISE or run[0].brightness < normal + _FLASH_RISE:
        return False
    if all(frame.brightness > _WASHED_OUT for frame in run) and len(run) <= 3:
        return True
    return min(compare(before, run[0])[0], compare(run[-1], after)[0]) < _UNRELATED and (
        compare(before, after)[0] < _UNRELATED + 0.03 * len(run)
    )


def _settle(window: list[Observation], block: range, fps: float) -> list[Observation]:
    blank = np.array([frame.role is Role.BLANK for frame in window])
    starts = _cuts(window, fps) & ~blank
    starts[1:] |= blank[1:] != blank[:-1]
    passing = np.zeros(len(window), bool)
    for first, middle, last in find_dissolves(window, starts, fps):
        faint = 2 + (last - first) // 3  # the ends of a dissolve hardly show, yet would match the other scene
        starts[middle] = passing[max(first - faint, 0) : last + faint + 1] = True
    breaks = starts.copy()
    for start, stop in pairwise([0, *np.flatnonzero(starts[1:]) + 1, len(window)]):
        for first, middle, last in _swipes(window[start:stop], fps):
            passing[start + first : start + last + 1] = True
            breaks[start + middle] |= first > 0 and start + last + 1 < stop  # else its far place is not shown
    for index in block:
        frame = window[index]
        frame.starts_shot, frame.breaks_continuity = bool(starts[index]), bool(breaks[index])
        if passing[index] and not blank[index]:
            frame.role = Role.PASSING
    return window[block.start : block.stop]


def _cuts(window: list[Observation], fps: float) -> np.ndarray:
    """(frames,) bool: a cut changes the picture far more than the steps round it do."""
    change = np.array([frame.change for frame in window])
    difference = np.array([frame.difference for frame in window])
    structure_jumps = change > 0.25 + 1.5 * _usual(change)
    colour_jumps = difference > 6 + 2 * _usual(difference)
    cuts = (structure_jumps & (difference > 3 + 1.2 * _usual(difference))) | (colour_jumps & (change > 0.55))
    cuts &= change > _whip_change(window, fps)
    # A cut spread over two steps by a blended frame is one cut, at the larger step.
    padded = np.pad(change * cuts, 1)
    return cuts & ((change > _UNRELATED) | ((change > padded[:-2]) & (change >= padded[2:])))


def _whip_change(window: list[Observation], fps: float) -> np.ndarray:
    """(frames,): the `change` that blur can explain beside a very fast step, for it comes and goes at once.

    It explains more of a step that goes the same way. Across a cut, the best shift could point anywhere.
    """
    steps, measured = relative_steps(window), np.array([frame.change < 0.5 for frame in window])
    whips = np.pad(steps * (measured & (np.abs(steps) * fps > WHIP_SPEED)), 1)
    neighbours = np.array([whips[:-2], whips[2:]])
    relative = steps * neighbours.conj() / (np.abs(neighbours) ** 2 + 1e-9)
    along = (np.abs(relative.imag) < 0.15) & (relative.real > 0.3) & (relative.real < 2)
    return np.select([along.any(0), neighbours.any(0)], [_UNRELATED + 0.13, _UNRELATED + 0.05], -np.inf)


def _usual(values: np.ndarray) -> np.ndarray:
    """The level of each value's six neighbours, inflated neither by one other cut nor by one busy side."""
    neighbours = sliding_window_view(np.pad(values, 3), 7)[:, [0, 1, 2, 4, 5, 6]]
    sides = neighbours.reshape(-1, 2, 3).max(axis=2)
    return np.minimum(np.sort(neighbours, axis=1)[:, -2], sides.mean(axis=1))


def _swipes(shot: list[Observation], fps: float) -> Iterator[tuple[int, int, int]]:
    """(first, middle, last) frames of each quick, long move between two places where the camera dwelt."""
    dwell = round(_DWELL_SECONDS * fps)
    lost = np.array([frame.change > _UNRELATED for frame in shot])  # too fast to measure
    steps = np.where(lost, 0, relative_steps(shot))
    steps[0] = lost[0] = False
    speed = np.abs(_running_mean(steps)) * fps + _running_mean(lost) * 0.3 * fps
    taken = np.zeros(len(shot), bool)
    for least in (_SWIPE_SPEED, 2 * _SWIPE_SPEED):  # the second finds a swipe that runs on into a pan
        fast = np.diff(((speed > least) & ~taken).astype(int), prepend=0, append=0)
        for start, stop in np.flatnonzero(fast).reshape(-1, 2).tolist():
            distance = abs(steps[start:stop].sum()) + 0.3 * lost[start:stop].sum()
            if distance < _SWIPE_DISTANCE or stop - start > _SWIPE_SECONDS * fps:
                continue
            sides = [side for side in (speed[:start][-dwell:], speed[stop:][:dwell]) if len(side) == dwell]
            whip = np.median(np.abs(steps[start:stop])) * fps > WHIP_SPEED
            slower = _DWELL_SLOWER_THAN_WHIP if whip else _DWELL_SLOWER
            dwelt = all(speed[start:stop].max() > slower * np.median(side) for side in sides)
            if dwelt and (len(sides) == 2 or (sides and whip)):
                travelled, taken[start:stop] = np.cumsum(speed[start:stop]), True
                yield start, start + int(np.searchsorted(travelled, travelled[-1] / 2)), stop - 1


def _running_mean(values: np.ndarray) -> np.ndarray:
    return sliding_window_view(np.pad(values, 2), 5).mean(axis=1)
