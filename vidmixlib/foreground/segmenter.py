"""Foreground masks, one frame at a time."""

import copy
import math
from collections.abc import Collection, Iterable
from numbers import Real
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from vidmixlib.errors import InputError
from vidmixlib.foreground import saving
from vidmixlib.foreground.evidence import EVEN, NAT
from vidmixlib.foreground.model import ADDITIONS, Model
from vidmixlib.foreground.steadying import to_background, to_frame
from vidmixlib.mixtures.recursive import RecursiveMixture
from vidmixlib.storage import PathLike, load_arrays, save_arrays

ABSORB_AFTER = 120.0
MAX_PIXELS = 250_000
_FORMAT = ("segmenter", 1)


class Segmenter:
    """Separates what moves, or has lately stopped, from the scenery in front of a fixed camera.

    fps: the frame rate, for frames that come without a time.
    absorb_after: seconds until something that has stopped becomes background; `math.inf` for never.
    roi: where foreground may be reported: an (H, W) mask, or a polygon's (N, 2) corners as x, y.
    max_pixels: larger frames are modelled at a half, a third... of their width. Masks are always full size.
    without: additions to leave out, to study them: smoothing, shadows, ghosts, lighting, steadying, clutter.

    Set `frozen` to stop all learning. The camera's shake and the light are still followed.
    """

    def __init__(
        self,
        fps: float = 25.0,
        *,
        absorb_after: float = ABSORB_AFTER,
        roi: ArrayLike | None = None,
        max_pixels: int = MAX_PIXELS,
        without: Collection[str] = (),
    ) -> None:
        for name, value in (("fps", fps), ("absorb_after", absorb_after), ("max_pixels", max_pixels)):
            if not isinstance(value, Real) or not value > 0 or (value == math.inf and name != "absorb_after"):
                raise InputError(f"{name} must be a positive number, not {value!r}")
        self._without = (without,) if isinstance(without, str) else tuple(without)
        if unknown := set(self._without) - set(ADDITIONS):
            raise InputError(f"cannot leave out {unknown.pop()!r}; choose from {', '.join(ADDITIONS)}")
        self.fps, self.absorb_after, self.frozen = float(fps), float(absorb_after), False
        self._max_pixels, self._roi = math.ceil(max_pixels), None if roi is None else _check_roi(roi)
        self._model: Model | None = None
        self._shape: tuple[int, ...] = ()  # of the frames, once one has been seen
        self._region: np.ndarray | None = None  # the ROI as an (H, W) mask of 0 and 255
        self._time = math.inf  # of the last frame, if it came with one

    def apply(self, frame: np.ndarray, time: float | None = None) -> np.ndarray:
        """The (H, W) uint8 mask of an RGB or grey uint8 frame: 255 for foreground and 0 for the rest.

        `time` is in seconds. Without it, or when it runs backwards, the frame comes 1 / `fps` after the last.
        """
        if time is not None and not (isinstance(time, Real) and math.isfinite(time)):
            raise InputError(f"time must be a number of seconds, not {time!r}")
        rgb = self._admit(frame)
        elapsed = float(time) - self._time if time is not None and time > self._time else 1 / self.fps
        self._time = math.inf if time is None else float(time)
        if self._model is None:
            self._model = Model(rgb, self._without)
        planes, evidence = self._model.classify(rgb)
        if not self.frozen:
            self._model.learn(planes, evidence, elapsed, self.absorb_after)
            self._model.restart_if_lost(rgb, elapsed)
        return self._full_size_mask()

    def prime(self, frames: Iterable[np.ndarray], interval: float) -> None:
        """Start afresh from a sample of the frames about to be applied, taken `interval` seconds apart.

        The model begins at their median and then watches them backwards. Whatever stood in the median is
        found to be a ghost when it is seen to leave, and the model ends in the light of the first frame.
        """
        if not 0 < interval < math.inf:
            raise InputError(f"interval must be a positive number of seconds, not {interval!r}")
        trial = copy.copy(self)  # a bad frame must leave this one as it was
        samples = [trial._admit(frame).copy() for frame in frames]
        if not samples:
            raise InputError("there are no frames to start from")
        model = Model(samples[0], self._without)
        steadied = []
        for rgb in samples[:: len(samples) // 32 + 1]:
            model.classify(rgb)
            steadied.append(model.lighting.remove_exposure(to_background(rgb, model.steadier.pose)))
        model = Model(np.sort(np.stack(steadied, -1), kind="stable")[..., len(steadied) // 2], self._without)
        for rgb in reversed(samples):
            model.learn(*model.classify(rgb), interval, math.inf)
        model.transfer.cusum[:] = 0
        self._model, self._shape, self._region, self._time = model, trial._shape, trial._region, math.inf

    @property
    def started(self) -> bool:
        """Whether there is a model yet."""
        return self._model is not None

    @property
    def probability(self) -> np.ndarray:
        """(H, W) float32 probability of foreground in the last frame; above one half exactly on its mask."""
        log_odds = (self._to_frame(self._started().log_odds).astype(np.float32) - EVEN) / NAT
        # Filling holes, dropping specks and the ROI overrule the odds.
        log_odds = np.where(self._full_size_mask(), log_odds.clip(min=1 / NAT), log_odds.clip(max=-1 / NAT))
        probability = 1 / (1 + np.exp(-log_odds))
        return probability if self._region is None else probability * (self._region > 0)

    @property
    def background(self) -> np.ndarray:
        """The empty scene, shaped like the frames, in the light of the last frame that was learned from."""
        model = self._started()
        rgb = cv2.resize(model.lighting.relight(model.background.picture), self._shape[1::-1])
        return rgb if self._shape[2:] == (3,) else rgb[..., 1].reshape(self._shape).copy()

    @property
    def foreground_mixture(self) -> RecursiveMixture:
        """A copy of the mixture that all foreground shares, over (luma, Cb, Cr) with grey at zero chroma."""
        return copy.deepcopy(self._started().palette.mixture)

    def pixel_mixture(self, x: int, y: int) -> RecursiveMixture:
        """A copy of one pixel's background mixture, over the same axes. Unused components have weight 0."""
        model, (height, width) = self._started(), self._shape[:2]
        if not (0 <= x < width and 0 <= y < height):
            raise InputError(f"({x}, {y}) is outside the {width}x{height} frame")
        rows, columns = model.mask.shape
        return model.background.mixtures(int(y * rows // height), int(x * columns // width))

    def save(self, path: PathLike) -> None:
        """Write the settings and the model to an .npz file, from which `load` resumes exactly."""
        settings = {
            "numbers": [self.fps, self.absorb_after, self._max_pixels, self.frozen, self._time],
            "without": np.array(self._without, str),
        } | ({} if self._roi is None else {"roi": self._roi})
        arrays = saving.to_arrays(self._started())
        save_arrays(path, *_FORMAT, settings | arrays | {"frame_shape": self._shape})

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """The segmenter that `save` wrote."""
        arrays = load_arrays(path, *_FORMAT)
        try:
            fps, absorb_after, max_pixels, frozen, time = arrays["numbers"].tolist()
            roi, without = arrays.get("roi"), arrays["without"].tolist()
            self = cls(fps, absorb_after=absorb_after, roi=roi, max_pixels=max_pixels, without=without)
            shape = tuple(arrays["frame_shape"].tolist())
            self._model = saving.from_arrays(arrays, self._working_shape(shape), self._without)
            self._adopt(shape)
            self.frozen, self._time = bool(frozen), float(time)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(f"{path}: not a saved segmenter, or a damaged one") from error
        return self

    def _admit(self, frame: np.ndarray) -> np.ndarray:
        """Check a frame, and return it as contiguous RGB at the model's size."""
        if not isinstance(frame, np.ndarray):
            raise InputError(f"a frame must be a uint8 array, not {type(frame).__name__}")
        if frame.dtype != np.uint8 or (self._shape and frame.shape != self._shape):
            expected = _describe(self._shape, "uint8") if self._shape else "uint8"
            raise InputError(f"the frame is {_describe(frame.shape, frame.dtype)}, but must be {expected}")
        if not self._shape:
            self._adopt(frame.shape)
        height, width = self._working_shape(frame.shape)
        if (height, width) != frame.shape[:2]:
            frame = cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA)
        if frame.shape[2:] != (3,):
            return cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB)
        return np.require(frame, requirements="CWE")  # read-only arrays would be compiled for again

    def _adopt(self, shape: tuple[int, ...]) -> None:
        if len(shape) < 2 or shape[2:] not in ((), (1,), (3,)) or min(shape) < 1:
            raise InputError(f"a frame must be (height, width) grey or (height, width, 3) RGB, not {shape}")
        self._region = None if self._roi is None else _draw_roi(self._roi, shape[:2])
        self._shape = shape

    def _working_shape(self, shape: tuple[int, ...]) -> tuple[int, int]:
        factor = math.ceil(math.sqrt(shape[0] * shape[1] / self._max_pixels))
        return max(shape[0] // max(factor, 1), 1), max(shape[1] // max(factor, 1), 1)

    def _started(self) -> Model:
        if self._model is None:
            raise InputError("the segmenter has not seen a frame yet")
        return self._model

    def _to_frame(self, image: np.ndarray) -> np.ndarray:
        return cv2.resize(to_frame(image, self._started().steadier.pose), self._shape[1::-1])

    def _full_size_mask(self) -> np.ndarray:
        mask = cv2.threshold(self._to_frame(self._started().mask), 127, 255, cv2.THRESH_BINARY)[1]
        return mask if self._region is None else mask & self._region


def _describe(shape: tuple[int, ...], dtype: object) -> str:
    kind = {(): "grey", (1,): "grey", (3,): "RGB"}.get(shape[2:])
    return f"{shape[1]}x{shape[0]} {kind} {dtype} {shape}" if kind and len(shape) > 1 else f"{dtype} {shape}"


def _check_roi(roi: ArrayLike) -> np.ndarray:
    problem = "roi must be an (H, W) mask or the (N, 2) corners of a polygon, N at least 3"
    try:
        region = np.array(roi, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(problem) from error
    if region.ndim != 2 or len(region) < 3 or not (abs(region) < 1e6).all():
        raise InputError(problem)
    return region


def _draw_roi(roi: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    region = np.zeros(shape, np.uint8)
    if roi.shape == shape:
        region[roi != 0] = 255
    elif roi.shape[1] == 2:
        cv2.fillPoly(region, [np.rint(roi).astype(np.int32)], 255)
    else:
        raise InputError(f"the roi is {roi.shape[1]}x{roi.shape[0]}, but the frame is {shape[1]}x{shape[0]}")
    if not region.any():
        raise InputError(f"the roi covers none of the {shape[1]}x{shape[0]} frame")
    return region
