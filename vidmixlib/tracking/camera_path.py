"""Where the camera was through a video, so that what is drawn on the ground stays there."""

from array import array

import numpy as np

from vidmixlib.alignment.poses import Pose
from vidmixlib.foreground.moving.rig import Camera
from vidmixlib.video import Size
from vidmixlib.wording import counted

COLUMNS = ("camera_x", "camera_y", "camera_zoom", "camera_angle")  # of `Pose.of`


class CameraPath:
    """The camera in each frame. Only changes are kept, so a fixed one takes no memory."""

    def __init__(self) -> None:
        self.last, self.moving_frames = Camera(), 0
        self._changes = array("d", (-1, 0, 0, 1, 0))  # a frame, and COLUMNS from then on

    def add(self, frame: int, camera: Camera) -> None:
        """The next frame's camera."""
        if (pose := camera.pose) != self.last.pose:
            self._changes.extend((frame, pose.shift.real, pose.shift.imag, pose.zoom, pose.angle))
        self.last, self.moving_frames = camera, self.moving_frames + camera.moving

    @property
    def moved(self) -> bool:
        """Whether any frame lies elsewhere than the first of its shot."""
        return len(self._changes) > 5

    def __str__(self) -> str:
        how = f"moving in {counted(self.moving_frames, 'frame')}" if self.moving_frames else "fixed"
        return how + (f", with {counted(self.last.shot, 'cut')}" if self.last.shot else "")

    def table(self, frames: np.ndarray) -> np.ndarray:
        """(N, 4): the COLUMNS in each of some frames."""
        changes = np.frombuffer(self._changes).reshape(-1, 5)
        return changes[np.searchsorted(changes[:, 0], frames, "right") - 1, 1:]

    def pose(self, frame: int) -> Pose:
        """From one frame's pixels to the ground."""
        return Pose.of(*self.table(np.array([frame]))[0].tolist())

    def on_ground(self, frames: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """(N, 4) x, y, width and height in those frames, moved and scaled onto the ground, still upright."""
        if not self.moved:
            return boxes
        x, y, zoom, angle = self.table(frames).T
        centres = (boxes[:, :2] + boxes[:, 2:] / 2) @ (1, 1j) * np.exp(1j * np.radians(angle)) / zoom
        sides = boxes[:, 2:] / zoom[:, None]
        return np.hstack([np.column_stack([centres.real + x, centres.imag + y]) - sides / 2, sides])


def in_frame(points: np.ndarray, pose: Pose) -> np.ndarray:
    """Where (N, 2) points of the ground lie in a frame, though no farther off than can be drawn."""
    places = pose.inverse()(np.reshape(points, (-1, 2)) @ (1, 1j))
    return np.column_stack([places.real, places.imag]).clip(-1e6, 1e6)


def slide(before: Camera, after: Camera, size: Size) -> np.ndarray:
    """The x and y by which the middle of the picture travels over the ground, in the frame's own pixels.

    Boxes are linked with the sum of these added. Unlike a pose, it keeps their sizes, however long the zoom.
    """
    middle = complex(*size) / 2
    step = before.pose.inverse()(after.pose(middle)) - middle if before.pose != after.pose else 0j
    return np.array([step.real, step.imag]) * (before.shot == after.shot)
