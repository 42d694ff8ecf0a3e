"""Choosing the sharp moment of some footage, for key frames and the skim. film.js has its twin."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from vidmixlib.summary.sources import span

if TYPE_CHECKING:
    from vidmixlib.summary.result import Summary

_AS_SHARP = 2  # steps of `Summary.sharpness`, or a fifth of the fine detail: hard to see


def sharp_moment(summary: "Summary", stretches: Sequence[range], seconds: float = 0.0) -> range:
    """The rows of an excerpt from one of some stretches: one frame, or else `seconds` long if any stretch is.

    Of those about as sharp as the sharpest, it is the nearest to the middle of the longest stretch.
    """
    stretches = sorted(stretches, key=len, reverse=True)
    # For each stretch, from its middle outwards: the first row, stop and mean sharpness of each window.
    windows: list[list[np.ndarray]] = []
    for rows in stretches:
        start, end = span(summary, rows)
        count = max(int(seconds * len(rows) / max(end - start, 1e-6) + 0.501), 1)
        if count > len(rows) and windows:
            continue
        count = min(count, len(rows))
        own = np.zeros(len(rows)) if summary.sharpness is None else summary.sharpness[rows.start : rows.stop]
        totals = np.pad(np.cumsum([own, own > 0], axis=1, dtype=float), ((0, 0), (1, 0)))
        total, measured = totals[:, count:] - totals[:, :-count]
        firsts = np.argsort(np.abs(np.arange(len(total)) - len(total) // 2), kind="stable")
        windows.append([rows.start + firsts, rows.start + firsts + count, (total / measured.clip(1))[firsts]])
    firsts, stops, sharpness = np.hstack(windows)
    best = np.argmax(sharpness >= sharpness.max() - _AS_SHARP)
    return range(int(firsts[best]), int(stops[best]))
