"""A stretch of time and a rectangle of any video."""

import copy
import math
from collections.abc import Iterator
from numbers import Integral

from vidmixlib.errors import InputError
from vidmixlib.video.base import Crop, Frame, Video

# Seconds by which a frame may be early and still count as on a boundary: containers round to milliseconds.
SLACK = 0.0006


class Excerpt(Video):
    """The frames of `whole` with `start <= time < end`, cut to `crop`. They keep their times and numbers."""

    whole: Video
    start: float
    end: float
    crop: Crop | None
    draft: bool

    def __init__(
        self, video: Video, start: float | None, end: float | None, crop: Crop | None, draft: bool
    ) -> None:
        start, end = start or 0.0, math.inf if end is None else end
        if not 0 <= start < end:
            raise InputError(f"start must be 0 or more and before end, not {start:g} and {end:g}")
        if crop is not None:
            crop = _checked(crop, video)
        if isinstance(video, Excerpt):
            start, end, draft = max(start, video.start), min(end, video.end), draft or video.draft
            if crop and video.crop:
                crop = (video.crop[0] + crop[0], video.crop[1] + crop[1], crop[2], crop[3])
            crop, video = crop or video.crop, video.whole
        self.whole, self.start, self.end, self.crop, self.draft = video, start, end, crop, draft
        self.name, self.path, self.fps = video.name, video.path, video.fps
        self.fingerprint, self.timecode, self.duration = video.fingerprint, video.timecode, video.duration
        self.size = crop[2:] if crop else video.size
        stop = min(video.frame_count or math.inf, (end - SLACK) * self.fps)
        skipped = math.ceil((start - SLACK) * self.fps)
        self.frame_count = None if stop == math.inf else max(math.ceil(stop) - skipped, 0)
        self._first_frame = None if start else 0
        self._reader: Video | None = None  # of the last full pass

    @property
    def losses(self) -> tuple[str, ...]:
        return self._reader.losses if self._reader else ()

    @property
    def first_frame(self) -> int:
        if self._first_frame is None:
            self._first_frame = self.whole.count_before(self.start - SLACK)
        return self._first_frame

    def __iter__(self) -> Iterator[Frame]:
        reader = copy.copy(self.whole)  # so that its losses are this excerpt's alone
        yield from reader.read(self.start - SLACK, self.end - SLACK, self.crop, self.draft)
        self._reader = reader


def _checked(crop: Crop, video: Video) -> Crop:
    if len(crop) != 4 or not all(isinstance(number, Integral) for number in crop):
        raise InputError(f"crop must be four whole numbers (x, y, width, height), not {crop}")
    x, y, width, height = map(int, crop)
    if not (0 <= x < x + width <= video.size[0] and 0 <= y < y + height <= video.size[1]):
        raise InputError(
            f"{video.name}: a crop of {width}x{height} at {x},{y} "
            f"does not lie within its {video.size[0]}x{video.size[1]} frames"
        )
    return x, y, width, height
