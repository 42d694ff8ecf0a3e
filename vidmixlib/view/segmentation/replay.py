"""Running the segmenter for the viewer: once for pictures of some frames, and again for any one pixel."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.storage import jpeg
from vidmixlib.tracking import Step
from vidmixlib.video.base import resized
from vidmixlib.view.overlay import overlay, track_colour

LAYERS = ("tracks", "frame", "mask", "probability", "background")
_SIDE, _SMALL_SIDE = 640, 320  # the most pixels across the first layer, and across the others
_TRAIL_SECONDS = 3.0
_LUMA = np.array([0.299, 0.587, 0.114])


class Snapshot(NamedTuple):
    frame: int
    time: float
    objects: int
    layers: list[bytes]  # a JPEG for each of LAYERS


class PixelHistory(NamedTuple):
    """One pixel at T of the video's frames, with its K background components, heaviest first.

    All values are luma from 0 to 255, in each frame's own light. A component not in use has weight 0.
    """

    times: np.ndarray  # (T,)
    values: np.ndarray  # (T,)
    foreground: np.ndarray  # (T,) bool
    weights: np.ndarray  # (T, K)
    means: np.ndarray  # (T, K)
    deviations: np.ndarray  # (T, K)


def snapshots(steps: Iterable[Step], most: int) -> tuple[list[Snapshot], tuple[int, int]]:
    """At most `most` evenly spaced frames, however many there turn out to be, and the frames' size."""
    kept: list[Snapshot] = []
    stride, size = 1, (0, 0)
    for count, (step, trails) in enumerate(_with_trails(steps)):
        if count % stride == 0 and len(kept) == most:
            kept, stride = kept[::2], 2 * stride
        if count % stride == 0:
            kept.append(Snapshot(step.frame, step.time, len(step.sightings), _layers(step, trails)))
            size = step.mask.shape[1], step.mask.shape[0]
    return kept, size


def pixel_history(steps: Iterable[Step], x: int, y: int, frames: set[int]) -> PixelHistory:
    """The history of pixel (x, y) at the chosen frames."""
    rows = []
    for step in steps:
        if step.frame in frames:
            mixture = step.segmenter.pixel_mixture(x, y)
            means, variances = mixture.means[:, 0], mixture.covariances[:, 0, 0] + mixture.floor[0, 0]
            # The model keeps its components in one fixed light; its background picture is in the frame's.
            gain = (step.segmenter.background[y, x] @ _LUMA + 1) / (means[0] + 1)
            seen = (step.time, step.rgb[y, x] @ _LUMA, step.mask[y, x] > 0)
            rows.append((*seen, mixture.weights, gain * means, gain * np.sqrt(variances)))
    return PixelHistory(*map(np.array, zip(*rows, strict=True)))


def _with_trails(steps: Iterable[Step]) -> Iterator[tuple[Step, dict[int, list[tuple[float, ...]]]]]:
    """Each step, and the recent (time, x, y) of each object in view."""
    trails: dict[int, list[tuple[float, ...]]] = {}
    for step in steps:
        trails = {
            seen.id: [point for point in trails.get(seen.id, []) if point[0] > step.time - _TRAIL_SECONDS]
            + [(step.time, seen.x + seen.width / 2, seen.y + seen.height / 2)]
            for seen in step.sightings
        }
        yield step, trails


def _layers(step: Step, trails: dict[int, list[tuple[float, ...]]]) -> list[bytes]:
    tracks = overlay(step)
    for id, trail in trails.items():
        points = np.rint(trail)[:, 1:].astype(np.int32)
        cv2.polylines(tracks, [points], False, track_colour(id), 1 + max(tracks.shape) // _SIDE, cv2.LINE_AA)
    probability = cv2.convertScaleAbs(_within(step.segmenter.probability, _SMALL_SIDE), alpha=255)
    pictures = [
        _within(tracks, _SIDE),
        _within(step.rgb, _SMALL_SIDE),
        cv2.cvtColor(_within(step.mask, _SMALL_SIDE), cv2.COLOR_GRAY2RGB),
        cv2.cvtColor(cv2.applyColorMap(probability, cv2.COLORMAP_VIRIDIS), cv2.COLOR_BGR2RGB),
        _within(step.segmenter.background, _SMALL_SIDE),
    ]
    return [jpeg.encode(picture, 80) for picture in pictures]


def _within(picture: np.ndarray, side: int) -> np.ndarray:
    scale = min(1, side / max(picture.shape[:2]))
    width, height = (max(1, round(length * scale)) for length in picture.shape[1::-1])
    return resized(picture, (width, height))
