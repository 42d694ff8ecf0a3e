"""Pictures are held as JPEG bytes: a twentieth of the memory, and ready for a file or a page."""

import cv2
import numpy as np

from vidmixlib.errors import InputError


def encode(rgb: np.ndarray, quality: int = 88) -> bytes:
    """Compress a (height, width, 3) uint8 picture."""
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


def decode(jpeg: bytes, shrink: int = 1) -> np.ndarray:
    """The (height, width, 3) uint8 RGB picture. Shrunk by a factor of 8, it is much quicker to read."""
    flags = cv2.IMREAD_COLOR_RGB | {1: 0, 8: cv2.IMREAD_REDUCED_GRAYSCALE_8}[shrink]
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), flags)
    if picture is None:
        raise InputError("a stored picture is damaged")
    return picture
