"""Luma and chroma, as both models see colour."""

import numpy as np

from vidmixlib.alignment.kernels import F, inline


def to_planes(rgb: np.ndarray) -> np.ndarray:
    """RGB pictures (..., 3) as (3, ...) float32 luma and chroma."""
    return np.stack(to_ycc.py_func(*np.moveaxis(rgb, -1, 0).astype(F, order="C")))


@inline
def to_ycc(red: float, green: float, blue: float) -> tuple[float, float, float]:
    """JPEG's luma and chroma, with grey at zero chroma so that a gain scales all three."""
    luma = F(0.299) * red + F(0.587) * green + F(0.114) * blue
    return luma, F(0.564) * (blue - luma), F(0.713) * (red - luma)


@inline
def to_rgb(luma: float, cb: float, cr: float) -> tuple[float, float, float]:
    """The inverse of `to_ycc`."""
    return luma + F(1.4025) * cr, luma - F(0.3443) * cb - F(0.7144) * cr, luma + F(1.773) * cb
