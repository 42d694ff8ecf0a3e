"""The empty scene, from frames in which it may never be wholly clear.

A median takes whatever stands longest, which at a stop line is a car. The first guess is instead the colour
that a pixel keeps coming back to: the road shows again after every vehicle, and each vehicle comes once.
That still takes someone who stands for most of the time. But one frame without them is enough to show that
their outline is not the scene's, however early or late it comes.
"""

import math
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.alignment.kernels import F, in_bands, kernel, lesser
from vidmixlib.foreground.absorption import distance
from vidmixlib.foreground.additions.ghosts import Regions
from vidmixlib.foreground.additions.spatial import above, widened
from vidmixlib.foreground.background import NEW_VARIANCE
from vidmixlib.video import Video
from vidmixlib.video.excerpts import Excerpt

SAME, GONE = 10, 20  # grey levels of `distance`: a visit begins below the first and ends above the second
STAY = 3  # a colour scores 1 for each visit, and this times its share of the frames
_DARK = 30  # below mid grey those shrink with the brightness plus this: black coats are not all alike
_INTERVAL, _LEAST_STRIDE = 0.5, 6  # seconds, and frames, between samples of the start
_SAMPLES = 24, 60  # of the start: a short video is sampled more closely to get the first; never more
_CANDIDATES = 15  # frames whose colours are scored, about
_PATCH = 7  # pixels across which scores are pooled
# Ways to cut a difference into regions, as (distance, gap bridged in pixels): whole bodies, then their parts.
_CUTS = (SAME + 2, 13), (GONE, 1), (50, 1)
_UNLIKE = 1.4, 2  # a frame past this times the usual distance, plus these grey levels, is in another light
_DEPARTED = 0.1  # how far presence must be below 0 to show that something has left
_CAME_BACK = 0.3  # and this much further if it is there both before and after, as objects seldom are
_FLUTTER = F([2.25, 0.2, 0.2])  # variance in luma and chroma, for each squared grey level of flutter


class Samples(NamedTuple):
    """RGB pictures for `Segmenter.prime`, each decoded when it is asked for."""

    frames: Iterator[np.ndarray]  # of the start
    interval: float  # seconds between them
    later: Iterator[np.ndarray]  # each twice as far in as the last, to the end


def sample(video: Video) -> Samples:
    """What to look at before segmenting a video. The cost grows with the logarithm of its length."""
    fewest, most = _SAMPLES
    stride = max(int(_INTERVAL * video.fps), _LEAST_STRIDE)
    stride = max(1, min(stride, (video.frame_count or stride * most) // fewest))
    frames = (frame.rgb() for frame in islice(video, 0, stride * most, stride))
    return Samples(frames, stride / video.fps, _later(video, stride * most))


def _later(video: Video, number: int) -> Iterator[np.ndarray]:
    """Frames 2, 4, 8... times `number`, and one near the end, since a container's count may be out."""
    last = (video.frame_count or math.inf) - _LEAST_STRIDE
    origin = video.start if isinstance(video, Excerpt) else 0.0
    while number < last:
        number = int(min(2 * number, last))
        frame = next(iter(Excerpt(video, origin + number / video.fps, None, None, False)), None)
        if frame is None:
            return
        yield frame.rgb()


def empty_scene(frames: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance (3, H, W) of the background behind `frames` (T, 3, H, W) int16, in one light.

    The first `count` are evenly spaced. The rest come later, and can only show that something has left.
    """
    picture = _most_revisited(frames[:count])
    _remove_departed(frames, picture)
    return _moments(frames[:count], picture)


def _most_revisited(frames: np.ndarray) -> np.ndarray:
    """(3, H, W) float32: each pixel's colour in the frame that scores best around it."""
    count, _, height, width = frames.shape
    stride = max(1, count // _CANDIDATES)
    scores = np.zeros((len(frames[::stride]), height, width), F)
    in_bands(score_visits, (height, width * count), frames, stride, scores)
    best, best_score = frames[0].copy(), np.full((height, width), -np.inf, F)
    for frame, score in zip(frames[::stride], scores, strict=True):
        score = cv2.blur(score, (_PATCH, _PATCH))
        best += (frame - best) * (score > best_score)
        best_score = np.maximum(score, best_score)
    return best.astype(F)


def _remove_departed(frames: np.ndarray, picture: np.ndarray) -> None:
    """Copy into `picture` each region of a frame whose outline is in the picture and not in the frame.

    The first frame, which is all that a live camera would have, has the first say. A region that has been
    replaced yields only to stronger evidence.
    """
    distances = np.array([distance(frame.astype(F), picture) for frame in frames])
    shown, misfits = distances < SAME, np.median(distances[:, ::4, ::4], (1, 2))
    first, last = shown.argmax(0), len(frames) - 1 - shown[::-1].argmax(0)
    worst = _UNLIKE[0] * max(misfits[0], np.median(misfits)) + _UNLIKE[1]
    proven = np.zeros(first.shape, F)
    for index in (0, *range(len(frames) - 1, 0, -1)):
        if misfits[index] > worst:
            continue
        planes = frames[index].astype(F)
        difference = cv2.medianBlur(distance(planes, picture), 3)
        for level, gap in _CUTS:
            changed = above(difference, level)
            count, labels = cv2.connectedComponents(widened(changed, gap))
            regions = Regions.of(labels * (changed > 0), count, planes, picture)
            absence = -regions.outline - regions.transparency
            if absence.max() <= _DEPARTED:
                continue
            suspect = np.flatnonzero((absence > _DEPARTED)[regions.labels])
            owners = regions.labels.flat[suspect]
            returned = (first.flat[suspect] < index) & (index < last.flat[suspect])
            needed = np.maximum(proven.flat[suspect], _CAME_BACK * returned) + _DEPARTED
            won = np.bincount(owners, absence[owners] - needed)[owners] > 0
            if won.any():
                proof = np.zeros_like(proven)
                proof.flat[suspect[won]] = absence[owners[won]]
                proof = widened(proof, 5)
                np.copyto(picture, planes, where=proof > 0)
                proven, difference[proof > 0] = np.maximum(proven, proof), 0


def _moments(frames: np.ndarray, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of the frames that are near `picture`, with room for scenery that flutters."""
    distances = np.array([distance(frame.astype(F), picture) for frame in frames])
    changes = np.array(
        [cv2.blur(cv2.convertScaleAbs(a - b), (3, 3)) for a, b in pairwise(frames[:, 0])], np.uint8
    ).reshape(-1, *picture.shape[1:])
    # Leaves change between most samples and traffic between few. Someone who fidgets does so too, but not
    # between those samples that show the background.
    uncovered = np.minimum(distances[1:], distances[:-1]) < GONE
    flutter = np.minimum(_quartile(changes, np.ones_like(uncovered)), _quartile(changes, uncovered))
    sums = np.zeros((7, *flutter.shape), F)
    _sum_offsets(frames, picture, distances, SAME + 3 * flutter, sums)
    count = sums[0] + F(0.5)  # of which half a frame is a guess
    shift, squares = sums[1:4] / count, (sums[4:] + F(0.5) * F(NEW_VARIANCE)[:, None, None]) / count
    return picture + shift, (squares - shift**2).clip(min=0) + _FLUTTER[:, None, None] * flutter**2


def _quartile(values: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """(H, W): the lower quartile of those `values` (T, H, W) that are `counted`, up to 63."""
    quartile, rank = np.zeros(values.shape[1:], np.uint8), counted.sum(0, np.uint16)
    for bit in (32, 16, 8, 4, 2, 1):  # bisection, many times as fast as sorting
        quartile += np.uint8(bit) * (4 * ((values < quartile + bit) & counted).sum(0, np.uint16) < rank)
    return quartile.astype(F)


@kernel
def _sum_offsets(
    frames: np.ndarray, picture: np.ndarray, distances: np.ndarray, limits: np.ndarray, sums: np.ndarray
) -> None:
    """Add to `sums` (7, H, W) the count of the frames within `limits`, their offsets, and those squared."""
    count, _, height, width = frames.shape
    for y in range(height):
        for t in range(count):
            for x in range(width):
                sums[0, y, x] += F(1) if distances[t, y, x] < limits[y, x] else F(0)
            for c in range(3):
                for x in range(width):
                    offset = F(frames[t, c, y, x]) - picture[c, y, x]
                    offset = offset if distances[t, y, x] < limits[y, x] else F(0)
                    sums[1 + c, y, x] += offset
                    sums[4 + c, y, x] += offset * offset


@kernel
def score_visits(top: int, bottom: int, frames: np.ndarray, stride: int, scores: np.ndarray) -> None:
    """Score the colours of every `stride`th of `frames` (T, 3, H, W), into zeroed `scores` (C, H, W)."""
    count, _, _, width = frames.shape
    rows, away, stay = np.empty((count, 3, width), F), np.empty(width, F), F(STAY / count)
    for y in range(top, bottom):
        for t in range(count):
            for c in range(3):
                for x in range(width):
                    rows[t, c, x] = frames[t, c, y, x]
        for candidate in range(len(scores)):
            own, score = rows[stride * candidate], scores[candidate, y]
            for x in range(width):
                away[x] = 1
            for t in range(count):
                seen = rows[t]
                for x in range(width):
                    gap = (
                        abs(seen[0, x] - own[0, x])
                        + abs(seen[1, x] - own[1, x])
                        + abs(seen[2, x] - own[2, x])
                    )
                    gap *= F(128 + _DARK) / (lesser(abs(own[0, x]), F(128)) + F(_DARK))
                    was_away = away[x]
                    score[x] += was_away + stay if gap < F(SAME) else F(0)
                    away[x] = F(0) if gap < F(SAME) else F(1) if gap > F(GONE) else was_away
