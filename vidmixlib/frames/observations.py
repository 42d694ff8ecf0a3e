"""From decoded frames to the small images and few numbers that everything later works on."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum

import cv2
import numpy as np

from vidmixlib.alignment import fft
from vidmixlib.frames.descriptors import describe
from vidmixlib.frames.features import local_contrast, to_ycc
from vidmixlib.frames.overlays import OverlayFinder, bar_widths
from vidmixlib.frames.sampling import Glimpse

WHIP_SPEED = 1.5  # frames' widths or heights a second; a camera this fast shows little but blur
_JUMP, _TOO_FAST = 0.22, 0.5  # `change` across passed frames, above the usual and in all, to read them
_SLIGHT, _FLICKER = 2.5, 15.0  # grey levels of `difference` above the usual, and of brightness
_LOOK_AHEAD = 128  # glimpses; an overlay shows itself only once the picture behind it has changed
_OVERLAY_STRIDE, _OVERLAY_REFRESH = 8, 32  # glimpses between votes, and between counts of the votes
_BLANK_SPREAD = 2.0  # grey levels
_PLAIN_ENERGY = 50.0  # two pictures with far less feature energy than this look alike


class Role(Enum):
    """What a frame is to the model."""

    STEADY = "learnt from"
    PASSING = "placed but not learnt from: a flash, a dissolve or a swipe"
    BLANK = "shows nothing"


@dataclass(slots=True)
class Observation:
    """One frame at the model's size, (h, w). The fields from `role` on are settled by `mark_shots`."""

    glimpse: Glimpse
    pixels: np.ndarray  # (3, h, w) luma and chroma
    features: np.ndarray  # (3, h, w) local contrast
    visible: np.ndarray  # (h, w) 0 under bars and overlays, else 1
    bars: tuple[int, int]  # thickness above and below, and at the sides, in thumbnail pixels
    spectrum: np.ndarray  # of the luma feature
    energy: float  # its sum of squares
    brightness: float  # mean luma
    detail: float  # mean square of the differences between pixels and their surround
    role: Role
    change: float = 0.0  # from the previous frame, with the camera's shift undone: 0 same, 1 unrelated
    difference: float = 0.0  # from the previous frame, as the mean absolute difference of pixels
    step: complex = 0j  # the camera's shift since the previous frame, in model pixels
    guessed: bool = False  # the frame was passed over: its pixels are a neighbour's, its motion a share
    starts_shot: bool = False
    breaks_continuity: bool = False  # a new shot, or the middle of a swipe

    def descriptor(self) -> np.ndarray:
        """Histograms of the frame. A third of the dot product of two is their likeness, at most 1."""
        return describe(self.pixels, self.features, self.visible)

    def follow(self, previous: "Observation") -> None:
        """Measure `change`, `difference` and `step` against an earlier frame."""
        self.change, self.step = compare(previous, self)
        shared = previous.visible * self.visible
        total = np.vdot(np.abs(self.pixels - previous.pixels).sum(0), shared)
        self.difference = float(total / (shared.sum() + 1))


def compare(first: Observation, second: Observation) -> tuple[float, complex]:
    """How unlike two frames are at their best relative shift (0 to 1), and that shift of the camera."""
    rows, columns = shape = _padded(first.visible.shape)
    products = fft.inverse(first.spectrum * second.spectrum.conj(), shape)
    row, column = fft.subpixel_peak(products)
    likeness = (2 * float(products.max()) + _PLAIN_ENERGY) / (first.energy + second.energy + _PLAIN_ENERGY)
    return 1 - likeness, complex(
        (column + columns / 2) % columns - columns / 2, (row + rows / 2) % rows - rows / 2
    )


def relative_steps(frames: list[Observation]) -> np.ndarray:
    """(frames,) complex: the camera's shifts, in widths and heights of the picture within its bars."""
    visible = frames[len(frames) // 2].visible
    width, height = max(visible.any(0).sum(), 1), max(visible.any(1).sum(), 1)
    return np.array([complex(frame.step.real / width, frame.step.imag / height) for frame in frames])


def observe(glimpses: Iterable[Glimpse], mask_overlays: bool = True) -> Iterator[Observation]:
    """Give every frame its features, with bars and overlays masked, and its motion.

    Frames that were passed over are read only where the picture jumps or moves too fast to follow.
    """
    previous, usual = None, (0.0, 0.0)
    for glimpse, clear in _with_overlay_masks(glimpses):
        current = _observe(glimpse, clear, mask_overlays)
        if previous:
            current.follow(previous)
            across, passed = (current.change, current.difference), list(glimpse.passed)
            while passed and not _is_smooth(previous, current, *usual):
                between = _observe(passed.pop(0).glimpse(glimpse.thumbnail), clear, mask_overlays)
                between.follow(previous)
                current.follow(between)
                yield (previous := between)
            yield from _guess_between(previous, current, [frame.time for frame in passed])
            usual = across if across[0] < _TOO_FAST else usual
        current.glimpse = glimpse._replace(passed=())  # let those frames go
        yield current
        previous = current


def _is_smooth(before: Observation, after: Observation, usual_change: float, usual_difference: float) -> bool:
    """Whether no cut, flash or blank can lie between two frames, and the camera's shift was measured."""
    return (
        after.change < _TOO_FAST
        and (after.change < _JUMP + usual_change or after.difference < _SLIGHT + usual_difference)
        and abs(after.brightness - before.brightness) < _FLICKER
        and (before.role is Role.BLANK) == (after.role is Role.BLANK)
    )


def _guess_between(before: Observation, after: Observation, times: list[float]) -> Iterator[Observation]:
    """Share the motion between two frames among the steps from one to the other."""
    steps = len(times) + 1
    after.step /= steps
    after.change, after.difference = after.change / steps**0.5, after.difference / steps**0.5
    for step, time in enumerate(times, 1):
        detail = before.detail + (after.detail - before.detail) * step / steps
        yield replace(after, glimpse=Glimpse(time, after.glimpse.thumbnail), detail=detail, guessed=True)


def _with_overlay_masks(glimpses: Iterable[Glimpse]) -> Iterator[tuple[Glimpse, np.ndarray]]:
    finder = OverlayFinder()
    waiting: deque[Glimpse] = deque()

    def release(count: int) -> Iterator[tuple[Glimpse, np.ndarray]]:
        clear = np.floor(_halve(finder.clear_pixels(waiting[0].thumbnail.shape).astype(np.float32)))
        for _ in range(count):
            yield waiting.popleft(), clear

    for index, glimpse in enumerate(glimpses):
        if index % _OVERLAY_STRIDE == 0:
            finder.observe(glimpse.thumbnail)
        waiting.append(glimpse)
        if len(waiting) == _LOOK_AHEAD + _OVERLAY_REFRESH:
            yield from release(_OVERLAY_REFRESH)
    if waiting:
        yield from release(len(waiting))


def _observe(glimpse: Glimpse, clear: np.ndarray, mask_overlays: bool) -> Observation:
    """`clear` (h, w) is 0 under overlays."""
    pixels = to_ycc(_halve(glimpse.thumbnail))
    visible, bars = (clear, bar_widths(glimpse.thumbnail)) if mask_overlays else (np.ones_like(clear), (0, 0))
    if any(bars):
        top, left = ((bar + 1) // 2 for bar in bars)
        picture = np.s_[top : clear.shape[0] - top, left : clear.shape[1] - left]
        visible = np.zeros_like(clear)
        visible[picture] = clear[picture]
    features, power = local_contrast(pixels, visible)
    mask = visible.astype(np.uint8)
    brightness, spread = (value.item() for value in cv2.meanStdDev(pixels[0], mask=mask))
    detail = cv2.mean(power, mask)[0]
    blank = max(spread, detail**0.5) < _BLANK_SPREAD
    return Observation(
        glimpse,
        pixels,
        features,
        visible,
        bars,
        spectrum=fft.forward(features[0], _padded(visible.shape)),
        energy=float(np.vdot(features[0], features[0])),
        brightness=brightness,
        detail=detail,
        role=Role.BLANK if blank else Role.STEADY,
    )


def _halve(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _padded(shape: tuple[int, ...]) -> tuple[int, int]:
    return fft.fast_length(shape[0] * 5 // 4), fft.fast_length(shape[1] * 5 // 4)
