"""Gradual transitions. Half of one picture plus half of another has half their detail, however they move."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vidmixlib.frames.features import local_contrast
from vidmixlib.frames.observations import WHIP_SPEED, Observation, Role, compare, relative_steps

_REACHES = (2, 3, 4, 6, 9, 13, 19, 28, 40, 58)  # frames either side of the middle
_LONGEST_REACH_SECONDS = 1.7
_SAME_PLACE = 0.94  # likeness of histograms; the camera only jolted or turned
_ELSEWHERE, _BRIEF_SECONDS = 0.84, 1.2  # with less of both, the curve of detail is evidence enough
_MISFIT = 0.13  # root mean square of log detail about that curve


class Dissolve(NamedTuple):
    """Frame numbers within the window that was searched."""

    first: int
    middle: int
    last: int


Verdict = tuple[float, Dissolve]  # how far from a perfect transition, and where


def find_dissolves(window: list[Observation], cuts: np.ndarray, fps: float) -> list[Dissolve]:
    """The dissolves, and the fades through black or white that never go blank, between `cuts` (frames,)."""
    verdicts = (_examine(window[start : stop + 1], start, fps) for start, stop in _dips(window, cuts, fps))
    found: list[Dissolve] = []
    for _, dissolve in sorted(verdict for verdict in verdicts if verdict):
        if all(not (other.first <= dissolve.middle <= other.last) for other in found) and all(
            not (dissolve.first <= other.middle <= dissolve.last) for other in found
        ):
            found.append(dissolve)
    return found


def _dips(window: list[Observation], cuts: np.ndarray, fps: float) -> Iterator[tuple[int, int]]:
    """(first, last) frames of the spans whose middle has markedly less detail than their ends."""
    detail = np.array([frame.detail for frame in window]) + 4
    shot = np.cumsum(cuts)
    for reach in _REACHES:
        span = 2 * reach
        if span >= len(window) or reach > _LONGEST_REACH_SECONDS * fps:
            break
        dip = 1 - 2 * detail[reach:-reach] / (detail[:-span] + detail[span:])
        dip[shot[:-span] != shot[span:]] = 0
        deepest = sliding_window_view(np.pad(dip, reach), span + 1).max(axis=1)
        for start in np.flatnonzero((dip > 0.25) & (dip == deepest)).tolist():
            yield start, start + span


def _moves_fast(span: list[Observation], fps: float) -> bool:
    """A fast camera also replaces the picture, and its blur also costs detail."""
    changes = np.array([frame.change for frame in span[1:]])
    moves = relative_steps(span[1:]) * (changes < 0.5)
    travel = moves.sum()
    far = max(abs(travel.real), abs(travel.imag)) > min(0.05 * len(span), 0.6)
    blurs_at_once = np.abs(np.diff(np.log([frame.detail + 4 for frame in span]))).max() > 0.5
    whips = blurs_at_once and abs(moves[np.abs(moves) * fps > WHIP_SPEED].sum()) > 0.1
    return bool(far or whips or np.median(changes) > 0.6)


def _examine(span: list[Observation], offset: int, fps: float) -> Verdict | None:
    """Whether the span, which begins at frame `offset`, is a transition."""
    before, after = span[0], span[-1]
    if Role.BLANK in (before.role, after.role):
        return None
    centre = len(span) // 2
    if (
        span[centre].detail < 0.04 * min(before.detail, after.detail)
        and abs(span[centre].brightness - 128) > 100
    ):
        dim = np.flatnonzero([frame.detail < 0.25 * min(before.detail, after.detail) for frame in span])
        return 0.0, Dissolve(offset + int(dim[0]), offset + centre, offset + int(dim[-1]))
    if _moves_fast(span, fps) or compare(before, after)[0] < 0.62:
        return None
    likeness = before.descriptor() @ after.descriptor() / 3
    verdict = _by_pixels(span) if likeness < _SAME_PLACE else None
    if not verdict and likeness < _ELSEWHERE and len(span) < _BRIEF_SECONDS * fps:
        verdict = _by_detail(span)
    return verdict and (verdict[0], Dissolve(*(offset + frame for frame in verdict[1])))


def _by_pixels(span: list[Observation]) -> Verdict | None:
    """Place every frame along the straight line from the first picture (0) to the last (1)."""
    before, after = span[0], span[-1]
    if np.median([frame.change for frame in span[1:]]) > 0.4:
        return None
    shared = before.visible * after.visible
    moves = np.array([((frame.pixels - before.pixels) * shared).ravel() for frame in span])
    length = np.einsum("p,p->", moves[-1], moves[-1]) + 1
    mix = np.einsum("fp,p->f", moves, moves[-1]) / length
    middle = int(np.argmax(mix > 0.5))
    share = mix[middle]
    stray = float(np.sqrt(np.sum((moves[middle] - share * moves[-1]) ** 2) / length))
    blended_detail = (1 - share) ** 2 * before.detail + share**2 * after.detail
    if not (0.5 < share < 0.8 and stray < 0.5 and span[middle].detail < 1.45 * blended_detail):
        return None
    first = int(np.flatnonzero(mix[:middle] < 0.15)[-1]) + 1
    last = middle + max(int(np.argmax(mix[middle:] > 0.85)) - 1, 0)
    return stray + 1 / len(span), Dissolve(first, middle, last)


def _by_detail(span: list[Observation]) -> Verdict | None:
    """Moving subjects leave that line, but detail still follows (1 - mix)² before + mix² after."""
    detail = np.array([frame.detail for frame in span]) + 4
    starts, stops = np.triu_indices(len(span), 4)  # the last pure frame, and the first after
    mix = np.clip((np.arange(len(span)) - starts[:, None]) / (stops - starts)[:, None], 0, 1)
    expected = (1 - mix) ** 2 * detail[starts, None] + mix**2 * detail[stops, None]
    blended, floor = (mix > 0) & (mix < 1), 0.05 * detail.max()
    misfits = np.sqrt(np.mean(np.log((expected + floor) / (detail + floor)) ** 2, axis=1, where=blended))
    misfits[stops - starts < len(span) // 2] = np.inf
    best = int(misfits.argmin())
    start, stop = int(starts[best]), int(stops[best])
    if misfits[best] > _MISFIT or compare(span[start], span[stop])[0] < 0.7:
        return None
    # A lorry that drives out of the picture can draw the same curve, but not in every part of the frame.
    middle = (start + stop + 1) // 2
    before, halfway, after = (_detail_by_tile(span[index]) for index in (start, middle, stop))
    seen = (before > 0) & (halfway > 0) & (after > 0)
    if not seen.any() or np.median(np.abs(np.log((4 * halfway + 8) / (before + after + 4)))[seen]) > 0.7:
        return None
    return 1 + float(misfits[best]), Dissolve(start + 1, middle, stop - 1)


def _detail_by_tile(frame: Observation) -> np.ndarray:
    power = local_contrast(frame.pixels, frame.visible)[1] * frame.visible
    return cv2.resize(power, (4, 4), interpolation=cv2.INTER_AREA)
