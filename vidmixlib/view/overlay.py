"""Masks, boxes and counting lines drawn over a frame."""

from collections.abc import Iterable

import cv2
import numpy as np

from vidmixlib.tracking.counting import LineCounter
from vidmixlib.tracking.stream import Step

# Light enough to stand out on a road, and to carry black text.
_COLOURS = ((86, 180, 233), (230, 159, 0), (0, 200, 145), (240, 228, 66), (224, 140, 190), (255, 120, 60))
_TINT = np.array([[0.6, 0, 0, 102], [0, 0.6, 0, 0], [0, 0, 0.6, 60]])


def track_colour(id: int) -> tuple[int, int, int]:
    """The RGB colour of a track, the same in every picture."""
    return _COLOURS[id % len(_COLOURS)]


def overlay(step: Step, counters: Iterable[LineCounter] = ()) -> np.ndarray:
    """The frame (H, W, 3) with its foreground tinted, its objects boxed and each line's counts so far."""
    picture = cv2.copyTo(cv2.transform(step.rgb, _TINT), step.mask, step.rgb.copy())
    weight = max(1, round(max(picture.shape) / 700))
    for _, _, id, x, y, width, height in step.sightings:
        cv2.rectangle(picture, (x, y), (x + width - 1, y + height - 1), track_colour(id), weight)
        _label(picture, str(id), x, y, track_colour(id), weight)
    for counter in counters:
        x1, y1, x2, y2 = map(round, counter.ends)
        cv2.line(picture, (x1, y1), (x2, y2), (255, 255, 255), weight, cv2.LINE_AA)
        text = "  ".join(f"{direction} {count}" for direction, count in counter.counts().items())
        _label(picture, text, x1, y1, (255, 255, 255), weight)
    return picture


def _label(picture: np.ndarray, text: str, x: int, y: int, colour: tuple[int, ...], weight: int) -> None:
    """Black text on a tab that stands on (x, y), moved if need be to stay in the picture."""
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, 0.35 * weight
    (width, height), _ = cv2.getTextSize(text, font, scale, 1)
    x, y = max(min(x, picture.shape[1] - width - 2), 0), max(min(y, picture.shape[0]), height + 3)
    cv2.rectangle(picture, (x, y - height - 3), (x + width + 1, y), colour, cv2.FILLED)
    cv2.putText(picture, text, (x + 1, y - 2), font, scale, (0, 0, 0), 1, cv2.LINE_AA)
