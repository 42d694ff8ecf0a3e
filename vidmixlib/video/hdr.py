"""Tone mapping: PQ (HDR10) and HLG pictures made to look right on an ordinary screen."""

from functools import cache

import cv2
import numpy as np
from av.video.reformatter import ColorTrc

HDR_TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)

_WHITE_NITS = 203.0  # diffuse white, by ITU-R BT.2408
_BRIGHTEST = 8.0  # times diffuse white; anything brighter is plain white
_KNEE = 0.5  # light below this is kept as it is, and the rest is squeezed into what remains
_LEVELS = 2**16
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def tone_map(signal: np.ndarray, transfer: int) -> np.ndarray:
    """(h, w, 3) uint16 BT.2020 RGB under one of `HDR_TRANSFERS`, as uint8 RGB for display."""
    light: np.ndarray = cv2.transform(_light_table(transfer).take(signal), _BT2020_TO_BT709)
    return _display_table().take(light)


def linear_light(signal: np.ndarray, transfer: int) -> np.ndarray:
    """Undo the transfer curve of PQ, of HLG, or else of BT.709. Both signal and light span 0 to 1."""
    if transfer == ColorTrc.SMPTE2084:
        root = signal ** (1 / 78.84375)
        return (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)
    if transfer == ColorTrc.ARIB_STD_B67:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright)
    return np.where(signal < 0.081, signal / 4.5, ((signal + 0.099) / 1.099) ** (1 / 0.45))


@cache
def _light_table(transfer: int) -> np.ndarray:
    """Displayed light for each signal level, by ITU-R BT.2100, as uint16 up to `_BRIGHTEST`."""
    light = linear_light(np.linspace(0, 1, _LEVELS), transfer)
    nits = (
        10_000 * light if transfer == ColorTrc.SMPTE2084 else 1000 * light**1.2
    )  # HLG on a 1,000-nit display
    return np.rint(np.minimum(nits / _WHITE_NITS / _BRIGHTEST, 1) * (_LEVELS - 1)).astype(np.uint16)


@cache
def _display_table() -> np.ndarray:
    light = np.linspace(0, _BRIGHTEST, _LEVELS)
    excess, most = np.maximum(light - _KNEE, 0) / (1 - _KNEE), (_BRIGHTEST - _KNEE) / (1 - _KNEE)
    squeezed = excess * (1 + excess / most**2) / (1 + excess)  # Reinhard's curve, which reaches 1 at `most`
    return np.rint(255 * (np.minimum(light, _KNEE) + (1 - _KNEE) * squeezed) ** (1 / 2.2)).astype(np.uint8)
