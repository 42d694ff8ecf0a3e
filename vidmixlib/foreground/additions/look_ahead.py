"""A first background, from frames in which it may never be wholly clear.

A median takes whatever stands longest, which at a stop line is a car. The background is instead the colour
that a pixel keeps coming back to: the road shows again after every vehicle, and each vehicle comes once.
Shadows recur as often as the road does, so a colour gains from the frames that look like its shadow.
"""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.alignment.kernels import F, in_bands, kernel, lesser, square
from vidmixlib.video.colour import to_ycc

SAME, GONE = F(20), F(45)  # summed over channels: a visit begins below the first and ends above the second
STAY = F(3)  # a colour scores 1 for each visit, and this times its share of the frames
SHADED = F(3)  # the score is multiplied by 1 + this * its shadow's share, up to twice its own
_EDGE = 0.3  # what the log of the local contrast takes off: objects bring edges
_PATCH = 7  # pixels; neighbours choose together
_CANDIDATES = 20  # frames whose colours are scored, about
_TO_YCC = np.array(to_ycc.py_func(*np.eye(3, dtype=F)))


class EmptyScene(NamedTuple):
    """One Gaussian for each pixel."""

    rgb: np.ndarray  # (H, W, 3) uint8
    counts: np.ndarray  # (H, W): the frames that showed this colour
    variances: np.ndarray  # (H, W, 3), in luma and chroma


def most_revisited(frames: list[np.ndarray]) -> EmptyScene:
    """The colour that each pixel returns to most, in (H, W, 3) uint8 frames given in order."""
    best = _choose(frames)
    counts = np.zeros(best.shape[:2], F)
    sums, squares = np.zeros((2, *best.shape), F)
    for frame in frames:
        same = (cv2.transform(cv2.absdiff(frame, best), np.ones((1, 3))) < SAME).view(np.uint8)
        offsets = cv2.subtract(frame, best, dtype=cv2.CV_32F)
        counts += same
        cv2.accumulate(offsets, sums, same)
        cv2.accumulateSquare(cv2.transform(offsets, _TO_YCC), squares, same)
    shift = sums / counts[..., None]
    variances = (squares / counts[..., None] - np.square(shift @ _TO_YCC.T)).clip(min=0)
    variances += np.square(1.5 * _flutter(frames))[..., None] * F([1, 0.1, 0.1])
    return EmptyScene(np.rint(best + shift).astype(np.uint8), counts, variances)


def _choose(frames: list[np.ndarray]) -> np.ndarray:
    """(H, W, 3): each pixel's colour in the frame that scores best around it."""
    rows = np.stack([frame.transpose(0, 2, 1) for frame in frames], 1).copy()  # (H, T, 3, W)
    height, count, _, width = rows.shape
    stride = max(1, count // _CANDIDATES)
    scores = np.zeros((len(frames[::stride]), height, width), F)
    in_bands(score_visits, (height, width * count), rows, stride, np.empty((3, height, width), F), scores)
    best, best_score = frames[0].copy(), np.full((height, width), -np.inf, F)
    for frame, score in zip(frames[::stride], scores, strict=True):
        edges = cv2.morphologyEx(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), cv2.MORPH_GRADIENT, square(3))
        score = cv2.blur(score - _EDGE * np.log1p(edges, dtype=F), (_PATCH, _PATCH))
        cv2.copyTo(frame, (score > best_score).view(np.uint8), best)
        best_score = np.maximum(score, best_score)
    return best


def _flutter(frames: list[np.ndarray]) -> np.ndarray:
    """(H, W): the lower quartile of the change between frames. Leaves raise it, and traffic does not."""
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]
    changes = np.array([cv2.blur(cv2.absdiff(a, b), (3, 3)) for a, b in pairwise(greys)], np.uint8)
    quartile = np.zeros_like(greys[0])
    for bit in (32, 16, 8, 4, 2, 1) if len(changes) else ():  # bisection, many times as fast as sorting
        quartile += np.uint8(bit) * ((changes < quartile + bit).sum(0, np.uint16) <= len(changes) // 4)
    return quartile.astype(F)


@kernel
def score_visits(
    top: int, bottom: int, rows: np.ndarray, stride: int, work: np.ndarray, scores: np.ndarray
) -> None:
    """Score the colours of every `stride`th frame in `rows` (H, T, 3, W), into zeroed `scores` (C, H, W)."""
    _, count, _, width = rows.shape
    for y in range(top, bottom):
        away, shaded, stayed = work[0, y], work[1, y], work[2, y]
        for candidate in range(len(scores)):
            own, score = rows[y, stride * candidate], scores[candidate, y]
            for x in range(width):
                away[x], shaded[x], stayed[x] = 1, 0, 0
            for t in range(count):
                seen = rows[y, t]
                for x in range(width):
                    red, green, blue = F(own[0, x]), F(own[1, x]), F(own[2, x])
                    r, g, b = F(seen[0, x]), F(seen[1, x]), F(seen[2, x])
                    distance, ratio = abs(r - red) + abs(g - green) + abs(b - blue), g / (green + F(1))
                    tint = abs(r - ratio * red) + abs(b - ratio * blue)
                    shaded[x] += F(1) if (ratio > F(0.4)) & (ratio < F(0.8)) & (tint < F(12)) else F(0)
                    was_away = away[x]
                    score[x] += was_away if distance < SAME else F(0)
                    stayed[x] += F(1) if distance < SAME else F(0)
                    away[x] = F(0) if distance < SAME else F(1) if distance > GONE else was_away
            for x in range(width):
                bonus = SHADED * lesser(shaded[x], F(2) * stayed[x]) / F(count)
                score[x] = (score[x] + STAY * stayed[x] / F(count)) * (F(1) + bonus)
