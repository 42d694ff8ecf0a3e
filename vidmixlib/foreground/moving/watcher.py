"""Noticing, cheaply, that a camera has left its place.

Landmarks spread over an earlier frame are sought in each new one. Under a pan they are found elsewhere.
Behind a lorry, the few still in sight are where they were. Shake takes them no farther than a few jolts do.
"""

import math
from enum import Enum, auto

import cv2
import numpy as np

from vidmixlib.alignment.poses import Pose
from vidmixlib.foreground.moving.anchor import Anchor
from vidmixlib.foreground.moving.flow import Picture, is_cut, link
from vidmixlib.foreground.scaling import halve

_PIXELS = 40_000  # frames are halved until they are no larger
_DRIFT, _FARTHEST = 0.006, 0.1  # shares of the diagonal: the most that a fixed camera strays, and ever shakes
_JOLTS = 2.5  # times its largest recent step that a shaking camera may stray besides
_JOLT_MEMORY, _HOME_MEMORY = 2.0, 10.0  # seconds
_RENEWAL = 5.0  # seconds between new sets of landmarks, since light and scenery change
_DOUBT = 0.15  # seconds
_HIDDEN = 2.0  # seconds for which all the landmarks may be covered


class Verdict(Enum):
    STAYED = auto()
    MOVED = auto()
    CUT = auto()


def thumbnail(rgb: np.ndarray) -> np.ndarray:
    """The small grey picture that is watched."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    while grey.size > _PIXELS and min(grey.shape) > 1:
        grey = halve(grey)
    return grey


class Watcher:
    """Watches a camera from a first thumbnail until it has moved or there is a cut."""

    def __init__(self, grey: np.ndarray) -> None:
        self.anchor, self.last = Anchor(grey), grey
        self.base = self.pose = Pose()  # of the anchor and of the last thumbnail, on the first
        self.home = np.zeros(2, complex)  # the mean offset
        self.jolt, self.leeway, self.share = 0.0, 0.0, 1.0
        self.reach, self.reached = _DRIFT / 3, -_DOUBT  # the farthest offset so far, and when
        self.age = self.anchored = self.sighted = 0.0  # seconds: now, and when those last happened

    @property
    def doubtful(self) -> bool:
        """Whether the camera has just gone farther than ever, which may be a jolt or the start of a pan."""
        return self.age - self.reached < _DOUBT

    def see(self, grey: np.ndarray, elapsed: float) -> Verdict:
        """Judge the next thumbnail."""
        self.age += elapsed
        pose, share = self.anchor.locate(grey, self.base.inverse() @ self.pose)
        if pose is None:
            return self._lost(grey)
        before, self.pose = self.anchor.offset(self.pose), self.base @ pose
        self.last, self.share, self.sighted = grey, share, self.age
        if share > 0.5:  # so that whatever has come in front cannot outvote the scenery
            self._renew(grey)
        offset = self.anchor.offset(self.pose)
        self.jolt = max(self.jolt * math.exp(-elapsed / _JOLT_MEMORY), _length(offset - before))
        if self.reach < _DRIFT < _length(offset - before) and self.age > _DOUBT:
            self.leeway = _FARTHEST  # a jolt out of rest: a pan would gather speed
        if _length(offset) > self.reach:
            self.reach = _length(offset)
            self.reached = self.age if self.reach > self.leeway else self.reached
        elif 2 * _length(offset - before) > self.jolt > _DRIFT / 3 and _length(offset) < _length(before):
            self.leeway = 2 * self.reach  # it has jerked back, so it shakes
        self.home += (offset - self.home) * elapsed / (min(self.age, _HOME_MEMORY) + elapsed)
        strayed = _length(offset - self.home) > _DRIFT + _JOLTS * self.jolt or _length(offset) > _FARTHEST
        return Verdict.MOVED if strayed else Verdict.STAYED

    def _lost(self, grey: np.ndarray) -> Verdict:
        if not self.anchor.differs(grey):  # the landmarks were on things that move
            self.last, self.sighted = grey, self.age
            self._renew(grey)
            return Verdict.STAYED
        if Anchor(grey).blank:  # a flash, or darkness
            return Verdict.STAYED
        if self.anchor.blank:
            return Verdict.CUT
        # What passes in front covers the landmarks one by one, and leaves the last of them in their places.
        if self.share < 0.5 and _length(self.anchor.offset(self.pose) - self.home) < _DRIFT:
            return Verdict.CUT if self.age - self.sighted > _HIDDEN else Verdict.STAYED
        now, before = (_as_picture(picture[self.anchor.inside]) for picture in (grey, self.last))
        back = link(now, before)
        self.pose @= back.pose
        return Verdict.CUT if is_cut(now, before, back.flow) else Verdict.MOVED

    def _renew(self, grey: np.ndarray) -> None:
        if self.age - self.anchored > _RENEWAL:
            self.anchor, self.base, self.anchored = Anchor(grey), self.pose, self.age


def in_place_of(first: np.ndarray, samples: list[np.ndarray]) -> list[np.ndarray]:
    """Those of some RGB frames that were taken from where `first` was."""
    anchor, kept = Anchor(thumbnail(first)), []
    for rgb in samples:
        grey = thumbnail(rgb)
        pose, _ = anchor.locate(grey, Pose())
        if _length(anchor.offset(pose)) < _FARTHEST if pose else anchor.blank or not anchor.differs(grey):
            kept.append(rgb)
    return kept


def _length(offset: np.ndarray) -> float:
    return math.hypot(abs(offset[0]), abs(offset[1]))


def _as_picture(grey: np.ndarray) -> Picture:
    """A picture whose cells are the thumbnail's pixels."""
    return Picture.of(cv2.cvtColor(cv2.resize(grey, None, fx=2, fy=2), cv2.COLOR_GRAY2RGB))
