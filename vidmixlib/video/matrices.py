"""The ways of coding colour that FFmpeg's scaler refuses: YCgCo, BT.2020 constant luminance and ICtCp."""

import numpy as np
from av.video.reformatter import ColorTrc

from vidmixlib.video.hdr import linear_light

_YCGCO, _CONSTANT_LUMINANCE, _ICTCP = 8, 10, 14  # codes in H.273
OWN_MATRICES = (_YCGCO, _CONSTANT_LUMINANCE, _ICTCP)
SCALER_MATRICES = (0, 1, 2, 4, 5, 6, 7, 9)
RESERVED_MATRIX = 3  # careless encoders write it where they mean "unspecified"

# From ITU-R BT.2020 and BT.2100.
_RGB_TO_RYB = np.array([[1, 0, 0], [0.2627, 0.6780, 0.0593], [0, 0, 1]])
_RGB_TO_LMS = np.array([[1688, 2146, 262], [683, 2951, 462], [99, 309, 3688]]) / 4096
_PQ_TO_ICTCP = np.array([[2048, 2048, 0], [6610, -13613, 7003], [17933, -17390, -543]]) / 4096
_HLG_TO_ICTCP = np.array([[2048, 2048, 0], [3625, -7465, 3840], [9500, -9212, -288]]) / 4096


def rgb_signal(planes: np.ndarray, matrix: int, transfer: int) -> np.ndarray:
    """Full-range uint16 planes (3, h, w), under one of `OWN_MATRICES`, as (h, w, 3) R'G'B' from 0 to 1."""
    luma, first, second = (planes - np.array([0, 32768, 32768], np.float32)[:, None, None]) / 65535
    if matrix == _YCGCO:
        return np.dstack([luma - first + second, luma + first, luma - first - second]).clip(0, 1)
    if matrix == _CONSTANT_LUMINANCE:
        red = luma + second * np.where(second > 0, 0.9936, 1.7184)
        blue = luma + first * np.where(first > 0, 1.5816, 1.9404)
        signal, mixing = np.dstack([red, luma, blue]), _RGB_TO_RYB
    else:
        coding = _HLG_TO_ICTCP if transfer == ColorTrc.ARIB_STD_B67 else _PQ_TO_ICTCP
        signal, mixing = np.dstack([luma, first, second]) @ np.linalg.inv(coding).T, _RGB_TO_LMS
    # These two mix the primaries as light, before the transfer curve.
    light = linear_light(signal.clip(0, 1), transfer) @ np.linalg.inv(mixing).T
    levels = np.linspace(0, 1, 256)
    return np.interp(light, linear_light(levels, transfer), levels)
