"""The spatial prior: neighbouring pixels tend to share a label, and objects are solid."""

import cv2
import numpy as np

from vidmixlib.foreground.evidence import EVEN, NAT

_WINDOW = 3
_WIDE = 9
_BRIDGE = 5
_GLUE = 3
_WINDOW2 = 3
_SHARP = 1.0
_PERSISTENCE = 0.5  # nats in favour of a pixel's last label
_COUPLING = 4.0  # nats from a neighbourhood that is all of one mind
_OWN = 0.4  # the weight of a pixel's own log odds beside that
MIN_AREA = 4  # pixels


def smooth(log_odds: np.ndarray, last_mask: np.ndarray, stirring: np.ndarray) -> np.ndarray:
    """One mean-field step of an Ising prior, started from the local mean. All maps are (H, W) uint8."""
    if cv2.hasNonZero(stirring):
        log_odds = cv2.copyTo(
            cv2.min(log_odds, cv2.blur(log_odds, (_WIDE, _WIDE))), stirring, log_odds.copy()
        )
    gain = EVEN / NAT * _SHARP
    # The byte saturates at one nat either way, which stands in for tanh.
    offset = EVEN * (1 - gain - _PERSISTENCE)
    labels = cv2.addWeighted(
        cv2.GaussianBlur(log_odds, (_WINDOW, _WINDOW), 0), gain, last_mask, _PERSISTENCE, offset
    )
    pull = _COUPLING * NAT / EVEN
    return cv2.addWeighted(
        log_odds, _OWN, cv2.GaussianBlur(labels, (_WINDOW2, _WINDOW2), 0), pull, EVEN * (1 - _OWN - pull)
    )


def likely(log_odds: np.ndarray) -> np.ndarray:
    """255 where the odds are better than even."""
    return cv2.threshold(log_odds, EVEN, 255, cv2.THRESH_BINARY)[1]


def solidify(mask: np.ndarray, unexplained: np.ndarray) -> np.ndarray:
    """The mask without specks, and with the holes filled that are small beside the object round them."""
    support = cv2.dilate(unexplained, np.ones((_GLUE, _GLUE), np.uint8))
    mask = mask | (cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((_BRIDGE, _BRIDGE), np.uint8)) & support)
    outlines, family = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    areas = [cv2.contourArea(outline) for outline in outlines]
    kept = []
    for index, outline in enumerate(outlines):
        parent = family[0, index, 3]
        if areas[index] >= (MIN_AREA if parent < 0 else max(MIN_AREA, areas[parent] / 3)):
            kept.append(outline)
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), kept, -1, 255, cv2.FILLED)
