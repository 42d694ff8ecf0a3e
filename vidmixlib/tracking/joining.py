"""Tracks of a whole video, from its masks or a detector's boxes, in memory that only the result fills."""

import warnings
from array import array
from collections import deque

import numpy as np

from vidmixlib.foreground.moving.rig import FIXED, Camera
from vidmixlib.tracking.blobs import Blobs, find_blobs
from vidmixlib.tracking.boxes import BOX_COLUMNS, FRAME, HEIGHT, SURE, WIDTH, X, describe, inner_colours
from vidmixlib.tracking.camera_path import CameraPath, slide
from vidmixlib.tracking.finishing import CHAIN, EVIDENCE, finish
from vidmixlib.tracking.linking import link
from vidmixlib.tracking.shapes import ShapeLearner
from vidmixlib.tracking.silhouettes import Explainer
from vidmixlib.tracking.tracks import Tracks
from vidmixlib.video import Size

_HELD_BYTES = 2**24  # of blobs, held back so that shapes are learned from their future too
_WINDOW = 32_000  # boxes that are linked at once
_OVERLAP = 8  # one part in so many of a window is only looked at, at each end
_SLOW, _LEAP = 0.25, 2.0  # seconds between frames, and sizes moved between them, at which links are guesses


class Joiner:
    """Takes each frame's mask or detections, in order, and gives the tracks once the video has ended."""

    def __init__(self, size: Size, fps: float, first_frame: int = 0) -> None:
        self._size, self._interval, self._first_frame = size, 1 / fps, first_frame
        self._times, self._learner, self._from_masks = array("d"), ShapeLearner(size), False
        self._explainer, self._camera = Explainer(), CameraPath()
        self._slides = array("d")  # for each frame, the x and y that are added to its boxes for linking
        self._vouched = array("b")  # for each frame, whether it has a moving camera's mask
        self._held: deque[Blobs] = deque()
        self._held_bytes = self._waiting = self._chains = 0
        self._window = [np.empty((0, BOX_COLUMNS))]  # tables of boxes
        self._known = np.empty(0, int)  # the chains of the first of those, which are settled
        self._chained = [np.empty((0, EVIDENCE + 1))]

    @property
    def frame_count(self) -> int:
        """How many frames have been added."""
        return len(self._times)

    def add_mask(self, mask: np.ndarray, rgb: np.ndarray, time: float, camera: Camera = FIXED) -> None:
        """The next frame, with its (H, W) mask."""
        blobs, self._from_masks = find_blobs(mask, rgb), True
        self._begin_frame(time, camera)
        if not camera.moving:  # sizes are learned against the frame's rows
            self._learner.see(blobs, time)
        self._held.append(blobs)
        self._held_bytes += _bytes(blobs)
        while self._held_bytes > _HELD_BYTES:
            self._release()

    def add_detections(
        self, corners: np.ndarray, rgb: np.ndarray, time: float, camera: Camera = FIXED
    ) -> None:
        """The next frame, with (N, 5) left, top, right, bottom and sureness, all within it."""
        self._begin_frame(time, camera)
        self._add(corners, inner_colours(corners, rgb), len(self._times) - 1)

    def tracks(self) -> Tracks:
        """The result. Nothing may be added afterwards."""
        while self._held:
            self._release()
        self._link(last=True)
        chained, times = np.concatenate(self._chained), np.array(self._times)
        if self._interval >= _SLOW and _leaps(chained):
            warnings.warn(
                f"at {1 / self._interval:.3g} frames a second, objects move too far between frames to be "
                "followed surely, so tracks and counts may be wrong; record at a higher rate",
                stacklevel=2,
            )
        rows = finish(chained, times, self._from_masks, np.array(self._vouched, bool))
        rows[:, 2:] -= np.tile(np.reshape(self._slides, (-1, 2))[rows[:, 0].astype(int)], 2)
        rows = rows[
            ((rows[:, 2:4] < self._size) & (rows[:, 4:] > 0)).all(1)
        ]  # the camera may have looked away
        frames, near = rows[:, 0].astype(int), rows[:, 2:4].round().clip(0, np.subtract(self._size, 1))
        sides = rows[:, 4:].round().clip(near + 1, self._size) - near
        table = np.column_stack([frames + self._first_frame, times[frames], rows[:, 1], near, sides])
        span = (times[0], times[-1] + self._interval) if len(times) else None
        return Tracks(table, self._size, span, self._camera)

    def _begin_frame(self, time: float, camera: Camera) -> None:
        """Shapes are learned afresh in each place, and no chain crosses a cut."""
        before = self._camera.last
        if (camera.shot, camera.moving) != (before.shot, before.moving):
            while self._held:
                self._release()
            self._learner = ShapeLearner(self._size)
        if camera.shot != before.shot:
            self._link(last=True)
            self._window, self._known, self._waiting = [np.empty((0, BOX_COLUMNS))], np.empty(0, int), 0
        self._slides.extend(slide(before, camera, self._size) + self._slides[-2:] if self._times else (0, 0))
        self._camera.add(self._first_frame + len(self._times), camera)
        self._vouched.append(camera.moving and self._from_masks)
        self._times.append(time)

    def _release(self) -> None:
        frame, blobs = len(self._times) - len(self._held), self._held.popleft()
        self._held_bytes -= _bytes(blobs)
        if len(blobs.table):
            self._add(
                self._explainer.explain(blobs, self._learner.shapes(), self._size), blobs.colours, frame
            )

    def _add(self, corners: np.ndarray, colours: np.ndarray, frame: int) -> None:
        if len(corners):
            self._window.append(describe(corners, colours, frame, self._times[frame], self._size))
            self._window[-1][:, X : X + 2] += self._slides[2 * frame : 2 * frame + 2]
            self._waiting += len(corners)
        if self._waiting > _WINDOW:
            self._link(last=False)

    def _link(self, last: bool) -> None:
        """Settle the window's chains, but for its end. A chain goes on from a settled one at most once."""
        boxes, start = np.concatenate(self._window), len(self._known)
        if not len(boxes):
            return
        earlier, evidence, *_ = link(boxes, self._interval, self._size[0] * self._size[1])
        stop = (
            len(boxes)
            if last
            else np.searchsorted(boxes[:, FRAME], boxes[-len(boxes) // _OVERLAP, FRAME], "right")
        )
        chains = self._known.tolist()
        free = set(chains)
        for before in earlier[start:stop].tolist():
            if before >= start or (before >= 0 and chains[before] in free):
                chains.append(chains[before])
                free.discard(chains[before])
            else:
                chains.append(self._chains)
                self._chains += 1
        linked = earlier >= 0
        linked[earlier[linked]] = True
        settled = np.column_stack([boxes[:stop, : SURE + 1], chains, evidence[:stop]])
        self._chained.append(settled[start:][linked[start:stop]])
        kept = max(stop - len(boxes) // _OVERLAP, 0)
        self._window, self._known = [boxes[kept:].copy()], np.array(chains[kept:], int)
        self._waiting = len(boxes) - kept


def _bytes(blobs: Blobs) -> int:
    return sum(part.nbytes + 200 for part in blobs)


def _leaps(chained: np.ndarray) -> bool:
    """Whether the faster links are too long to trust, or most chains break at once."""
    chained = chained[np.argsort(chained[:, CHAIN], kind="stable")]
    changes = np.diff(chained, axis=0)
    steps = np.hypot(*changes[:, X : X + 2].T) / np.sqrt(chained[1:, WIDTH] * chained[1:, HEIGHT])
    steps = steps[(changes[:, CHAIN] == 0) & (changes[:, FRAME] == 1)]
    return len(steps) > 0 and bool(np.quantile(steps, 0.9) > _LEAP or len(steps) < 0.6 * len(chained))
