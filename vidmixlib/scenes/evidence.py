"""How much shorter one latent image is to describe given another: the evidence that they show one place.

Summing log ratios over pixels would be far too sure, for neighbouring pixels repeat each other: any two
horizons would match. So both images are whitened first, and what correlation is left is allowed for.
"""

import math

import cv2
import numpy as np

from vidmixlib.alignment import fft
from vidmixlib.alignment.poses import Pose
from vidmixlib.alignment.warps import add_warped
from vidmixlib.scenes.agreement import compare_tiles
from vidmixlib.scenes.canvas import Canvas

_COINCIDENCE = 11  # pixels; one patch of this size, such as a like object in both, is not believed
_FAINT = 0.43  # means that correlate less may only be alike, as two faces are, and count for less
_LEAST_OVERLAP = 200  # pixels
_POSES = 70_000  # shifts, zooms and rolls that a match could have taken
_LEAST_SHARE = 0.76  # of the correlation that images so steady have with another visit to their place
_SAME_SPOT = 2.5  # pixels, and per cent of zoom: a pose at which anything fixed to the screen matches too
_MORE_THAN_GRAPHIC = 0.4  # the share of the overlap that must then agree
_STILL, _FROZEN = 0.003, 0.75  # the variance of a pixel that never changes, and their share in a slide
_MARKED, _REWRITTEN = 0.4, 0.02  # a squared difference beyond any codec's, and their share in another slide
_MARGIN = 6.0  # nats; real places resemble each other more often than chance would have it


def naming_cost(n_views: int) -> float:
    """The nats it takes to say which view another repeats, and at what pose. A merge must save more."""
    return math.log(_POSES * max(n_views, 30)) + _MARGIN


def saved_nats(canvas: Canvas, patch: Canvas, pose: Pose) -> float:
    """The information that `canvas` and `patch`, lying on it at `pose`, share where they overlap."""
    if abs(pose.scale) < 1:  # compare on the coarser grid, whose detail both have
        return _shared_information(canvas, patch, pose)
    return _shared_information(patch, canvas, pose.inverse())


def same_place_nats(canvas: Canvas, patch: Canvas, pose: Pose) -> float:
    """`saved_nats`; or 0 if likeness or a shared graphic explains the match better than one place does."""
    nats = saved_nats(canvas, patch, pose)
    if nats < naming_cost(1) / 2:
        return nats
    tiles = compare_tiles(canvas, patch, pose)
    found, expected = np.average(
        [tiles.correlation, tiles.reliability], 1, tiles.weight * tiles.shared + 1e-6
    )
    on_screen = abs(pose.shift) < _SAME_SPOT and abs(pose.scale - 1) < _SAME_SPOT / 100
    only_graphic = on_screen and (tiles.agreeing() < _MORE_THAN_GRAPHIC or _other_slide(canvas, patch, pose))
    return 0.0 if found < _LEAST_SHARE * expected**2 or only_graphic else nats


def _other_slide(canvas: Canvas, patch: Canvas, pose: Pose) -> bool:
    """Where nothing moves in either, no subject explains a difference, however small."""
    first, second = (_with_variance(each) for each in (canvas, patch))  # warping squares would add to it
    placed = np.zeros_like(first)
    add_warped(placed, second, *canvas.pixel_map(patch, pose), 1.0)
    (a, b), _ = _shared_means(first, placed)
    energy = (a * a + b * b).mean(0)
    still = first[-1] + placed[-1] < _STILL * (1 + energy)
    differences = np.square(a - b).mean(0)
    frozen, rewritten = energy[still].sum(), differences[still & (differences > _MARKED)].sum()
    return bool(frozen > _FROZEN * energy.sum() and rewritten > _REWRITTEN * energy.sum())


def _with_variance(canvas: Canvas) -> np.ndarray:
    planes = canvas.as_one_frame().sums
    planes[-1] -= np.square(planes[1:-1]).mean(0) / np.maximum(planes[0], 1e-3)
    return planes


def _shared_information(canvas: Canvas, patch: Canvas, pose: Pose) -> float:
    first = canvas.cropped(pose(patch.corners()))
    second = np.zeros_like(first.sums)
    add_warped(second, patch.sums, *first.pixel_map(patch, pose), 1.0)
    means, overlap = _shared_means(first.sums, second)
    strength = _cosine(*means) / _FAINT
    if overlap.sum() < _LEAST_OVERLAP or strength < 1 / 3:
        return 0.0
    (a, b), redundancy = _whiten(means)
    a, b = a * overlap, b * overlap

    products = np.einsum("chw,chw->hw", a, b)
    local = cv2.blur(products, (_COINCIDENCE, _COINCIDENCE), borderType=cv2.BORDER_CONSTANT)
    row, column = divmod(int(local.argmax()), local.shape[1])
    reach = _COINCIDENCE // 2
    patch_of_luck = np.s_[
        ..., max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1
    ]
    a[patch_of_luck] = b[patch_of_luck] = 0

    cross, energies = float(np.vdot(a, b)), float(np.vdot(a, a)) * float(np.vdot(b, b))
    if cross <= 0 or energies < 1:
        return 0.0
    # Bartlett's formula for the variance of `cross` between unrelated images with this much local energy.
    local_a, local_b = (cv2.blur(np.square(image).reshape(-1, image.shape[2]), (3, 3)) for image in (a, b))
    samples = energies / (redundancy * float(np.vdot(local_a, local_b)))
    return -samples / 2 * math.log(1 - min(cross**2 / energies, 0.98)) * min(strength, 1) ** 1.5


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Of the means of two `Canvas.sums` on one grid, over the pixels that both have seen."""
    return _cosine(*_shared_means(first, second)[0])


def _shared_means(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both means (2, channels, h, w), 0 outside their overlap, and that overlap (h, w)."""
    overlap = (np.minimum(first[0], second[0]) > 0.5).astype(np.float32)
    return np.array([sums[1:-1] * (overlap / np.maximum(sums[0], 0.5)) for sums in (first, second)]), overlap


def _cosine(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.vdot(first, second)) / math.sqrt(np.vdot(first, first) * np.vdot(second, second) + 1e-6)


def _whiten(images: np.ndarray) -> tuple[np.ndarray, float]:
    """Flatten the joint spectrum of (2, channels, h, w). Also: how many pixels then make one sample."""
    height, width = images.shape[-2:]
    shape = fft.fast_length(height), fft.fast_length(width)
    spectra = fft.forward(images, shape)
    power = spectra.real**2 + spectra.imag**2
    wrapped = np.concatenate([power[..., -2:, :], power, power[..., :2, :]], axis=-2)
    smooth = cv2.blur(wrapped.reshape(-1, power.shape[-1]), (3, 3)).reshape(wrapped.shape)[..., 2:-2, :]
    smooth = smooth / (smooth.mean(axis=(1, 2, 3), keepdims=True) + 1e-9)
    gain = 1 / (smooth.mean(0) + np.float32(0.2))
    left_a, left_b = smooth * gain
    redundancy = np.vdot(left_a, left_b) / (np.vdot(left_a.mean(axis=(1, 2)), left_b.sum(axis=(1, 2))) + 1e-9)
    return fft.inverse(spectra * np.sqrt(gain), shape)[..., :height, :width], max(float(redundancy), 1.0)
