"""Date stamps, logos and bars: edges that stay put whatever the view, and so belong to no place."""

import cv2
import numpy as np

from vidmixlib.search.features import PIXELS, REACH
from vidmixlib.search.key_frames import thumbnail

_NEW_VIEW = 0.6  # a thumbnail's correlation with every earlier view is below this
_FEWEST_VIEWS, _MOST_VIEWS = 5, 64  # fewer could share edges by chance; more add nothing
_CLEAR_EDGE = 1.0  # a slope, in `brightness`, that counts half
_SHARED = 0.5  # of the views have an overlay's edge
_LARGEST = 0.25  # of the picture. Any more is the scenery, before a fixed camera in changing light
_COVERED = 0.005  # of a corner's surroundings, above which its code is the overlay's


class Overlay:
    """Each view counts once, however long or often it is shown: so a fixed camera's scenery is no overlay."""

    def __init__(self) -> None:
        self._views: list[np.ndarray] = []
        self._edges = np.zeros((), np.complex64)  # (height, width): the sum of the views' directions of slope

    def add(self, image: np.ndarray) -> None:
        """Take note of a key frame's `brightness`."""
        view = thumbnail(image).ravel()
        view = (view - view.mean()) / (view.std() + 1e-6)
        if len(self._views) < _MOST_VIEWS and all(
            view @ seen / view.size < _NEW_VIEW for seen in self._views
        ):
            self._views.append(view)
            slope = cv2.Sobel(image, -1, 1, 0, ksize=1) + 1j * cv2.Sobel(image, -1, 0, 1, ksize=1)
            self._edges = self._edges + slope / (np.abs(slope) + _CLEAR_EDGE)

    def mask(self) -> np.ndarray | None:
        """(height, width) uint8, 1 on its edges; None if there is no overlay."""
        if len(self._views) < _FEWEST_VIEWS:
            return None
        shared = (np.abs(self._edges) > _SHARED * len(self._views)).astype(np.uint8)
        return shared if 0 < cv2.dilate(shared, np.ones((REACH, REACH), np.uint8)).mean() < _LARGEST else None


def touching(mask: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(n,) bool: which corners have the mask in their descriptions."""
    sums, size = cv2.integral(mask), np.array(mask.shape[::-1])
    centres, reach = places[:, :2] * PIXELS**0.5 + size / 2, REACH * np.exp(places[:, 2:]) * PIXELS**0.5
    (left, top), (right, bottom) = ((centres + way * reach).clip(0, size).astype(int).T for way in (-1, 1))
    inside = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return inside > _COVERED * (2 * reach[:, 0]) ** 2
