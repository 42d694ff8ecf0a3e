"""Whole blobs that are no subjects: specks, and posts or trunks that a travelling camera passes.

What stands near such a camera outruns the ground behind it in the way that the near ground outruns the far.
A camera that only turns, or sways in the hand, shows no such steady parallax.
"""

import cv2
import numpy as np

from vidmixlib.foreground.moving.flow import Link
from vidmixlib.foreground.moving.moment import Moment

_SPECK = 25.0  # nats that a blob's cells must hold between them
_RIM = 8  # cells at the frame's edge, where the flow has little to go on
_ALONG = 0.7  # the cosine within which a motion agrees with the parallax
# Times the ground's parallax that a thing may show: if it stands in view, and if it may stand anywhere.
_NEAREST, _NEAREST_AT_EDGE = 2.0, 10.0


def without_scenery(log_odds: np.ndarray, moment: Moment, parallax: complex) -> np.ndarray:
    """(h, w) log odds, turned against the blobs that scenery explains. `parallax` is forward in time."""
    count, blobs = cv2.connectedComponents((log_odds > 0).view(np.uint8))
    inside = np.flatnonzero(log_odds > 0)
    labels = blobs.take(inside).astype(int)
    rim = blobs[:_RIM], blobs[-_RIM:], blobs[:, :_RIM], blobs[:, -_RIM:]
    at_edge = np.bincount(np.concatenate(rim, axis=None), minlength=count) > 0
    most = np.where(at_edge, _NEAREST_AT_EDGE, _NEAREST)[labels]
    near = np.any([_is_near(link, inside, sign * parallax, most) for sign, link in moment.links], 0)
    scenery = np.bincount(labels, near - 0.5, count) > 0
    scenery |= np.bincount(labels, log_odds.take(inside), count) < _SPECK
    result = log_odds.copy()
    result.flat[inside[scenery[labels]]] *= -1
    return result


def _is_near(link: Link, cells: np.ndarray, parallax: complex, most: np.ndarray) -> np.ndarray:
    residual = link.residual.take(cells)
    camera = link.flow.take(cells) - residual
    followed = ((residual * camera.conj()).real < 0) & (abs(camera) > abs(parallax))
    along = (residual * parallax.conjugate()).real > _ALONG * abs(residual * parallax)
    return along & ~followed & (abs(residual) < most * abs(parallax))
