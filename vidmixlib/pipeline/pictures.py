"""Choosing, as a video streams past, the few frames that panoramas and previews are made from."""

import math
from typing import NamedTuple

import numpy as np

from vidmixlib.frames.observations import Observation, Role
from vidmixlib.scenes.online import Placement
from vidmixlib.storage import jpeg
from vidmixlib.summary.records import Preview
from vidmixlib.video.base import resized

_APART, _APART_AT_END = 0.15, 0.04  # frames between the pictures of a view, and before a run's last
_PREVIEW_PIXELS, _PREVIEW_QUALITY = 320 * 180, 70


class Picture(NamedTuple):
    """A frame to paint a panorama with."""

    frame: int
    jpeg: bytes
    visible: np.ndarray  # (h, w) uint8 at the model's size: 0 on bars, 1 under overlays, 2 elsewhere


class Album:
    """Keeps a picture wherever a view has none nearby, and a preview every `preview_gap` seconds."""

    def __init__(self, preview_gap: float) -> None:
        self._preview_gap, self._previewed = preview_gap, -math.inf
        self._pictures: list[Picture] = []
        self._previews: list[Preview] = []
        self._places: dict[int, list[complex]] = {}  # where each view's pictures lie, in frames
        self._spare: tuple[int, Observation, Placement] | None = None  # the latest picture not kept
        self._stand_in: tuple[int, Observation, Placement] | None = None  # for a run that has none yet

    def add(self, frame: int, observation: Observation, placement: Placement) -> None:
        if observation.breaks_continuity:
            self._end_run()
        if observation.role is Role.BLANK:
            return
        pictured = observation.glimpse.picture is not None
        steady = observation.role is Role.STEADY
        if not (pictured and steady):
            if self._previewed == -math.inf and (steady or not self._stand_in):
                self._stand_in = frame, observation, placement
            return
        self._stand_in = None
        self._spare = (
            None if self._keep(frame, observation, placement, _APART) else (frame, observation, placement)
        )
        if observation.glimpse.time - self._previewed >= self._preview_gap:
            self._preview(frame, observation)

    def finish(self) -> tuple[list[Picture], list[Preview]]:
        self._end_run()
        return self._pictures, self._previews

    def _end_run(self) -> None:
        if self._spare:
            self._keep(*self._spare, _APART_AT_END)
        if self._stand_in:
            self._keep(*self._stand_in, _APART)
            self._preview(*self._stand_in[:2])
        self._spare, self._stand_in, self._previewed = None, None, -math.inf

    def _keep(self, frame: int, observation: Observation, placement: Placement, apart: float) -> bool:
        height, width = observation.visible.shape
        place = complex(placement.pose.shift.real / width, placement.pose.shift.imag / height)
        places = self._places.setdefault(placement.view, [])
        if placement.view >= 0 and any(abs(place - other) < apart for other in places):
            return False
        places.append(place)
        top, left = ((bar + 1) // 2 for bar in observation.bars)
        visible = observation.visible.astype(np.uint8)
        visible[top : height - top, left : width - left] += 1
        self._pictures.append(Picture(frame, jpeg.encode(_sharpest(observation), 92), visible))
        return True

    def _preview(self, frame: int, observation: Observation) -> None:
        picture = _sharpest(observation)
        height, width = picture.shape[:2]
        scale = min(math.sqrt(_PREVIEW_PIXELS / (width * height)), 1)
        small = resized(picture, (max(round(width * scale), 1), max(round(height * scale), 1)))
        self._previews.append(Preview(frame, jpeg.encode(small, _PREVIEW_QUALITY)))
        self._previewed = observation.glimpse.time


def _sharpest(observation: Observation) -> np.ndarray:
    glimpse = observation.glimpse
    return glimpse.thumbnail if glimpse.picture is None else glimpse.picture()
