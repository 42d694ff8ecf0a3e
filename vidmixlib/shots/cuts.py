"""Cuts: steps that change the picture far more than the video's own steps round them do.

Two explanations compete with "the shot goes on". Each has log odds that are linear in a few measures of the
step; docs/scenes.md says how the weights were fitted.
"""

import cv2
import numpy as np

from vidmixlib.alignment.kernels import square
from vidmixlib.frames.blocks import Block
from vidmixlib.frames.motion import compare

# Nats for each of `measures`, and for a step with all of them 0.
WEIGHTS = np.array(
    [
        [6.7, 3.7, 3.8, 0.0, 0.0, 0.0, -8.1, -12.0],  # another picture, with other colours
        [0.0, 0.0, 0.0, 6.0, 8.6, 0.9, -17.7, -9.1],  # a jump in what moves or has detail
    ]
)
_NOISE = 0.02  # unexplained features, as a share or in a cell, that compression alone can cause
_HOLD_SECONDS, _HELD = (
    0.26,
    0.2,
)  # a step under this share of others this near on both sides repeats a picture
_BUSY = 0.3  # usual change beyond which a cell is no more alive than another
_WHIP = 8.0  # pixels a frame at which the camera shows only blur
_COLOURS_MOVED = 0.3  # the log of how much further than usual a few cells' colours move in a jump
_CLEAR, _PASSES = 1.0, 2  # nats, and how often the usual is taken again without such cuts
_FLASH_SECONDS = 0.21  # a picture that is back within this time was only interrupted
_RECOLOURED = 100.0  # grey levels that count as much as an unrelated structure does
SHORTEST_SECONDS = 0.14  # cuts as near as this are one, with blended or washed-out frames between them


def find_cuts(block: Block) -> tuple[np.ndarray, np.ndarray]:
    """(n,) bool, twice: the samples that follow a cut, and those of a flash or between a cut's two halves."""
    steps, values = measures(block)
    nats, times = _nats(values), block.times
    for _ in range(_PASSES):  # in a run of short shots, the cuts that are clear are no part of the usual
        values[1] = _against_usual(block, steps, nats > _CLEAR)
        nats = _nats(values)
    cuts, between = np.zeros((2, len(block)), bool)
    for step in steps[np.argsort(-nats)[: np.count_nonzero(nats > 0)]].tolist():
        if near := np.flatnonzero(cuts & (np.abs(times - times[step]) <= SHORTEST_SECONDS)).tolist():
            between[min(step, near[0]) : max(step, near[-1])] = True
        elif interruption := _interruption(block, step):
            between[interruption] = True
        else:
            cuts[step] = step > 0
    return cuts, between


def _nats(values: np.ndarray) -> np.ndarray:
    """A poor key frame renews all the fine detail at once too, but moves no colours."""
    another, jump = WEIGHTS @ values
    return np.logaddexp(another, np.where(values[5] > _COLOURS_MOVED, jump, -np.inf))


def measures(block: Block) -> tuple[np.ndarray, np.ndarray]:
    """The samples (m,) that show a new picture, and (8, m) for the step to each.

    In order: how much is unexplained; that against the usual; how far the colours moved, wherever they lie;
    each cell's change against its own usual, averaged where the picture is alive and where it has detail; how
    far a few cells' colours moved beyond the rest, against the usual; and whether the camera whips round
    just before or after, for its blur comes and goes at once. The last is 1.
    """
    steps = np.flatnonzero(~_is_held(block))
    unexplained, (change, energy) = block.unexplained[steps], block.changes[steps].swapaxes(0, 1)
    pace = np.sqrt(block.gaps[steps], dtype=np.float32)  # change grows about so with the frames passed over
    rates, paces = change / pace[:, None, None], pace[:, None, None]
    usual, noise = _usual(rates) * paces, _NOISE * (1 + 2 * energy)
    nearby = np.array([cv2.dilate(rate, square(3)) for rate in rates])  # a subject moves from cell to cell
    surprise, spread_surprise = (
        np.log((change + noise) / (u + noise)) for u in (usual, _usual(nearby) * paces)
    )
    alive, detailed = np.minimum(usual, _BUSY) + 1e-3, np.minimum(energy, 1) + _NOISE
    moves = np.sort(np.abs(block.colours[steps] - block.colours[steps - 1]).sum(1), axis=1)
    local = moves[:, -1 - moves.shape[1] // 30] - moves[:, moves.shape[1] // 2]
    speed = np.abs(block.followed[steps]) / block.gaps[steps]
    whips = np.pad(np.minimum(speed / _WHIP, 1) ** 2, 1)
    return steps, np.array(
        [
            np.log(unexplained + _NOISE),
            _against_usual(block, steps),
            np.log1p(block.recolouring(steps - 1, steps)),
            np.average(surprise.clip(0, 1.5), (1, 2), alive),
            np.average(spread_surprise.clip(0, 2), (1, 2), detailed),
            np.log((local + 2) / (_usual(local / pace) * pace + 2)),
            np.maximum(whips[:-2], whips[2:]),
            np.ones(len(steps)),
        ]
    )


def _against_usual(block: Block, steps: np.ndarray, cuts: np.ndarray | bool = False) -> np.ndarray:
    unexplained, pace = block.unexplained[steps], np.sqrt(block.gaps[steps])
    return np.log((unexplained + _NOISE) / (_usual(np.where(cuts, 0, unexplained / pace)) * pace + _NOISE))


def _is_held(block: Block) -> np.ndarray:
    """(n,) bool. Animation and rate conversion repeat pictures, which says nothing of the usual."""
    change, times = block.unexplained, block.times
    lag = times[:, None] - times
    before, after = (np.max(change * ((side > 0) & (side < _HOLD_SECONDS)), 1) for side in (lag, -lag))
    return change < _HELD * np.minimum(before, after)


def _usual(values: np.ndarray) -> np.ndarray:
    """The level of six neighbours on the first axis, raised neither by one cut nor by one busy side."""
    padded = np.pad(values, [(3, 3)] + [(0, 0)] * (values.ndim - 1))
    first, second, third = padded[:-2], padded[1:-1], padded[2:]
    largest = np.maximum(np.maximum(first, second), third)
    middle = first + second + third - largest - np.minimum(np.minimum(first, second), third)
    before, after = largest[:-4], largest[4:]
    runner_up = np.maximum(np.minimum(before, after), np.maximum(middle[:-4], middle[4:]))
    return np.minimum(runner_up, (before + after) / 2)


def _interruption(block: Block, step: int) -> slice | None:
    """The samples round `step` after which the picture before them is back, if it soon is."""
    times, luma = block.times, block.features[:, 0]
    near = np.flatnonzero(np.abs(times - times[step]) <= _FLASH_SECONDS)
    first, last = np.meshgrid(np.union1d(near[near < step], step - 1), near[near >= step])
    first, last = (
        ends[(times[last] - times[first] <= _FLASH_SECONDS) & (first >= 0)] for ends in (first, last)
    )
    recoloured = block.recolouring(first, last)
    hopeful = (last - first == 1) | (recoloured < 0.7 * recoloured[last - first == 1].max(initial=0) + 3)
    first, last, recoloured = first[hopeful], last[hopeful], recoloured[hopeful]
    if len(first) < 2:
        return None
    unlike = 1 - compare(luma[first], luma[last])[1] + recoloured / _RECOLOURED
    best = int(unlike.argmin())
    across = unlike[last - first == 1].max(initial=0)
    return slice(first[best] + 1, last[best]) if unlike[best] < across / 2 else None
