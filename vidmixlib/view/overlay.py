"""Masks, boxes, lines and zones drawn over a frame."""

from collections.abc import Iterable
from itertools import product

import cv2
import numpy as np

from vidmixlib.alignment.poses import Pose
from vidmixlib.foreground.moving.rig import FIXED
from vidmixlib.tracking import Sighting, Step
from vidmixlib.tracking.camera_path import in_frame

Mark = tuple[np.ndarray, str]  # the (N, 2) points of a line or a zone, and its label
# Light enough to stand out on a road, and to carry black text.
_COLOURS = ((86, 180, 233), (230, 159, 0), (0, 200, 145), (240, 228, 66), (224, 140, 190), (255, 120, 60))
_WHITE = (255, 255, 255)
_TINT = np.array([[0.6, 0, 0, 102], [0, 0.6, 0, 0], [0, 0, 0.6, 60]])
# Where a label may go, in its own widths and heights from where it belongs, the nearest first.
_SHIFTS = sorted(
    product(range(-5, 6), range(-8, 9)), key=lambda shift: (4 * shift[0] ** 2 + shift[1] ** 2, shift[1])
)


def track_colour(id: int) -> tuple[int, int, int]:
    """The RGB colour of a track, the same in every picture."""
    return _COLOURS[id % len(_COLOURS)]


def overlay(step: Step, marks: Iterable[Mark] = ()) -> np.ndarray:
    """The frame (H, W, 3) with its foreground tinted, its objects boxed, and lines or zones."""
    return annotate(tinted(step.rgb, step.mask), step.sightings, marks, pose=step.camera.pose)


def tinted(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """A copy of the frame with its foreground in magenta."""
    return cv2.copyTo(cv2.transform(rgb, _TINT), mask, rgb.copy())


def annotate(
    picture: np.ndarray,
    sightings: Iterable[Sighting],
    marks: Iterable[Mark] = (),
    scale: float = 1.0,
    pose: Pose = FIXED.pose,
) -> np.ndarray:
    """Draw on a picture that is `scale` times the frame's size, and return it. No label covers another.

    Marks lie on the ground, on which the frame has this `pose`.
    """
    weight = max(1, round(max(picture.shape) / 700))
    labels: list[tuple[str, int, int, tuple[int, int, int]]] = []
    for points, text in marks:
        corners = np.rint(in_frame(points, pose) * scale).astype(np.int32)
        cv2.polylines(picture, [corners], len(corners) > 2, _WHITE, weight, cv2.LINE_AA)
        labels.append((text, int(corners[0, 0]), int(corners[0, 1]), _WHITE))
    for sighting in sightings:
        x, y, width, height = (round(value * scale) for value in sighting[3:])
        cv2.rectangle(picture, (x, y), (x + width - 1, y + height - 1), track_colour(sighting.id), weight)
        labels.append((str(sighting.id), x, y, track_colour(sighting.id)))
    font = cv2.FONT_HERSHEY_SIMPLEX, 0.35 * weight
    wanted = []
    for text, x, y, _ in labels:
        width, height = cv2.getTextSize(text, *font, 1)[0]
        wanted.append((x, y - height - 3, width + 2, height + 4))
    placed = [(label, tab) for label, tab in zip(labels, spread(wanted, picture.shape), strict=True) if tab]
    for (_, x, y, colour), (left, top, _, height) in placed:
        cv2.line(picture, (x, y), (left, top + height - 1), colour, 1)
    for (text, _, _, colour), tab in placed:
        cv2.rectangle(picture, tab, colour, cv2.FILLED)
        cv2.putText(picture, text, (tab[0] + 1, tab[1] + tab[3] - 3), *font, (0, 0, 0), 1, cv2.LINE_AA)
    return picture


def spread(tabs: Iterable[tuple[int, ...]], shape: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Move each x, y, width, height to the nearest free place in a picture; empty if there is none near."""
    taken, placed = np.zeros(shape[:2], bool), []
    for x, y, width, height in tabs:
        tab: tuple[int, ...] = ()
        for across, down in _SHIFTS:
            left = max(min(x + across * width, shape[1] - width), 0)
            top = max(min(y + down * height, shape[0] - height), 0)
            if not (place := taken[top : top + height, left : left + width]).any():
                place[:], tab = True, (left, top, width, height)
                break
        placed.append(tab)
    return placed
