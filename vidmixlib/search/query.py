"""A picture to look for, described at every angle at which it may have been photographed or scanned."""

from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.alignment.kernels import kernel
from vidmixlib.search.features import (
    PIXELS,
    brightness,
    codes,
    describe,
    differing_bits,
    scaled_size,
    spectra,
)
from vidmixlib.video.base import resized

_PIXELS = 2 * PIXELS  # one scale finer than a frame, as the picture may take in more, or a table top
FULL_FRAME = (PIXELS / _PIXELS) ** 0.5  # the zoom from a picture to a frame that takes in just as much
_TILTS = (0, -30, 30)  # degrees. A code still matches when it is wrong by half of the step
_CORNERS, _TILTED_CORNERS = 2500, 1200
_LOOKALIKE = 30  # bits within which two codes are much the same
_SHARING = (
    0.7  # n lookalikes each weigh n to minus this. A print's border or a railing would outvote the rest
)


class Guise(NamedTuple):
    """The picture's corners, were it turned by one angle."""

    places: np.ndarray  # (n, 3) x, y and log size
    terms: np.ndarray  # (n, 128); the nearer one is to zero, the less sure its bit
    codes: np.ndarray  # (n, 2)
    weights: np.ndarray  # (n,) of their votes


def guises(picture: np.ndarray) -> list[Guise]:
    """Twelve, all the way round, from RGB. The first is the picture as it is."""
    image, found = brightness(picture, _PIXELS), []
    for tilt in _TILTS:
        places, cells = describe(_tilted(image, tilt), _TILTED_CORNERS if tilt else _CORNERS)
        weights = _lookalikes(*codes(spectra(cells)).T.copy()) ** np.float32(-_SHARING)
        for _ in range(4):  # a quarter turn only moves the numbers about
            found.append(Guise(places, terms := spectra(cells), codes(terms), weights))
            places = places[:, [1, 0, 2]] * np.array([1, -1, 1], np.float32)
            cells = np.roll(np.rot90(cells, axes=(1, 2)), -2, axis=3)
    return found


@kernel
def _lookalikes(lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """(n,): how many of the codes, itself included, are much the same as each."""
    counts = np.empty(len(lows), np.float32)
    for one in range(len(lows)):
        count = 0
        for other in range(len(lows)):
            count += differing_bits(lows[one], highs[one], lows[other], highs[other]) < _LOOKALIKE
        counts[one] = count
    return counts


def _tilted(image: np.ndarray, degrees: float) -> np.ndarray:
    """Turned about its centre, and at a frame's scale. What leaves the rectangle is lost."""
    if not degrees:
        return image
    height, width = image.shape
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    turned = cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return resized(turned, scaled_size((width, height)))
