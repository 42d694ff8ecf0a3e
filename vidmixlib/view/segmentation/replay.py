"""Running the segmenter for the viewer: once for pictures of some frames, and again for any one pixel."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.foreground import Segmenter
from vidmixlib.storage import jpeg
from vidmixlib.tracking import Step, Tracks
from vidmixlib.tracking.camera_path import in_frame
from vidmixlib.tracking.stream import join_masks
from vidmixlib.video import Video
from vidmixlib.video.base import resized
from vidmixlib.video.colour import to_planes
from vidmixlib.view.overlay import annotate, tinted, track_colour

LAYERS = ("tracks", "frame", "mask", "probability", "background")
_SIDE, _SMALL_SIDE = 640, 320  # the most pixels across the first layer, and across the others
_TRAIL_SECONDS = 3.0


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


def snapshots(video: Video, segmenter: Segmenter, progress: bool, most: int) -> tuple[list[Snapshot], Tracks]:
    """At most `most` evenly spaced frames, however many there turn out to be, and the tracks."""
    kept: list[Snapshot] = []
    stride = 1

    def keep(step: Step) -> None:
        nonlocal kept, stride
        count = step.frame - video.first_frame
        if count % stride == 0 and len(kept) == most:
            kept, stride = kept[::2], 2 * stride
        if count % stride == 0:
            kept.append(Snapshot(step.frame, step.time, 0, _layers(step)))

    tracks = join_masks(video, segmenter, progress, keep).tracks()
    paths = tracks.paths()
    for index, (frame, _, _, layers) in enumerate(kept):
        layers[0] = with_tracks(jpeg.decode(layers[0]), video.size[0], tracks, frame, paths)
        kept[index] = kept[index]._replace(objects=len(tracks.at(frame)))
    return kept, tracks


def with_tracks(
    rgb: np.ndarray, width: int, tracks: Tracks, frame: int, paths: dict[int, np.ndarray]
) -> bytes:
    """A JPEG of a frame that was `width` pixels wide, with its boxes, and trails along `paths`."""
    picture, sightings = _within(rgb, _SIDE), tracks.at(frame)
    scale = picture.shape[1] / width
    for seen in sightings:
        if (path := paths.get(seen.id)) is not None:
            first, last = np.searchsorted(path[:, 0], (seen.time - _TRAIL_SECONDS, seen.time), "right")
            trail = np.rint(scale * in_frame(path[first:last, 1:], tracks.camera.pose(frame))).astype(
                np.int32
            )
            cv2.polylines(picture, [trail], False, track_colour(seen.id), 1, cv2.LINE_AA)
    return jpeg.encode(annotate(picture, sightings, scale=scale), 80)


def pixel_history(steps: Iterable[Step], x: int, y: int, frames: set[int]) -> PixelHistory:
    """The history of pixel (x, y) at the chosen frames."""
    rows = []
    for step in steps:
        if step.frame in frames:
            mixture = step.segmenter.pixel_mixture(x, y)
            means, variances = mixture.means[:, 0], mixture.covariances[:, 0, 0] + mixture.floor[0, 0]
            # The model keeps its components in one fixed light; its background picture is in the frame's.
            empty, value = to_planes(np.stack([step.segmenter.background[y, x], step.rgb[y, x]]))[0].tolist()
            gain, seen = (empty + 1) / (means[0] + 1), (step.time, value, step.mask[y, x] > 0)
            rows.append((*seen, mixture.weights, gain * means, gain * np.sqrt(variances)))
    return PixelHistory(*map(np.array, zip(*rows, strict=True)))


def _layers(step: Step) -> list[bytes]:
    probability = cv2.convertScaleAbs(_within(step.segmenter.probability, _SMALL_SIDE), alpha=255)
    pictures = [
        _within(tinted(step.rgb, step.mask), _SIDE),
        _within(step.rgb, _SMALL_SIDE),
        cv2.cvtColor(_within(step.mask, _SMALL_SIDE), cv2.COLOR_GRAY2RGB),
        cv2.cvtColor(cv2.applyColorMap(probability, cv2.COLORMAP_VIRIDIS), cv2.COLOR_BGR2RGB),
        _within(step.segmenter.background, _SMALL_SIDE),
    ]
    return [jpeg.encode(picture, 80 if layer else 92) for layer, picture in enumerate(pictures)]


def _within(picture: np.ndarray, side: int) -> np.ndarray:
    scale = min(1, side / max(picture.shape[:2]))
    width, height = (max(1, round(length * scale)) for length in picture.shape[1::-1])
    return resized(picture, (width, height))
