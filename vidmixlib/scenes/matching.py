"""The E-step between two clusters: the shift, zoom and roll at which one best explains the other (Eq. 8).

The search keeps the one term of Eq. 8 that rewards agreement, the product of the two means. The other terms
favour plain areas and small overlaps, and wait until the best few poses have been refined.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.alignment import fft
from vidmixlib.alignment.kernels import kernel
from vidmixlib.alignment.poses import Pose, centre
from vidmixlib.alignment.warps import add_warped
from vidmixlib.frames.features import blur
from vidmixlib.scenes.canvas import Canvas
from vidmixlib.scenes.evidence import same_place_nats
from vidmixlib.scenes.refinement import refine

# A picture is only ever shrunk onto the other, which then takes its turn. Enlarging would invent detail.
_TURNS = [Pose.of(zoom=zoom, angle=angle) for zoom in (1, 1.15, 1.32, 1.52, 1.75) for angle in (0, -7, 7)]
_HOPELESS = 22.0  # a search score below which no pose is worth refining
_TRIED = 3  # poses refined, at most
_PLENTY = 150.0  # nats; no other pose will do better
_PLAIN = 0.1  # a picture with less mean square than this is not brought up to full contrast
_BOX = np.full(5, 0.2, np.float32)


class Proposal(NamedTuple):
    """A peak of the search, good to a pixel or two."""

    score: float
    pose: Pose

    def inverse(self) -> "Proposal":
        return Proposal(self.score, self.pose.inverse())


class Match(NamedTuple):
    """Where the second cluster lies on the first, and the nats that saves."""

    pose: Pose
    nats: float


class Searchable:
    """A cluster's statistics with the half-size spectra that the search reads, made when first needed."""

    def __init__(self, canvas: Canvas, zoom_and_roll: bool = True, grid: tuple[int, int] = (48, 64)) -> None:
        """Two that are matched need the same `grid`: the rows and columns searched, in half-size pixels."""
        self.canvas, self.grid = canvas.as_one_frame(), grid
        self.turns = _TURNS if zoom_and_roll else _TURNS[:1]
        self._spectra: dict[int, np.ndarray] = {}

    def spectra(self, turns: int) -> np.ndarray:
        """(turns, channels, rows, columns // 2 + 1) of the mean, at a standard contrast and whitened.

        Its middle lies at the grid's. The first turn is upright.
        """
        if turns not in self._spectra:
            planes = np.array([cv2.blur(plane, (3, 3)) for plane in self.canvas.sums[1:-1]])
            gain = (float(np.vdot(planes, planes)) / (float(self.canvas.count.sum()) + 1) + _PLAIN) ** -0.5
            scales = np.array([2 / turn.scale for turn in self.turns[:turns]], complex)
            shifts = centre(planes.shape) - scales * centre(self.grid)
            images = _turned(planes, scales, shifts, gain, self.grid)
            self._spectra[turns] = _flatten(fft.forward(images, self.grid))
        return self._spectra[turns]


def match(first: Searchable, second: Searchable) -> Match:
    """Search every shift at each zoom and roll, refine the best few poses, and keep the most informative."""
    backwards = [proposal.inverse() for proposal in search(second, first)]
    return settle(first.canvas, second.canvas, search(first, second) + backwards)


def search(still: Searchable, moving: Searchable) -> list[Proposal]:
    """The promising poses of `moving` on `still`, if any: the best shift for each zoom and roll."""
    rows, columns = still.grid
    products = _products(still.spectra(1)[0], moving.spectra(len(moving.turns)))
    scores = fft.inverse(products, still.grid).reshape(-1, rows * columns)
    proposals = []
    for turn, peak, row_of_scores in zip(moving.turns, scores.argmax(1).tolist(), scores, strict=True):
        score = float(row_of_scores[peak]) * turn.zoom**0.5  # a shrunk picture has fewer pixels (footnote 1)
        if score > _HOPELESS:
            row, column = divmod(peak, columns)
            across, down = (
                (column + columns // 2) % columns - columns // 2,
                (row + rows // 2) % rows - rows // 2,
            )
            middle = still.canvas.middle + 2 * complex(across, down)
            proposals.append(Proposal(score, Pose(turn.scale, middle - turn.scale * moving.canvas.middle)))
    return proposals


def settle(first: Canvas, second: Canvas, proposals: list[Proposal]) -> Match:
    """Refine the best few distinct proposals of `second` on `first`, and keep the most informative."""
    proposals = sorted(proposals, key=lambda proposal: -proposal.score)
    best, tried = Match(Pose(), 0.0), list[Pose]()
    for score, pose in proposals:
        if score < 0.8 * proposals[0].score or len(tried) == _TRIED or best.nats > _PLENTY:
            break
        if all(abs(pose.shift - other.shift) + 20 * abs(pose.scale / other.scale - 1) > 4 for other in tried):
            tried.append(pose)
            refined = refine(first, second, pose).pose
            best = max(best, Match(refined, same_place_nats(first, second, refined)), key=lambda m: m.nats)
    return best


@kernel
def _products(still: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """For each turn, the spectrum of the correlation summed over channels."""
    turns, channels = moving.shape[:2]
    a, result = still.reshape(channels, -1), np.zeros((turns, *still.shape[1:]), np.complex64)
    for turn in range(turns):
        b, total = moving[turn].reshape(channels, -1), result[turn].reshape(-1)
        for channel in range(channels):
            for i in range(len(total)):
                total[i] += a[channel, i] * np.conj(b[channel, i])
    return result


@kernel
def _turned(
    planes: np.ndarray, scales: np.ndarray, shifts: np.ndarray, gain: float, grid: tuple[int, int]
) -> np.ndarray:
    images = np.zeros((len(scales), len(planes), *grid), np.float32)
    for turn in range(len(scales)):
        add_warped(images[turn], planes, scales[turn], shifts[turn], gain)
    return images


@kernel
def _flatten(spectra: np.ndarray) -> np.ndarray:
    """Whiten (turns, channels, rows, columns) in place, so that one long edge cannot win."""
    turns, channels, rows, columns = spectra.shape
    for turn in range(turns):
        power = np.zeros((rows + 4, columns + 4), np.float32)  # rows wrap round, and columns are mirrored
        for channel in range(channels):
            for y in range(rows + 4):
                line, total = spectra[turn, channel, (y - 2) % rows], power[y, 2:]
                for x in range(columns):
                    total[x] += line[x].real ** 2 + line[x].imag ** 2
        for y in range(rows + 4):
            for x in (1, 2):
                power[y, 2 - x], power[y, columns + 1 + x] = power[y, 2 + x], power[y, columns + 1 - x]
        smooth = blur(power, _BOX)[2:-2, 2:-2]
        gain = np.float32(1) / np.sqrt(smooth / np.float32(smooth.mean() + 1e-9) + np.float32(1))
        for channel in range(channels):
            for y in range(rows):
                for x in range(columns):
                    spectra[turn, channel, y, x] *= gain[y, x]
    return spectra
