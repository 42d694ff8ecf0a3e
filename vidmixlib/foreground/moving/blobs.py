"""Whole blobs that are no subjects: specks, and posts or trunks that a travelling camera passes.

What stands near such a camera reaches the frame's edge, and outruns the ground behind it in the way that the
near ground outruns the far. A camera that only turns, or sways in the hand, shows no such steady parallax.
"""

import cv2
import numpy as np

from vidmixlib.foreground.moving.flow import Link
from vidmixlib.foreground.moving.moment import Moment

_SPECK = 25.0  # nats that a blob's cells must hold between them
_RIM = 8  # cells at the frame's edge, where the flow has little to go on
_ALONG = 0.7  # the cosine within which a motion agrees with the parallax
_NEAREST = 10.0  # times the ground's parallax that a near thing may show


def without_scenery(log_odds: np.ndarray, moment: Moment, parallax: complex) -> np.ndarray:
    """(h, w) log odds, turned against the blobs that scenery explains. `parallax` is forward in time."""
    count, blobs = cv2.connectedComponents((log_odds > 0).view(np.uint8))
    inside = np.flatnonzero(log_odds > 0)
    labels = blobs.take(inside).astype(int)
    near = np.any([_is_near(link, inside, sign * parallax) for sign, link in moment.links], 0)
    rim = blobs[:_RIM], blobs[-_RIM:], blobs[:, :_RIM], blobs[:, -_RIM:]
    at_edge = np.bincount(np.concatenate(rim, axis=None), minlength=count) > 0
    scenery = at_edge & (np.bincount(labels, near - 0.5, count) > 0)
    scenery |= np.bincount(labels, log_odds.take(inside), count) < _SPECK
    result = log_odds.copy()
    result.flat[inside[scenery[labels]]] *= -1
    return result


def _is_near(link: Link, cells: np.ndarray, parallax: complex) -> np.ndarray:
    residual = link.residual.take(cells)
    camera = link.flow.take(cells) - residual
    followed = ((residual * camera.conj()).real < 0) & (abs(camera) > abs(parallax))
    along = (residual * parallax.conjugate()).real > _ALONG * abs(residual * parallax)
    return along & ~followed & (abs(residual) < _NEAREST * abs(parallax))
