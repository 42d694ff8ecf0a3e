"""From chains of boxes to tracks: which of them are objects, and where those were in every frame."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from vidmixlib.tracking.boxes import FRAME, HEIGHT, SURE, TIME, WIDTH, X
from vidmixlib.tracking.smoothing import smoothed

CHAIN, EVIDENCE = SURE + 1, SURE + 2  # a chained box keeps its columns up to SURE, and gains these
PROOF = 15.0  # nats by which a chain must beat unrelated boxes; rain does not
_TRAVEL = 0.3  # of its own extent, times its sureness: a clock, a flag or a ribbon never gets this far
LEAST_TIME = 0.3  # seconds; a moth before the lens is gone sooner
_SEEN, _WELL_SEEN = 0.4, 2.0  # a chain is in sight for this share of its span, or for this many seconds
_SMOOTHING, _SIZE_SMOOTHING = 0.45, 1.0  # seconds
_LIMIT = 4.0  # times its usual jitter: smoothing moves no box further, so that a dart stays sharp
_DOUBLE, _MOSTLY = 0.4, 0.8  # a double has this share of its box in another's, for this share of its life
_ALIKE, _STANDING = (
    1.8,
    1.5,
)  # what stands is within this factor of the usual size, and seen for these seconds
_STRIDES, _STRIDE = 5, 0.03  # how many, and the least of each in extents
_HOP = 0.3  # what a hop counts for
_MUCH, _SMALL = 0.8, 3.0  # below this share of the usual size, the travel needed grows by this power


class _Path(NamedTuple):
    frames: np.ndarray  # (N,), with none missing
    corners: np.ndarray  # (N, 4): left, top, right, bottom
    size: float
    travel: float
    well_seen: float  # seconds in sight, each counted by its sureness


def finish(chained: np.ndarray, times: np.ndarray, must_travel: bool, vouched: np.ndarray) -> np.ndarray:
    """(N, 6) frame, id, left, top, right, bottom. Frames index `times`; ids rise as objects appear.

    In the frames that are `vouched`, the mask holds only what was seen to move and to keep moving. A chain
    there needs no further proof, and counts as having gone its own length.
    """
    chained = chained[np.argsort(chained[:, CHAIN], kind="stable")]
    chains = np.split(chained, np.flatnonzero(np.diff(chained[:, CHAIN])) + 1)
    paths = []
    for chain in filter(_persists, chains):
        trusted = 2 * vouched[chain[:, FRAME].astype(int)].sum() > len(chain)
        if trusted or chain[:, EVIDENCE].sum() >= PROOF:
            path = _path(chain, times)
            paths.append(path._replace(travel=path.travel + trusted))
    if must_travel:
        paths = _like_travellers(paths)
    paths = _without_doubles(paths)
    rows = [
        np.column_stack([p.frames, np.full(len(p.frames), id), p.corners]) for id, p in enumerate(paths, 1)
    ]
    return np.concatenate([np.empty((0, 6)), *rows])


def travel(corners: np.ndarray, sureness: float) -> float:
    """How far both sides of (N, 4) successive boxes range, in units of their extent, times `sureness`.

    The digits of a clock hop along their row. So unless the boxes somewhere take several strides one way,
    only their range up and down counts, and for less.
    """
    sides = (corners[:, 2:] - corners[:, :2]).mean(0)
    scaled = (corners.reshape(-1, 2, 2) / np.maximum(sides, np.sqrt(sides.prod()))).T  # axis, side, box
    ranges, count, lag = np.ptp(scaled, axis=2).min(1), min(_STRIDES, len(corners) // 2), 1
    while (length := len(corners) - count * lag) > 0:
        strides = scaled[..., lag:] - scaled[..., :-lag]
        runs = np.stack([strides[..., k * lag : k * lag + length] for k in range(count)])
        if max(runs.min((0, 2)).max(), -runs.max((0, 2)).min()) > _STRIDE:
            return ranges.max() * sureness
        lag += 1 + lag // 2
    return _HOP * ranges[1] * sureness


def travel_needed(size: float, usual: float) -> float:
    """How far something of this size must travel to be an object, among objects of the `usual` size."""
    return _TRAVEL * max(_MUCH * usual / size, 1) ** _SMALL


def _like_travellers(paths: list[_Path]) -> list[_Path]:
    """Those that travel, the further the smaller they are; and those of the usual size that stand."""
    travellers = [path for path in paths if path.travel > _TRAVEL]
    if not travellers:
        return []
    weights = [len(path.frames) * path.size * min(path.travel, 5) for path in travellers]
    usual = np.quantile([path.size for path in travellers], 0.5, weights=weights, method="inverted_cdf")
    return [
        path
        for path in paths
        if path.travel > travel_needed(path.size, usual)
        or (len(travellers) > 2 and 1 / _ALIKE < path.size / usual < _ALIKE and path.well_seen > _STANDING)
    ]


def _without_doubles(paths: list[_Path]) -> list[_Path]:
    """Drop each path that stays largely within longer ones: it is a second box on one of their objects."""
    starts, stops = (np.array([path.frames[end] for path in paths]) for end in (0, -1))
    kept = np.zeros(len(paths), bool)
    for i in np.argsort(starts - stops, kind="stable"):
        own, shared = paths[i].corners, np.zeros(len(paths[i].frames))
        for j in np.flatnonzero(kept & (starts <= stops[i]) & (stops >= starts[i])):
            first, stop = max(starts[i], starts[j]), min(stops[i], stops[j]) + 1
            both = np.s_[first - starts[i] : stop - starts[i]]
            a, b = own[both], paths[j].corners[first - starts[j] : stop - starts[j]]
            common = (np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2])).clip(0).prod(1)
            shared[both] = np.maximum(shared[both], common)
        kept[i] = np.mean(shared > _DOUBLE * (own[:, 2:] - own[:, :2]).prod(1)) < _MOSTLY
    return list(compress(paths, kept))


def _persists(chain: np.ndarray) -> bool:
    if len(chain) < 3:
        return False
    frames, seconds = chain[-1, [FRAME, TIME]] - chain[0, [FRAME, TIME]]
    share = len(chain) / (frames + 1)
    seen = share >= _SEEN or share * seconds >= _WELL_SEEN
    return bool(seen and seconds >= LEAST_TIME)


def _path(chain: np.ndarray, times: np.ndarray) -> _Path:
    """Fill a chain's gaps and smooth it."""
    seen, boxes = chain[:, FRAME].astype(int), chain[:, X : HEIGHT + 1]
    frames = np.arange(seen[0], seen[-1] + 1)
    filled = np.column_stack([np.interp(times[frames], times[seen], column) for column in boxes.T])
    weights = np.full(len(frames), 0.05)
    weights[seen - seen[0]] += chain[:, SURE]
    jitter = np.median(abs(np.diff(boxes, 2, 0)).mean(1) / np.sqrt(chain[1:-1, WIDTH] * chain[1:-1, HEIGHT]))
    limit = (_LIMIT * jitter * np.sqrt(filled[:, 2:].prod(1)) / weights)[:, None]
    centres, sides = (
        smoothed(times[frames], part, seconds, weights).clip(part - slack, part + slack)
        for part, seconds, slack in (
            (filled[:, :2], _SMOOTHING, limit),
            (filled[:, 2:], _SIZE_SMOOTHING, 2 * limit),
        )
    )
    sides = sides.clip(1)
    corners = np.hstack([centres - sides / 2, centres + sides / 2])
    size, sureness = np.sqrt(np.quantile(sides.prod(1), 0.9)), chain[:, SURE].mean()
    gone = travel(np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2]), sureness)
    seconds = np.ptp(chain[:, TIME]) * len(chain) / len(frames)
    return _Path(frames, corners, size, gone, seconds * sureness)
