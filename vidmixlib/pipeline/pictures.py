"""Choosing, as a video streams past, the few frames that panoramas and previews are made from."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.panoramas.placed import visibility, whole
from vidmixlib.scenes.online import Placement
from vidmixlib.storage import jpeg
from vidmixlib.summary.records import Preview
from vidmixlib.video.base import resized

_APART, _APART_AT_END = 0.15, 0.04  # frames between the pictures of a view, and before the last of a stay
_PICTURE_QUALITY = 88  # as the panorama's own
_PREVIEW_PIXELS, _PREVIEW_QUALITY = 320 * 180, 70


class Picture(NamedTuple):
    """A frame to paint a panorama with."""

    row: int
    jpeg: bytes
    visible: np.ndarray  # (h, w) uint8 at the model's size: 0 on bars, 1 under overlays, 2 elsewhere


class Album:
    """Keeps a picture wherever a view has none nearby, and a preview every `preview_gap` seconds."""

    def __init__(self, preview_gap: float) -> None:
        self._preview_gap, self._previewed = preview_gap, -math.inf
        self._pictures: list[Picture] = []
        self._previews: list[Preview] = []
        self._places: dict[int, list[complex]] = {}  # where each view's pictures lie, in frames
        self._spare: Placement | None = None  # the best sample of this stay in a view that was not kept

    def add(self, placement: Placement) -> None:
        block, sample, view, _ = placement
        if self._spare and self._spare.view != view:
            self._end_stay()
        if block.pictures[sample] is not None:
            self._keep(placement, _APART)
            if block.times[sample] - self._previewed >= self._preview_gap:
                self._preview(placement)
        if block.pictures[sample] is not None or not self._spare:
            self._spare = placement

    def finish(self) -> tuple[list[Picture], list[Preview]]:
        """Rows are those of the samples."""
        self._end_stay()
        return self._pictures, self._previews

    def _end_stay(self) -> None:
        """A view that no sharp picture fell in makes do with a thumbnail."""
        if spare := self._spare:
            if spare.view not in self._places:
                self._preview(spare)
                self._keep(spare, 0)
            elif spare.block.pictures[spare.sample] is not None:
                self._keep(spare, _APART_AT_END)
        self._spare, self._previewed = None, -math.inf

    def _keep(self, placement: Placement, apart: float) -> None:
        block, sample, view, pose = placement
        height, width = block.visible.shape[1:]
        place, places = (
            complex(pose.shift.real / width, pose.shift.imag / height),
            self._places.setdefault(view, []),
        )
        if all(abs(place - other) >= apart for other in places):
            places.append(place)
            encoded = jpeg.encode(_sharpest(placement), _PICTURE_QUALITY)
            self._pictures.append(Picture(int(block.rows[sample]), encoded, visibility(block, sample)))

    def _preview(self, placement: Placement) -> None:
        picture, (block, sample, *_) = _sharpest(placement), placement
        height, width = picture.shape[:2]
        scale = min(math.sqrt(_PREVIEW_PIXELS / (width * height)), 1)
        small = resized(picture, (max(round(width * scale), 1), max(round(height * scale), 1)))
        self._previews.append(Preview(int(block.rows[sample]), jpeg.encode(small, _PREVIEW_QUALITY)))
        self._previewed = block.times[sample]


def sharpness(picture: np.ndarray) -> int:
    """From 1 to 140: 10 ln of the mean square of the picture's Laplacian, which blur takes away first."""
    detail = cv2.Laplacian(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.CV_16S)
    return 1 + round(10 * math.log1p(cv2.norm(detail, cv2.NORM_L2SQR) / detail.size))


def _sharpest(placement: Placement) -> np.ndarray:
    block, sample, *_ = placement
    picture = block.pictures[sample]
    return whole(block.thumbnails[sample], block, sample) if picture is None else picture
