"""Whether the camera is fixed or moving, frame by frame, and so which model is to find the foreground."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.alignment.kernels import square
from vidmixlib.alignment.poses import Pose
from vidmixlib.foreground.moving.follower import Finding, Follower, enlargement, working_size
from vidmixlib.foreground.moving.watcher import Verdict, Watcher, thumbnail
from vidmixlib.foreground.scaling import halve
from vidmixlib.video import Video, prefetch
from vidmixlib.video.base import Size, resized
from vidmixlib.video.excerpts import Excerpt

REST = 4.0  # seconds for which a camera must keep its place to count as fixed
_STRIDES = 40  # steps, at least, in which an object crosses the frame


class Camera(NamedTuple):
    """What the camera was doing in one frame."""

    shot: int = 0  # counted from 0; it rises at each cut
    moving: bool = False
    pose: Pose = Pose()  # takes the frame's pixel x + iy to the ground's, which is the shot's first frame


FIXED = Camera()


class Rig:
    """Decides from the past alone. A shot counts as fixed until its camera is seen to leave."""

    def __init__(self) -> None:
        self.camera = FIXED
        self.log_odds: np.ndarray | None = None  # of the last frame, if the camera was moving
        self.watcher: Watcher | None = None
        self.follower: Follower | None = None

    def see(self, frame: np.ndarray, reduced: np.ndarray, elapsed: float) -> None:
        """Take the next frame, also given as a smaller RGB picture, and set `camera` and `log_odds`."""
        size, grey = (frame.shape[1], frame.shape[0]), thumbnail(reduced)
        if self.camera.moving:
            self.watcher = _rewatch(self.watcher, grey, elapsed)
            if self.watcher.age >= REST:
                self.settle(self.camera._replace(moving=False))
        else:
            self.watch(grey, size, elapsed)
        if self.camera.moving:
            rgb = _at_working_size(frame, size)
            self.follower = self.follower or Follower(size, rgb, self.camera.pose, with_future=False)
            if self.follower.add(rgb, elapsed):
                self.report(*self.follower.findings())
            else:
                self.settle(Camera(self.camera.shot + 1))
        self.watcher = self.watcher or Watcher(grey)

    def vetted(self, mask: np.ndarray, before: np.ndarray) -> np.ndarray:
        """A fixed camera's mask. While it may be starting to move, only what was found before is believed."""
        if not (self.watcher and self.watcher.doubtful):
            return mask
        return mask & cv2.dilate(before, square(2 * (max(mask.shape) // _STRIDES) + 1))

    def watch(self, grey: np.ndarray, size: Size, elapsed: float) -> None:
        """See whether a fixed camera is still so."""
        if self.watcher is None or (verdict := self.watcher.see(grey, elapsed)) is Verdict.STAYED:
            return
        if verdict is Verdict.CUT:
            self.settle(Camera(self.camera.shot + 1))
        else:
            enlarge = enlargement(size[0] / grey.shape[1])
            pose = enlarge @ self.watcher.pose @ enlarge.inverse()
            self.settle(Camera(self.camera.shot, True, self.camera.pose @ pose))

    def settle(self, camera: Camera) -> None:
        """Start afresh."""
        self.camera, self.log_odds, self.watcher, self.follower = camera, None, None, None

    def report(self, finding: Finding) -> None:
        """Take what a follower found in the frame."""
        self.camera, self.log_odds = self.camera._replace(pose=finding.pose), finding.log_odds


class Foresight:
    """Drives a rig through a video whose future can be read, with a second reader that runs ahead.

    Only small pictures are held, so the frames' size adds nothing to the memory that this needs.
    """

    def __init__(self, video: Video) -> None:
        self._video = video
        self._findings: Generator[Finding | Verdict, None, None] | None = None
        self.stay = video  # the frames from the fixed camera's arrival on

    def see(self, rig: Rig, frame: np.ndarray, reduced: np.ndarray, elapsed: float, time: float) -> None:
        """As `rig.see`, for the video's frames in order."""
        size, sample = self._video.size, None
        if self._findings:
            self._read(rig, self._findings)
        elif not rig.camera.moving:
            rig.watch(thumbnail(reduced), size, elapsed)
        if not (rig.camera.moving or rig.watcher):  # a new shot or a new place
            verdict, end, sample = _scout(self._from(time))
            rig.settle(rig.camera._replace(moving=verdict is Verdict.MOVED))
            rig.watcher, self.stay = Watcher(thumbnail(reduced)), self._from(time, end)
        if rig.camera.moving and not self._findings:
            rig.settle(rig.camera)
            sample = _at_working_size(frame, size) if sample is None else sample
            self._findings = _follow(
                self._from(time), Follower(size, sample, rig.camera.pose, with_future=True)
            )
            self._read(rig, self._findings)

    def close(self) -> None:
        """Stop reading ahead."""
        if self._findings is not None:
            self._findings.close()
            self._findings = None

    def _read(self, rig: Rig, findings: Iterator[Finding | Verdict]) -> None:
        finding = next(findings)
        if isinstance(finding, Finding):
            rig.report(finding)
        else:
            self.close()
            rig.settle(
                Camera(rig.camera.shot + 1) if finding is Verdict.CUT else rig.camera._replace(moving=False)
            )

    def _from(self, start: float, end: float = math.inf) -> Video:
        return Excerpt(self._video, start, end, None, draft=False)


def _small_frames(video: Video) -> Generator[tuple[np.ndarray, float, float], None, None]:
    """Each frame at the working size, its time, and the seconds since the one before."""
    size, last = working_size(video.size), math.inf
    with closing(prefetch(((frame.rgb(size), frame.time) for frame in video), 2)) as frames:
        for rgb, time in frames:
            yield rgb, time, time - last if time > last else 1 / video.fps
            last = time


def _scout(video: Video) -> tuple[Verdict, float, np.ndarray | None]:
    """What the camera does within `REST` seconds, when, and the frame then."""
    watcher = None
    with closing(_small_frames(video)) as frames:
        for rgb, time, elapsed in frames:
            if watcher is None:
                watcher = Watcher(thumbnail(rgb))
            elif (verdict := watcher.see(thumbnail(rgb), elapsed)) is not Verdict.STAYED:
                return verdict, time, rgb
            if watcher.age >= REST:
                break
    return Verdict.STAYED, math.inf, None


def _follow(video: Video, follower: Follower) -> Generator[Finding | Verdict, None, None]:
    """A finding for each frame until there is a cut or the camera has come to rest, and then which it was."""
    watcher, verdict = None, Verdict.STAYED
    with closing(_small_frames(video)) as frames:
        for rgb, _, elapsed in frames:
            if not follower.add(rgb, elapsed):
                verdict = Verdict.CUT
                break
            yield from follower.findings()
            watcher = _rewatch(watcher, thumbnail(rgb), elapsed)
            if watcher.age >= REST:
                break
    yield from follower.findings(ended=True)
    yield verdict


def _rewatch(watcher: Watcher | None, grey: np.ndarray, elapsed: float) -> Watcher:
    """A watcher of a moving camera, whose age is the time for which it has kept its place."""
    return watcher if watcher and watcher.see(grey, elapsed) is Verdict.STAYED else Watcher(grey)


def _at_working_size(frame: np.ndarray, size: Size) -> np.ndarray:
    width, height = working_size(size)
    while frame.shape[1] >= 2 * width and frame.shape[0] >= 2 * height:
        frame = halve(frame)
    picture = np.atleast_3d(resized(frame, (width, height)))
    return picture if picture.shape[2] == 3 else picture.repeat(3, 2)
