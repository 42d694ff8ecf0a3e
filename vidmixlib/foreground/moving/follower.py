"""One shot of a moving camera: frames in, and each one's odds and pose out, in bounded memory."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.alignment.kernels import F
from vidmixlib.alignment.poses import Pose, centre
from vidmixlib.foreground.moving import layers
from vidmixlib.foreground.moving.anchor import Anchor
from vidmixlib.foreground.moving.flow import Picture, distance, is_cut, link, pull
from vidmixlib.foreground.moving.moment import Moment
from vidmixlib.foreground.scaling import halve
from vidmixlib.frames.overlays import bar_widths
from vidmixlib.video.base import Size

_PIXELS = 427 * 240  # at which the flow is found; a cell is two of them each way
_LEAST_SIDE = 64  # pixels that the flow's pyramid needs
WINDOW, AHEAD = 64, 16  # steps held at once, and the last of them that serve only as the others' future
_SHORTEST_STEP, _LONGEST_STEP = 1 / 40, 0.25  # seconds
_REPEAT = 3.0  # grey levels by which no small patch of a repeated frame differs
_DEEPEST = 1000.0  # the greatest zoom of a pose, since a camera that walks forward zooms in for ever
_PULL = 0.25  # the share of its drift that a pose loses at each step; more would make it jitter
_NOTHING = -8.0  # the log odds where there is no evidence


class Finding(NamedTuple):
    """What was found in one frame."""

    log_odds: np.ndarray  # (h, w) float32, covering the whole frame
    pose: Pose  # from the frame's pixels to the ground's


class _Waiting(NamedTuple):
    """A frame whose finding is not yet known."""

    moment: Moment  # the frame itself, or else the last before it that was a step
    share: float  # of a step by which it comes after that moment
    pose: Pose


def working_size(size: Size) -> Size:
    """The width and height at which frames of this size are followed."""
    scale = min(1, math.sqrt(_PIXELS / (size[0] * size[1])))
    width, height = (max(_LEAST_SIDE, round(side * scale)) for side in size)
    return width, height


def enlargement(factor: float) -> Pose:
    """From a small picture's pixels to those of one `factor` times as large."""
    return Pose(factor, (factor - 1) * (0.5 + 0.5j))


class Follower:
    """Follows frames of `size`, given at their `working_size`, from a first whose pose is known.

    Black bars are found in `sample`, and left out. Frames that repeat, or come faster than 40 a second, make
    no step of their own: they share the last one's odds, moved along its flow.
    """

    def __init__(self, size: Size, sample: np.ndarray, pose: Pose, with_future: bool) -> None:
        top, left = bar_widths(sample)
        sides = zip((top, left), sample.shape, strict=False)
        self.bars = [(bar + 1) // 2 * (side - 2 * bar > _LEAST_SIDE) for bar, side in sides]  # in cells
        self.pose = pose  # of the last step
        self.anchor: Anchor | None = None
        self.base = pose  # of the anchor
        self.last: Moment | None = None
        self.log_odds: np.ndarray | None = None  # of the last step to be settled
        self.memory: layers.Memory = {}
        self.step = self.since = 0.0  # seconds that the last step took, and since it
        self._cell, self._with_future = 2 * size[0] / sample.shape[1], with_future
        self._window: list[Moment] = []
        self._waiting: list[_Waiting] = []

    def add(self, rgb: np.ndarray, elapsed: float) -> bool:
        """Take the next frame, unless a cut comes before it."""
        (top, left), last = self.bars, self.last
        picture = Picture.of(
            np.ascontiguousarray(rgb[2 * top : len(rgb) - 2 * top, 2 * left : -2 * left or None])
        )
        self.since += elapsed
        if last and self.since < _LONGEST_STEP:
            repeats = cv2.blur(distance(picture.colours, last.picture.colours), (3, 3)).max() < _REPEAT
            if repeats or self.since < _SHORTEST_STEP:
                share = 0.0 if repeats or not last.back else min(self.since / self.step, 1)
                self._waiting.append(_Waiting(last, share, self._moved(last, share)))
                return True
        back = link(picture, last.picture) if last else None
        if last and back:
            if is_cut(picture, last.picture, back.flow):
                return False
            if self._with_future:
                last.forth = link(last.picture, picture)
        self.last = moment = Moment(picture, back)
        self.pose, self.step, self.since = self._moved(moment, 1), self.since, 0.0
        self._undo_drift(halve(picture.grey))
        self._window.append(moment)
        self._waiting.append(_Waiting(moment, 0.0, self.pose))
        return True

    def findings(self, ended: bool = False) -> list[Finding]:
        """Those of the frames taken that have seen enough of their future, or all if the shot has `ended`."""
        window, settled = self._window, {}
        if self._with_future and not ended and len(window) < WINDOW:
            return []
        count = len(window) - (AHEAD if self._with_future and not ended else 0)
        if window and (window[0].back or window[0].forth):
            weights = layers.WITH_FUTURE if self._with_future else layers.WITHOUT_FUTURE
            found = layers.log_odds(window, count, self.memory, weights)
            settled = dict(zip(map(id, window), found, strict=False))
        self._window, findings = window[count:], []
        while self._waiting and not (self._window and self._waiting[0].moment is self._window[0]):
            moment, share, pose = self._waiting.pop(0)
            odds = self.log_odds = settled.get(id(moment), self.log_odds)
            if odds is None:
                odds = np.full(moment.picture.colours.shape[:2], _NOTHING, F)
            elif share and moment.back:
                odds = pull(odds, share * moment.back.flow)
            findings.append(
                Finding(np.pad(odds, np.c_[self.bars, self.bars], constant_values=_NOTHING), pose)
            )
        return findings

    @property
    def _to_pixels(self) -> Pose:
        """From cells to the frame's pixels."""
        return enlargement(self._cell) @ Pose(1, complex(self.bars[1], self.bars[0]))

    def _undo_drift(self, grey: np.ndarray) -> None:
        """Steps add up their errors. So while an earlier frame is in view, the pose is drawn to fit that."""
        if self.anchor:
            to_ground, to_pixels = self.base @ self._to_pixels, self._to_pixels
            guess = to_ground.inverse() @ self.pose @ to_pixels
            found, share = self.anchor.locate(grey, guess)
            if found and share > 0.5 and abs(found(middle := centre(grey.shape)) - guess(middle)) < 1:
                drawn = Pose(*(old + _PULL * (new - old) for old, new in zip(guess, found, strict=True)))
                self.pose = to_ground @ drawn @ to_pixels.inverse()
                return
        self.anchor, self.base = Anchor(grey), self.pose

    def _moved(self, moment: Moment, share: float) -> Pose:
        """The pose after a share of the step that led to `moment`."""
        if not (moment.back and share):
            return self.pose
        to_pixels, (scale, shift) = self._to_pixels, moment.back.pose
        pose = self.pose @ to_pixels @ Pose(1 + share * (scale - 1), share * shift) @ to_pixels.inverse()
        return pose if 1 / _DEEPEST < pose.zoom < _DEEPEST else Pose(self.pose.scale, pose.shift)
