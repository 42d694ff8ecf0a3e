"""Swipes: quick, long moves between two places where the camera dwelt. They end a scene, but not a shot."""

from collections.abc import Iterator

import numpy as np

from vidmixlib.frames.blocks import Block

_LONGEST_SECONDS = 2.5  # anything slower is a pan
_SPEED, _WHIP_SPEED = 0.5, 1.5  # frames' widths or heights a second; a whip shows little but blur
_DISTANCE = 0.8  # widths or heights
_LOST, _LOST_STEP = 0.55, 0.3  # a step that leaves this share unexplained is taken to be this long
_DWELL_SECONDS, _DWELL_SLOWER, _DWELL_SLOWER_THAN_WHIP = 0.4, 5.0, 3.5


def find_swipes(shot: Block, fps: float) -> Iterator[tuple[int, int, int]]:
    """(first, middle, stop) samples of each swipe within one shot."""
    visible, gaps = shot.visible[len(shot) // 2], shot.gaps
    width, height = max(visible.any(0).sum(), 1), max(visible.any(1).sum(), 1)
    samples = np.repeat(np.arange(len(shot)), gaps)  # of each frame
    lost = (shot.unexplained > _LOST)[samples]
    steps = np.where(lost, 0, ((shot.shifts.real / width + 1j * shot.shifts.imag / height) / gaps)[samples])
    steps[0] = lost[0] = False
    speed = (np.abs(_running_mean(steps)) + _running_mean(lost) * _LOST_STEP) * fps
    dwell, taken = round(_DWELL_SECONDS * fps), np.zeros(len(samples), bool)
    for least in (_SPEED, 2 * _SPEED):  # the second finds a swipe that runs on into a pan
        fast = np.diff(((speed > least) & ~taken).astype(int), prepend=0, append=0)
        for start, stop in np.flatnonzero(fast).reshape(-1, 2).tolist():
            distance = abs(steps[start:stop].sum()) + _LOST_STEP * lost[start:stop].sum()
            if distance < _DISTANCE or stop - start > _LONGEST_SECONDS * fps:
                continue
            sides = [side for side in (speed[:start][-dwell:], speed[stop:][:dwell]) if len(side) == dwell]
            whip = np.median(np.abs(steps[start:stop])) * fps > _WHIP_SPEED
            slower = _DWELL_SLOWER_THAN_WHIP if whip else _DWELL_SLOWER
            dwelt = all(speed[start:stop].max() > slower * np.median(side) for side in sides)
            if dwelt and (len(sides) == 2 or (sides and whip)):
                travelled, taken[start:stop] = np.cumsum(speed[start:stop]), True
                middle = start + np.searchsorted(travelled, travelled[-1] / 2)
                yield int(samples[start]), int(samples[middle]), int(samples[stop - 1]) + 1


def _running_mean(values: np.ndarray) -> np.ndarray:
    return np.convolve(values, np.full(5, 0.2))[2:-2]
