"""A first picture of the background, from frames in which it may never be wholly clear.

A median takes whatever stands longest, which at a stop line is a car. The background is instead the colour that
a pixel keeps coming back to: the road shows again after every vehicle, and each vehicle comes once.
"""

import cv2
import numpy as np

from vidmixlib.foreground.kernels import F, in_bands, kernel

_SAME, _GONE = F(20), F(45)  # summed over channels: a visit begins below the first and ends above the second
_STAY = F(0.08)  # what each frame of a visit adds to its score, beside 1 for the visit
_EDGE = F(0.3)  # what each grey level of local contrast takes off: objects bring edges
_PATCH = 7  # pixels; neighbours choose together


def most_revisited(frames: list[np.ndarray]) -> np.ndarray:
    """For each pixel of (H, W, 3) uint8 frames in order, the mean of the colour that it returns to most."""
    rows = np.stack([frame.transpose(0, 2, 1) for frame in frames], 1).copy()  # (H, T, 3, W)
    height, count, _, width = rows.shape
    scores = np.zeros((height, (count + 1) // 2, width), F)  # every second frame is a candidate
    in_bands(_score, (height, width), rows, np.empty((height, width), F), scores)
    for candidate, frame in enumerate(frames[::2]):
        edges = cv2.morphologyEx(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), cv2.MORPH_GRADIENT, None)
        scores[:, candidate] = cv2.blur(
            scores[:, candidate] - _EDGE * np.log1p(edges, dtype=F), (_PATCH, _PATCH)
        )
    best = np.take_along_axis(rows, 2 * scores.argmax(1)[:, None, None], 1)[:, 0].astype(np.int16)
    total, matches = np.zeros(best.shape, np.int32), np.zeros((height, 1, width), np.int32)
    for frame in rows.swapaxes(0, 1):
        same = abs(frame - best).sum(1, np.int16, keepdims=True) < _SAME
        total += frame * same
        matches += same
    return np.rint(total / matches).astype(np.uint8).transpose(0, 2, 1).copy()


@kernel
def _score(top: int, bottom: int, rows: np.ndarray, away: np.ndarray, scores: np.ndarray) -> None:
    for y in range(top, bottom):
        for candidate in range(scores.shape[1]):
            for t in range(rows.shape[1]):
                for x in range(rows.shape[3]):
                    distance = F(0)
                    for c in range(3):
                        distance += abs(F(rows[y, t, c, x]) - F(rows[y, 2 * candidate, c, x]))
                    was_away = away[y, x] if t else F(1)
                    scores[y, candidate, x] += was_away + _STAY if distance < _SAME else F(0)
                    away[y, x] = F(0) if distance < _SAME else F(1) if distance > _GONE else was_away
