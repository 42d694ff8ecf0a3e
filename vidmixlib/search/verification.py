"""Same place or another? The evidence, in nats, from how well matching corners agree on one mapping.

If the place is another, a corner's match lies wherever the frame has detail. If it is the same, some
matches lie near where one affine mapping puts them, with long tails for parallax, at the size it predicts.
"""

from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.kernels import kernel, lesser
from vidmixlib.search.features import BITS, differing_bits

_SPREAD = 0.015  # of a true match about its predicted place, in frame sides
_SIZE_SPREAD = 0.25  # of its log size; the scales are 0.35 apart
_SIZE_RANGE = 1.6  # of the log sizes of chance matches
_ODDS, _ODDS_GROWTH = 0.05, 12  # that a match is true: when the runner-up is as near, and as that falls back
_NEIGHBOURHOOD = 0.05  # frame sides over which the density of chance matches is estimated
_OVERLAP = 9  # pixels at their own scale within which two corners say much the same thing
_SEEDS = 6  # mappings that are tried
_NARROWING = (4, 3, 2, 1.5, 1, 1)  # the spread in each round of fitting, as a multiple
_STIFFNESS = 0.03  # a prior against shear and turning; as one match 0.17 frame sides from the others


class Matches(NamedTuple):
    """Pairs of corners, one in the picture and one in the frame, each the other's nearest."""

    source: np.ndarray  # (n,) x + iy in the picture
    target: np.ndarray  # (n,) x + iy in the frame
    growth: np.ndarray  # (n,) log of the size in the frame over that in the picture
    size: np.ndarray  # (n,) of one of its pixels, in the frame
    odds: np.ndarray  # (n,) that it is true, from the codes, over the density of chance matches at its target


def match(
    places: np.ndarray, codes: np.ndarray, frame_places: np.ndarray, frame_codes: np.ndarray
) -> Matches:
    """Places are (n, 3) and codes (n, 2), as `features` makes them."""
    partner, nearest, second = mutual_nearest(codes, frame_codes)
    ours, theirs = places[partner >= 0], frame_places[partner[partner >= 0]]
    lead = 1 - np.sqrt((nearest + 1) / (second + 1), dtype=np.float32)[partner >= 0]
    target = theirs[:, 0] + 1j * theirs[:, 1]
    # Where a title or a skyline holds all the detail, chance matches land there and seem to agree.
    others = _overlap(target, 2**0.5 * _NEIGHBOURHOOD).sum(1) - 1
    density = others / (2 * np.pi * _NEIGHBOURHOOD**2 * max(len(target), 1))
    return Matches(
        ours[:, 0] + 1j * ours[:, 1],
        target,
        theirs[:, 2] - ours[:, 2],
        np.exp(theirs[:, 2]),
        np.minimum(_ODDS * np.exp(_ODDS_GROWTH * lead), 1) / np.maximum(density, 1),
    )


def evidence(matches: Matches) -> tuple[float, float]:
    """Nats in favour of the same place, under the best mapping that EM finds; and that mapping's zoom."""
    if not len(matches.odds):
        return 0.0, 1.0
    seeds = _seeds(matches)
    basis = np.column_stack([matches.source.real, matches.source.imag, np.ones(len(matches.odds))])
    zoom = np.exp(matches.growth[seeds])
    # A mapping is three complex numbers: where a step across goes, a step down, and the origin.
    mappings = np.column_stack([zoom, 1j * zoom, matches.target[seeds] - zoom * matches.source[seeds]])
    for widening in _NARROWING:
        _, weights = _support(matches, basis, mappings, widening * _SPREAD)
        weighted = basis.T * weights[:, None]
        normal = weighted @ basis + np.diag([_STIFFNESS, _STIFFNESS, 1e-9])
        pull = weighted @ matches.target + _STIFFNESS * _zoom(mappings) * [1, 1j, 0]
        mappings = np.linalg.solve(normal, pull[..., None])[..., 0]
    nats, _ = _support(matches, basis, mappings, _SPREAD)
    best = nats.sum(1).argmax()
    return _independent(matches, nats[best]), float(_zoom(mappings)[best, 0])


def mutual_nearest(codes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(3, n): each code's partner among `others` or -1, its distance, and that of the runner-up."""
    found = np.full((3, len(codes)), -1, np.int32)
    if len(others):
        lows, highs = others.T.copy()
        _pair(codes, lows, highs, found)
    return found


@kernel
def _pair(codes: np.ndarray, lows: np.ndarray, highs: np.ndarray, found: np.ndarray) -> None:
    """A distance and an index share one integer, so that a plain minimum, which vectorises, finds both."""
    far = np.int32(BITS << 16 | 0xFFFF)
    row, suitors = np.empty(len(lows), np.int32), np.full(len(lows), far, np.int32)
    for ours in range(len(codes)):
        low, high, best, second = codes[ours, 0], codes[ours, 1], far, far
        for theirs in range(len(lows)):
            row[theirs] = differing_bits(low, high, lows[theirs], highs[theirs]) << 16
        for theirs in range(len(lows)):
            suitors[theirs] = lesser(suitors[theirs], np.int32(row[theirs] | ours))
            best = lesser(best, np.int32(row[theirs] | theirs))
        row[best & 0xFFFF] = far
        for theirs in range(len(lows)):
            second = lesser(second, row[theirs])
        found[0, ours], found[1, ours], found[2, ours] = best & 0xFFFF, best >> 16, second >> 16
    for ours in range(len(codes)):
        if suitors[found[0, ours]] & 0xFFFF != ours:
            found[0, ours] = -1


def _seeds(matches: Matches) -> np.ndarray:
    """The matches whose own shift and zoom most others share, give or take a quarter of their distance."""
    source, target, growth, _, odds = matches
    likely = np.argsort(-odds, kind="stable")[:128, None]
    expected = (source - source[likely]) * np.exp(growth[likely])
    near = np.abs(target - target[likely] - expected) < _SPREAD + np.minimum(np.abs(expected), 0.5) / 4
    agreeing = near & (np.abs(growth - growth[likely]) < 2 * _SIZE_SPREAD)
    return likely[np.argsort(-(agreeing @ np.sqrt(odds)), kind="stable")[:_SEEDS], 0]


def _support(
    matches: Matches, basis: np.ndarray, mappings: np.ndarray, spread: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each (mappings, n): a match's log likelihood ratio, and its weight in the next fit."""
    zoom = _zoom(mappings)
    spreads = spread * np.minimum(zoom, 1)  # or shrinking the picture to a point would explain everything
    closeness = 1 / (1 + np.abs((mappings @ basis.T - matches.target) / spreads) ** 2)
    sizes = np.exp(-0.5 * ((matches.growth - np.log(zoom)) / _SIZE_SPREAD) ** 2)
    # Student's t in place and a Gaussian in size, over the even density of a chance match's size.
    ratio = closeness**2 / (np.pi * spread**2) * sizes * _SIZE_RANGE / (_SIZE_SPREAD * (2 * np.pi) ** 0.5)
    odds = matches.odds * ratio
    return np.log1p(odds), closeness * odds / (1 + odds)


def _zoom(mappings: np.ndarray) -> np.ndarray:
    """(mappings, 1)."""
    return np.sqrt(np.abs((mappings[:, :1].conj() * mappings[:, 1:2]).imag) + 1e-9)


def _independent(matches: Matches, nats: np.ndarray) -> float:
    """The sum of `nats`, in which corners that describe the same pixels share one say."""
    counted = nats > 0.1
    target, size, nats = matches.target[counted], matches.size[counted], nats[counted].astype(np.float32)
    overlap = _overlap(target, _OVERLAP * (size + size[:, None]) / 2)
    return float(np.sum(nats / (overlap * np.minimum(nats / nats[:, None], 1)).sum(1)))


def _overlap(points: np.ndarray, reach: float | np.ndarray) -> np.ndarray:
    """(n, n): a Gaussian of the distance between each two points. The clip avoids slow, subnormal floats."""
    return np.exp(-((np.abs(points - points[:, None]) / reach) ** 2).clip(0, 30))
