"""Foreground masks, one frame at a time."""

import copy
import math
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from numbers import Real
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from vidmixlib.errors import InputError
from vidmixlib.foreground import saving, scaling
from vidmixlib.foreground.additions.look_ahead import sample
from vidmixlib.foreground.additions.spatial import likely
from vidmixlib.foreground.additions.steadying import to_frame
from vidmixlib.foreground.evidence import EVEN, NAT
from vidmixlib.foreground.model import ADDITIONS, Model
from vidmixlib.foreground.moving import saving as rig_saving
from vidmixlib.foreground.moving.rig import FIXED, Camera, Foresight, Rig
from vidmixlib.foreground.moving.watcher import in_place_of, thumbnail
from vidmixlib.mixtures.recursive import RecursiveMixture
from vidmixlib.storage import PathLike, load_arrays, save_arrays
from vidmixlib.video import Video, prefetch
from vidmixlib.video.colour import to_planes

ABSORB_AFTER = 120.0
_LARGEST = 1e12
_FORMAT = ("segmenter", saving.VERSION)


class Segmenter:
    """Separates what moves, or has lately stopped, from the scenery. It notices a moving camera, and cuts.

    fps: the frame rate, for frames that come without a time.
    absorb_after: seconds until something that has stopped becomes background; `math.inf` for never.
    roi: where foreground may be reported: an (H, W) mask, or a polygon's (N, 2) corners as x, y.
    max_pixels: frames are halved until they are no larger. By default the limit is 250,000 pixels, and any
        frame above 40,000 is halved at least once. Masks are always full size.
    without: additions to leave out, to study them: smoothing, shadows, ghosts, lighting, steadying, clutter.

    Set `frozen` to stop all learning. The camera's shake and the light are still followed.
    """

    def __init__(
        self,
        fps: float = 25.0,
        *,
        absorb_after: float = ABSORB_AFTER,
        roi: ArrayLike | None = None,
        max_pixels: int | None = None,
        without: Collection[str] = (),
    ) -> None:
        self._without = (without,) if isinstance(without, str) else tuple(without)
        if unknown := set(self._without) - set(ADDITIONS):
            raise InputError(f"cannot leave out {unknown.pop()!r}; choose from {', '.join(ADDITIONS)}")
        self._model: Model | None = None
        self._rig = Rig()
        self._mask: np.ndarray = np.empty((0, 0), np.uint8)
        self._shape: tuple[int, ...] = ()  # of the frames, once one has been seen
        self._time = math.inf  # of the last frame, if it came with one
        self._max_pixels = None if max_pixels is None else math.ceil(_positive("max_pixels", max_pixels))
        self.fps, self.absorb_after, self.roi, self.frozen = fps, absorb_after, roi, False

    def __setattr__(self, name: str, value: Any) -> None:
        """Settings may change between frames, and are checked whenever they do."""
        if name in ("fps", "absorb_after"):
            value = _positive(name, value, math.inf if name == "absorb_after" else _LARGEST)
        elif name == "roi":
            value = None if value is None else _check_roi(value)
            self._region = _draw_roi(value, self._shape[:2]) if self._shape else None
        super().__setattr__(name, value)

    def apply(self, frame: np.ndarray, time: float | None = None) -> np.ndarray:
        """The (H, W) uint8 mask of an RGB or grey uint8 frame: 255 for foreground and 0 for the rest.

        `time` is in seconds. Without it, or when it runs backwards, the frame comes 1 / `fps` after the last.
        """
        return self._apply(frame, time, None)

    def _apply(self, frame: np.ndarray, time: float | None, foresight: Foresight | None) -> np.ndarray:
        if time is not None and not (isinstance(time, Real) and math.isfinite(time)):
            raise InputError(f"time must be a number of seconds, not {time!r}")
        rgb, finer = self._admit(frame)
        elapsed = float(time) - self._time if time is not None and time > self._time else 1 / self.fps
        self._follow_camera(frame, rgb, elapsed, time, foresight)
        self._time = math.inf if time is None else float(time)
        if self.camera.moving:
            self._mask, self._passing = self._within_region(likely(self._log_odds())), rgb.copy()
            return self._mask.copy()
        if self._model is None:
            self._model = Model(to_planes(rgb), self._without)
        planes, evidence = self._model.classify(rgb)
        if not self.frozen:
            self._model.learn(planes, evidence, elapsed, self.absorb_after)
        self._mask = self._rig.vetted(self._full_size_mask(planes, rgb, finer), self._mask)
        if not self.frozen:
            self._model.restart_if_lost(rgb, elapsed)
        return self._mask.copy()

    def prime(self, frames: Iterable[np.ndarray], interval: float, later: Iterable[np.ndarray] = ()) -> None:
        """Start afresh from a sample of the frames about to be applied, taken `interval` seconds apart.

        Any `later` frames serve to show that something which stands through the sample is not scenery.
        """
        if not 0 < interval < math.inf:
            raise InputError(f"interval must be a positive number of seconds, not {interval!r}")
        trial = copy.copy(self)  # a bad frame must leave this one as it was
        samples, further = ([trial._admit(frame)[0].copy() for frame in part] for part in (frames, later))
        if not samples:
            raise InputError("there are no frames to start from")
        first = samples[0]
        samples, further = in_place_of(first, samples), in_place_of(first, further)
        model = Model.primed(samples, interval, further, self._without)
        self._mask = np.zeros(trial._shape[:2], np.uint8)
        self._adopt(trial._shape)
        self._model, self._time = model, math.inf
        self._rig = Rig()

    def look_ahead(self, video: Video) -> None:
        """Start afresh from a look at the video whose frames are about to be applied."""
        frames, interval, later = sample(video)
        with closing(prefetch(frames, 1)) as decoded:
            self.prime(decoded, interval, later)

    @contextmanager
    def reading(self, video: Video) -> Iterator[Callable[[np.ndarray, float], np.ndarray]]:
        """Gives an `apply` that uses the video's future. It takes each frame in order, with its time."""
        with closing(Foresight(video)) as foresight:
            yield partial(self._apply, foresight=foresight)

    @property
    def started(self) -> bool:
        """Whether there is a model yet."""
        return self._model is not None or self.camera.moving

    @property
    def camera(self) -> Camera:
        """The last frame's shot, whether the camera was moving, and its pose on the ground."""
        return self._rig.camera

    @property
    def probability(self) -> np.ndarray:
        """(H, W) float32 probability of foreground in the last frame; above one half exactly on its mask."""
        log_odds = (self._log_odds().astype(np.float32) - EVEN) / NAT
        # Filling holes, dropping specks and the ROI overrule the odds.
        log_odds = np.where(self._mask, log_odds.clip(min=1 / NAT), log_odds.clip(max=-1 / NAT))
        probability = 1 / (1 + np.exp(-log_odds))
        return probability * (self._within_region(np.full_like(self._mask, 255)) > 0)

    @property
    def background(self) -> np.ndarray:
        """The empty scene, shaped like the frames, in the light of the last frame that was learned from."""
        model = self._started()
        rgb = scaling.enlarge(model.lighting.relight(model.background.picture), self._shape)
        return rgb if self._shape[2:] == (3,) else rgb[..., 1].reshape(self._shape).copy()

    @property
    def foreground_mixture(self) -> RecursiveMixture:
        """A copy of the mixture that all foreground shares, over (luma, Cb, Cr) with grey at zero chroma."""
        return copy.deepcopy(self._started().object_colours.mixture)

    def pixel_mixture(self, x: int, y: int) -> RecursiveMixture:
        """A copy of one pixel's background mixture, over the same axes. Unused components have weight 0."""
        model, (height, width) = self._started(), self._shape[:2]
        if not (0 <= x < width and 0 <= y < height):
            raise InputError(f"({x}, {y}) is outside the {width}x{height} frame")
        rows, columns = model.mask.shape
        row, column = int(y) >> self._halvings, int(x) >> self._halvings
        return model.background.mixtures(min(row, rows - 1), min(column, columns - 1))

    def save(self, path: PathLike) -> None:
        """Write the settings and the model to an .npz file, from which `load` resumes exactly."""
        settings = {
            "numbers": [self.fps, self.absorb_after, self._max_pixels or 0, self.frozen, self._time],
            "without": np.array(self._without, str),
        } | ({} if self.roi is None else {"roi": self.roi})
        arrays = saving.to_arrays(self._started()) | rig_saving.to_arrays(self._rig)
        save_arrays(path, *_FORMAT, settings | arrays | {"frame_shape": self._shape, "mask": self._mask})

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """The segmenter that `save` wrote."""
        arrays = load_arrays(path, *_FORMAT)
        try:
            fps, absorb_after, max_pixels, frozen, time = arrays["numbers"].tolist()
            roi, without = arrays.get("roi"), arrays["without"].tolist()
            self = cls(
                fps, absorb_after=absorb_after, roi=roi, max_pixels=max_pixels or None, without=without
            )
            shape = tuple(arrays["frame_shape"].tolist())
            self._mask = arrays["mask"]
            if self._mask.shape != shape[:2] or self._mask.dtype != np.uint8:
                raise ValueError("the mask is not of the frames' size")
            self._adopt(shape)
            reduced = shape[0] >> self._halvings, shape[1] >> self._halvings
            self._model = saving.from_arrays(arrays, reduced, self._without)
            watched = thumbnail(np.zeros((*reduced, 3), np.uint8)).shape
            self._rig = rig_saving.from_arrays(arrays, (shape[1], shape[0]), watched)
            self.frozen, self._time = bool(frozen), float(time)
        except (KeyError, IndexError, ArithmeticError, TypeError, ValueError) as error:
            raise InputError(f"{path}: not a saved segmenter, or a damaged one") from error
        return self

    def _admit(self, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Check a frame, and return it as RGB at the model's size and, if it is larger, at twice that."""
        if not isinstance(frame, np.ndarray):
            raise InputError(f"a frame must be a uint8 array, not {type(frame).__name__}")
        if frame.dtype != np.uint8 or (self._shape and frame.shape != self._shape):
            expected = _describe(self._shape, "uint8") if self._shape else "uint8"
            raise InputError(f"the frame is {_describe(frame.shape, frame.dtype)}, but must be {expected}")
        if not self._shape:
            self._adopt(frame.shape)
        for _ in range(self._halvings - 1):
            frame = scaling.halve(frame)
        if frame.ndim == 2 or frame.shape[2] == 1:
            frame = cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB)
        elif not frame.flags.carray:  # read-only or strided arrays would be compiled for again
            frame = frame.copy()
        return (scaling.halve(frame), frame) if self._halvings else (frame, None)

    def _adopt(self, shape: tuple[int, ...]) -> None:
        if len(shape) < 2 or shape[2:] not in ((), (1,), (3,)) or min(shape) < 1:
            raise InputError(f"a frame must be (height, width) grey or (height, width, 3) RGB, not {shape}")
        self._region = _draw_roi(self.roi, shape[:2])
        self._shape, self._halvings = shape, scaling.halvings(shape, self._max_pixels)

    def _follow_camera(
        self,
        frame: np.ndarray,
        rgb: np.ndarray,
        elapsed: float,
        time: float | None,
        foresight: Foresight | None,
    ) -> None:
        """The model of each pixel lasts only while the camera keeps its place."""
        before, rig = self.camera, self._rig
        if "steadying" not in self._without:
            if foresight:
                foresight.see(rig, frame, rgb, elapsed, time or 0.0)
            else:
                rig.see(frame, rgb, elapsed)
        if (before.moving or self.camera != before) and not self.frozen:
            self._model = None
        if foresight and not self.started:
            self.look_ahead(foresight.stay)
            self._rig = rig

    def _log_odds(self) -> np.ndarray:
        """(H, W) uint8, as EVEN + NAT * log odds."""
        if self._rig.log_odds is not None:
            odds = (EVEN + 1 + NAT * self._rig.log_odds).clip(0, 255).astype(np.uint8)
            return cv2.resize(odds, self._shape[1::-1])
        model = self._started()
        return scaling.enlarge(to_frame(model.log_odds, model.steadier.pose), self._shape)

    def _within_region(self, mask: np.ndarray) -> np.ndarray:
        """The region is drawn on the ground."""
        region, pose = self._region, self.camera.pose
        if region is not None and pose != FIXED.pose:
            region = cv2.warpAffine(
                region, pose.inverse().matrix(), mask.shape[::-1], flags=cv2.INTER_NEAREST
            )
        return mask if region is None else mask & region

    def _started(self) -> Model:
        if self._model is None and self.camera.moving:  # a stand-in: the last frame, its subjects painted out
            holes = cv2.resize(self._mask, self._passing.shape[1::-1], interpolation=cv2.INTER_AREA)
            rgb = cv2.inpaint(self._passing, holes, 2, cv2.INPAINT_TELEA)
            self._model = Model(to_planes(rgb), self._without)
        if self._model is None:
            raise InputError("the segmenter has not seen a frame yet")
        return self._model

    def _full_size_mask(self, planes: np.ndarray, rgb: np.ndarray, finer: np.ndarray | None) -> np.ndarray:
        model = self._started()
        mask = to_frame(model.coverage(planes), model.steadier.pose)
        mask = likely(mask) if finer is None else scaling.sharpen(mask, rgb, finer)
        if mask.shape != self._shape[:2]:
            mask = likely(scaling.enlarge(mask, self._shape))
        return self._within_region(mask)


def _positive(name: str, value: Any, largest: float = _LARGEST) -> float:
    if not isinstance(value, Real) or not 1 / _LARGEST <= float(value) <= largest:
        raise InputError(f"{name} must be a positive number, not {value!r}")
    return float(value)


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


def _draw_roi(roi: Any, shape: tuple[int, ...]) -> np.ndarray | None:
    """The region as an (H, W) mask of 0 and 255."""
    if roi is None:
        return None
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
