"""The spatial prior: neighbouring pixels tend to share a label, and objects are solid.

All maps are (H, W) uint8: log odds as in `evidence`, and masks of 0 and 255.
"""

import cv2
import numpy as np

from vidmixlib.alignment.kernels import square
from vidmixlib.foreground.evidence import EVEN, NAT, Evidence

_PERSISTENCE = 0.5  # nats in favour of a pixel's last label
_COUPLING = 4.0  # nats from a neighbourhood that is all of one mind
_OWN = 0.6  # the weight of a pixel's own log odds beside that
_IN_SHADOW = -2  # the highest log odds in a cast shadow
_WIDE = 9  # pixels that must agree where the scenery stirs
_BRIDGE = 11  # pixels: narrower gaps in an object are closed, where something has changed
_MIN_AREA = 4  # pixels


def above(values: np.ndarray, threshold: float) -> np.ndarray:
    """255 where a map exceeds a threshold."""
    return np.negative((values > int(threshold)).view(np.uint8))  # OpenCV would wake its threads for this


def widened(mask: np.ndarray, side: int) -> np.ndarray:
    """A mask dilated by a square."""
    return cv2.dilate(mask, square(side))


def likely(log_odds: np.ndarray) -> np.ndarray:
    """255 where the odds are better than even."""
    return above(log_odds, EVEN)


def discount_shadows(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """The log odds once cast shadows are allowed for, and the mask of those: cores with their outer rims."""
    if not cv2.hasNonZero(evidence.core):
        return evidence.log_odds, evidence.core
    core = evidence.core & above(cv2.blur(evidence.core, (3, 3)), 255 * 2.5 / 9)
    shaded = widened(core, 3) & evidence.rim
    # A rim with changed pixels all round it may as well be part of an object, so its neighbours decide.
    cast = shaded & (core | widened(~evidence.unexplained, 3))
    ceiling = ~shaded | EVEN
    ceiling -= cast & -_IN_SHADOW * NAT
    return cv2.min(evidence.log_odds, ceiling), cast


def smooth(log_odds: np.ndarray, last_mask: np.ndarray, stirring: np.ndarray) -> np.ndarray:
    """One mean-field step of an Ising prior, started from the local mean."""
    x, y, width, height = cv2.boundingRect(stirring)
    if width:
        near = np.s_[max(y - _WIDE, 0) : y + height + _WIDE, max(x - _WIDE, 0) : x + width + _WIDE]
        log_odds = log_odds.copy()
        log_odds[near] = cv2.min(log_odds[near], cv2.blur(log_odds[near], (_WIDE, _WIDE)) | ~stirring[near])
    gain, pull = EVEN / NAT, _COUPLING * NAT / EVEN
    # The byte saturates at one nat either way, which stands in for tanh.
    local = cv2.GaussianBlur(log_odds, (3, 3), 0)
    labels = cv2.addWeighted(local, gain, last_mask, _PERSISTENCE, EVEN * (1 - gain - _PERSISTENCE))
    return cv2.addWeighted(
        log_odds, _OWN, cv2.GaussianBlur(labels, (3, 3), 0), pull, EVEN * (1 - _OWN - pull)
    )


def solidify(mask: np.ndarray, unexplained: np.ndarray, cast: np.ndarray, sunny: bool) -> np.ndarray:
    """The mask with gaps bridged, specks dropped, and the holes filled that are small beside their object."""
    support: np.ndarray = cv2.morphologyEx(unexplained | mask, cv2.MORPH_CLOSE, square(3))
    unshaded = ~(cast | (widened(cast, 3) & ~unexplained))  # nor the strip of ground between it and the next
    if sunny:  # shadows are all of the known depth, so whatever else a change encloses is an object
        cv2.drawContours(
            support,
            cv2.findContours(support, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0],
            -1,
            255,
            cv2.FILLED,
        )
        mask = mask | cv2.morphologyEx(support & unshaded, cv2.MORPH_OPEN, square(5))
    mask = mask | (cv2.morphologyEx(mask, cv2.MORPH_CLOSE, square(_BRIDGE)) & support & unshaded)
    outlines, family = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    areas = [cv2.contourArea(outline) for outline in outlines]
    kept = []
    for index, outline in enumerate(outlines):
        parent = family[0, index, 3]
        if areas[index] >= (_MIN_AREA if parent < 0 else max(_MIN_AREA, areas[parent] / 3)):
            kept.append(outline)
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), kept, -1, 255, cv2.FILLED)


def occupied(mask: np.ndarray, unexplained: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where there are objects or their shadows, and the wider region where the background must not learn."""
    changed = mask | cv2.medianBlur(unexplained, 3)
    return changed, widened(changed, 5)
