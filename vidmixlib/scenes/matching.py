"""The E-step between two clusters: the shift, zoom and roll at which one best explains the other (Eq. 8)."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from vidmixlib.alignment import fft
from vidmixlib.alignment.poses import Pose, centre
from vidmixlib.scenes.canvas import Canvas
from vidmixlib.scenes.evidence import saved_nats
from vidmixlib.scenes.refinement import refine

# A picture is only ever shrunk onto the other, which then takes its turn. Enlarging would invent detail.
_TURNS = [Pose.of(zoom=zoom, angle=angle) for zoom in (1, 1.15, 1.32, 1.52, 1.75) for angle in (0, -7, 7)]
_GRID = (48, 64)  # half-size pixels; a portrait picture is searched on its side
_MISMATCH = 0.06  # the price of energy that the other picture does not explain
_HOPELESS = 30.0  # a search score below which no pose is worth refining
_TRIED = 3  # poses refined, at most


class Match(NamedTuple):
    """Where the second cluster lies on the first, and the nats that saves."""

    pose: Pose
    nats: float


class Searchable:
    """A cluster's statistics with the half-size spectra that the search reads, made when first needed."""

    def __init__(self, canvas: Canvas, zoom_and_roll: bool = True) -> None:
        self.canvas = canvas.as_one_frame()
        self.turns = _TURNS if zoom_and_roll else _TURNS[:1]

    @cached_property
    def upright(self) -> np.ndarray:
        """(1, channels + 2, rows, columns // 2 + 1)."""
        return self._spectra(self.turns[:1])

    @cached_property
    def turned(self) -> np.ndarray:
        """(turns, channels + 2, rows, columns // 2 + 1)."""
        return self._spectra(self.turns)

    def _spectra(self, turns: list[Pose]) -> np.ndarray:
        """Of the mask, the whitened channels and their energy, with the canvas's middle at the grid's."""
        planes = cv2.blur(np.ascontiguousarray(self.canvas.sums[:-1].transpose(1, 2, 0)), (3, 3))
        images = np.empty((len(turns), planes.shape[2] + 1, *_GRID), np.float32)
        for image, turn in zip(images, turns, strict=True):
            to_canvas = Pose(1, centre(self.canvas.shape)) @ turn.inverse() @ Pose(2, -2 * centre(_GRID))
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            image[:-1] = cv2.warpAffine(planes, to_canvas.matrix(), _GRID[::-1], flags=flags).transpose(
                2, 0, 1
            )
        images[:, -1] = np.einsum("tchw,tchw->thw", images[:, 1:-1], images[:, 1:-1])
        spectra = fft.forward(images, _GRID)
        _flatten(spectra)
        return spectra


def match(first: Searchable, second: Searchable) -> Match:
    """Search every shift at each zoom and roll, refine the best few poses, and keep the most informative."""
    forwards = _peaks(first, second)
    backwards = [(score, pose.inverse()) for score, pose in _peaks(second, first)[3:]]  # zoom 1 is done
    proposals = sorted(forwards + backwards, key=lambda proposal: -proposal[0])
    best, tried = Match(proposals[0][1], 0.0), list[Pose]()
    for score, pose in proposals:
        if score < max(_HOPELESS, 0.8 * proposals[0][0]) or len(tried) == _TRIED:
            break
        if any(abs(pose.shift - other.shift) + 20 * abs(pose.scale / other.scale - 1) < 4 for other in tried):
            continue
        tried.append(pose)
        refined = refine(first.canvas, second.canvas, pose).pose
        nats = saved_nats(first.canvas, second.canvas, refined)
        if nats > best.nats:
            best = Match(refined, nats)
    return best


def _peaks(still: Searchable, moving: Searchable) -> list[tuple[float, Pose]]:
    """The best score and pose of `moving` on `still`, for each turn."""
    scores = fft.inverse(_expected_log_ratio(still.upright[0], moving.turned), _GRID).reshape(
        len(moving.turns), -1
    )
    rows, columns = _GRID
    peaks = []
    for turn, peak, score in zip(
        moving.turns, scores.argmax(1).tolist(), scores.max(1).tolist(), strict=True
    ):
        row, column = divmod(peak, columns)
        shift = 2 * complex(
            (column + columns // 2) % columns - columns // 2, (row + rows // 2) % rows - rows // 2
        )
        pose = Pose(turn.scale, still.canvas.middle + shift - turn.scale * moving.canvas.middle)
        peaks.append((score * turn.zoom, pose))  # a shrunk picture covers fewer pixels (footnote 1)
    return peaks


@njit(cache=True, nogil=True, fastmath=True)
def _expected_log_ratio(still: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """The spectra of Eq. 8 with one variance for all pixels. Their own variances favour plain areas."""
    turns, planes = moving.shape[:2]
    a, result = still.reshape(planes, -1), np.empty((turns, *still.shape[1:]), np.complex64)
    for turn in range(turns):
        b, total = moving[turn].reshape(planes, -1), result[turn].reshape(-1)
        for i in range(len(total)):
            total[i] = np.float32(-_MISMATCH) * (a[0, i] * np.conj(b[-1, i]) + a[-1, i] * np.conj(b[0, i]))
        for plane in range(1, planes - 1):
            for i in range(len(total)):
                total[i] += a[plane, i] * np.conj(b[plane, i])
    return result


def _flatten(spectra: np.ndarray) -> None:
    """Whiten the channels of (turns, planes, rows, columns) in place, so that one long edge cannot win."""
    channels = spectra[:, 1:-1]
    power = (channels.real**2 + channels.imag**2).sum(1)
    wrapped = np.concatenate([power[:, -2:], power, power[:, :2]], axis=1)
    smooth = cv2.blur(wrapped.reshape(-1, power.shape[-1]), (5, 5)).reshape(wrapped.shape)[:, 2:-2]
    channels *= ((smooth / (smooth.mean(axis=(1, 2), keepdims=True) + 1e-9) + 0.3) ** -0.5)[:, None]
