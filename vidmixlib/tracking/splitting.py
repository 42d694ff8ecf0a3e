"""Telling an object whose mask is in pieces from several objects that share one box.

Pieces of one object move alike and stay close. Several objects sooner or later do not.
"""

import math
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.tracking.boxes import Box, area, gaps, union
from vidmixlib.tracking.locating import View, find_look, look_at

HEADWAY = 0.25  # seconds: nothing follows this closely but a piece of the same object
_FAR = 4  # pixels: a gap may be this wide at any speed
_MATCHED = 0.35  # the largest mismatch that shows a piece's motion
_SLIP = 0.12  # of the distance travelled
_MOST, _LEAST = 6, 0.05  # pieces; and the smallest, as a share of the largest
_NECK = 0.4  # of the thickest part
_IN_LINE = 0.5  # of the narrower piece
_SEPARABLE, _LARGE = 100, 0.25  # pixels in a new blob's box, and a share of its largest piece
_SEARCH = 0.4  # of its size: how far a piece is sought from where the whole went
_LEADING = 0.4  # a piece with this share of the largest may keep the identity


class Piece(NamedTuple):
    """One blob."""

    box: Box
    pixels: int
    look: np.ndarray


def find_pieces(box: Box, velocity: tuple[float, float], view: View) -> list[Piece]:
    """The blobs in a box if there are several, led by the foremost large one, which came first."""
    left, top, right, bottom = (max(round(edge), 0) for edge in box)
    inside = np.s_[top:bottom, left:right]
    own = view.mask[inside] * (view.cover[inside] < 2)
    if not own.size:
        return []
    depth = cv2.distanceTransform(own, cv2.DIST_C, 3)
    neck = int(_NECK * min(depth.max(), min(own.shape) / 2))  # objects that only touch part here
    stats = cv2.connectedComponentsWithStats((depth > neck).view(np.uint8))[2][1:].tolist()
    stats = sorted(stats, key=lambda blob: -blob[4])[:_MOST]
    blobs = [
        (
            tuple(map(float, (left + x - neck, top + y - neck, left + x + w + neck, top + y + h + neck))),
            pixels,
        )
        for x, y, w, h, pixels in stats
        if pixels >= max(8, _LEAST * stats[0][4])
    ]
    if len(blobs) < 2:
        return []
    blobs.sort(key=lambda blob: (blob[1] < _LEADING * stats[0][4], -np.dot(blob[0], velocity * 2)))
    return [Piece(box, pixels, look_at(box, view)) for box, pixels in blobs]


def separate(box: Box, view: View) -> list[Box]:
    """A new blob's box, or those of its large pieces if it has several, as a queue has in the first frame."""
    pieces = find_pieces(box, (0, 0), view) if area(box) > _SEPARABLE else []
    large = [piece.box for piece in pieces if piece.pixels > _LARGE * max(other.pixels for other in pieces)]
    return large if len(large) > 1 else [box]


def leading_group(pieces: list[Piece], shift: tuple[float, float], view: View) -> Box | None:
    """Where the first piece and those that moved as it did are now, unless all did.

    `shift` is about how far they have come since they were found.
    """
    x, y = (round(distance * view.step) for distance in shift)
    stride = max(1, round(_SEARCH * view.step * math.sqrt(area(pieces[0].box)) / 8))
    fits = [find_look(piece.look, view.frame, x, y, stride, 8) for piece in pieces]
    mismatch, x, y = fits[0]
    tolerance = max(view.step, _SLIP * math.hypot(x, y))
    alike = [max(mismatch, fit[0]) > _MATCHED or math.dist(fit[1:], (x, y)) < tolerance for fit in fits]
    if all(alike):
        return None
    box = reduce(union, (piece.box for piece, kept in zip(pieces, alike, strict=True) if kept))
    return tuple(edge + distance / view.step for edge, distance in zip(box, (x, y, x, y), strict=True))


def near_group(pieces: list[Piece], velocity: tuple[float, float], at_rest: bool) -> Box | None:
    """The box of the first piece and those chained to it in line and by short gaps, unless all are."""
    slack = max(_FAR, math.sqrt(pieces[0].pixels)) if at_rest else _FAR
    group, others = [pieces[0].box], [piece.box for piece in pieces[1:]]
    for box in group:
        close = [
            other for other in others if _in_line(other, box) and follows_closely(other, box, velocity, slack)
        ]
        group += close
        others = [other for other in others if other not in close]
    return reduce(union, group) if others else None


def _in_line(a: Box, b: Box) -> bool:
    return any(-gap > _IN_LINE * min(a[k + 2] - a[k], b[k + 2] - b[k]) for k, gap in enumerate(gaps(a, b)))


def follows_closely(a: Box, b: Box, velocity: tuple[float, float], slack: float) -> bool:
    """Whether the gap between two boxes is within the headway at this velocity, or within `slack` pixels."""
    return all(gap <= max(slack, HEADWAY * abs(v)) for gap, v in zip(gaps(a, b), velocity, strict=True))
