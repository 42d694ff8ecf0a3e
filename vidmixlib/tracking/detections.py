"""Boxes from any detector: a MOTChallenge file, or a function."""

import os
import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from vidmixlib.errors import InputError
from vidmixlib.storage import PathLike
from vidmixlib.tracking.reading import read_leading, refuse_rows
from vidmixlib.video import Video

Detections = PathLike | Callable[[np.ndarray], ArrayLike]
_COLUMNS = ("the frame", "the id", "x", "y", "the width", "the height", "the score")
_MAX_BOXES = 300  # in a frame; the surest are kept
_FAINT = 0.25  # detectors list boxes down to a score of almost 0, and those below this are nearly all wrong


class Detector:
    """Gives each frame's (N, 5) left, top, right, bottom and sureness, cut to the picture."""

    def __init__(self, detections: Detections, video: Video) -> None:
        self._source, self._size = detections, video.size
        self._last_frame = -1
        if isinstance(detections, str | os.PathLike):
            self._frames, self._boxes = _read(detections, (getattr(video, "crop", None) or (0, 0))[:2])
        elif not callable(detections):
            raise InputError(f"detections must be a MOT file or a function, not {type(detections).__name__}")

    def __call__(self, frame: int, rgb: np.ndarray) -> np.ndarray:
        self._last_frame = frame
        if callable(self._source):
            boxes = _checked(self._source(rgb), frame)
        else:
            boxes = self._boxes[slice(*np.searchsorted(self._frames, (frame, frame + 1)))]
        boxes = boxes.clip(0, (*self._size, *self._size, 1))
        boxes = boxes[(boxes[:, 2:4] - boxes[:, :2] >= 1).all(1) & (boxes[:, 4] >= _FAINT)]
        return boxes[np.argsort(-boxes[:, 4], kind="stable")[:_MAX_BOXES]]

    def check_ended(self) -> None:
        """Call this at the end of a whole video: a file that goes on is probably another video's."""
        if not callable(self._source) and self._frames.max(initial=-1) > self._last_frame:
            last, frames = self._frames[-1] + 1, self._last_frame + 1
            warnings.warn(
                f"{self._source} has boxes up to frame {last}, but the video ends at {frames}", stacklevel=2
            )


def _read(path: PathLike, origin: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each box's frame, in order and counted from 0, and the boxes, with `origin` as their top left."""
    table, rows = read_leading(path, _COLUMNS)
    if not len(table):
        warnings.warn(f"{path} holds no boxes", stacklevel=2)
    frames, scores = table[:, 0], table[:, 6]
    refuse_rows(path, rows, (frames < 1) | (frames % 1 > 0), "frames must be whole, and count from 1")
    refuse_rows(path, rows, (table[:, 4:6] < 0).any(1), "a width or height is negative")
    if len(scores) and not (
        scores.min() >= 0 and 0 < scores.max() <= 1
    ):  # not probabilities: use their ranks
        scores = _FAINT + (1 - _FAINT) * np.searchsorted(np.sort(scores), scores, "right") / len(scores)
    near, order = table[:, 2:4] - 1 - origin, np.argsort(frames, kind="stable")
    return frames[order].astype(int) - 1, np.column_stack([near, near + table[:, 4:6], scores])[order]


def _checked(result: ArrayLike, frame: int) -> np.ndarray:
    problem = f"for frame {frame}, the detector must give (n, 5) numbers: x, y, width, height and score"
    try:
        boxes = np.array(result, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{problem}, not {type(result).__name__}") from error
    if not boxes.size:
        return np.empty((0, 5))
    if boxes.ndim != 2 or boxes.shape[1] != 5 or not np.isfinite(boxes).all():
        raise InputError(f"{problem}; it gave {boxes.shape}, beginning {boxes.ravel()[:6].tolist()}")
    boxes[:, 2:4] += boxes[:, :2]
    return boxes
