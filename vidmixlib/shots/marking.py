"""What every sample is to the model. That takes a few seconds round it, so a window slides along."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np

from vidmixlib.frames.blocks import Block
from vidmixlib.shots.cuts import SHORTEST_SECONDS, find_cuts
from vidmixlib.shots.gradual import find_transitions
from vidmixlib.shots.spans import LONGEST_SECONDS
from vidmixlib.shots.swipes import find_swipes

CONTEXT_SECONDS = 1.5 * LONGEST_SECONDS
NOTHING, CUT = -2, -1  # beside the kinds of gradual transition, from 0 up
MARK = np.dtype(
    [
        ("begins", "i1"),  # how a shot begins here
        ("breaks", "?"),  # a new run of the camera: a new shot, or the middle of a swipe
        ("mixed", "?"),  # within a gradual transition
        ("steady", "?"),  # fit to learn from: not blank, and not in a transition, a flash or a swipe
        ("blank", "?"),
    ]
)
_CONTEXT_SAMPLES = 8  # at least, where frames are seconds apart
_BLOCKS_AT_ONCE = 3  # fewer would spend most of their time on the context
_BLANK = 2.0  # grey levels of spread, and of detail
_BLANK_SECONDS = 0.45  # a shorter blank, such as a glance at the sky, is no shot of its own
_FAINT = 0.25  # of a transition's length either side, where it hardly shows yet would match the other place


def mark_shots(blocks: Iterable[Block], fps: float) -> Iterator[tuple[Block, np.ndarray]]:
    """The same samples, with a MARK for each."""
    held, done, fresh = list[Block](), 0, 0
    for block in chain(blocks, [None]):
        if block:
            held, fresh = [*held, block], fresh + 1
        if not held or (block and fresh < _BLOCKS_AT_ONCE):
            continue
        window = Block.join(held)
        ready = _context_before(window, len(window) - 1) if block else len(window)
        if ready > done:
            yield window[done:ready], _marks(window, min(max(fps, 10.0), 60.0))[done:ready]
            kept = _context_before(window, min(ready, len(window) - 1))
            held, done, fresh = [window[kept:]], ready - kept, 0


def _context_before(window: Block, sample: int) -> int:
    by_time = int(np.searchsorted(window.times, window.times[sample] - CONTEXT_SECONDS))
    return max(min(by_time, sample - _CONTEXT_SAMPLES), 0)


def _marks(window: Block, fps: float) -> np.ndarray:
    marks = np.zeros(len(window), MARK)
    cuts, passing = find_cuts(window)
    blank = _is_blank(window)
    times = np.append(window.times, window.times[-1] + 1 / fps)
    for start, stop in np.flatnonzero(np.diff(blank, prepend=False, append=False)).reshape(-1, 2).tolist():
        if times[stop] - times[start] >= _BLANK_SECONDS:
            # A picture that fades in or out may count as blank a moment before the cut is seen.
            blank[start:stop] = False
            start, stop = (_nearest(cuts, times, edge) for edge in (start, stop))
            blank[start:stop], cuts[start:stop] = True, False
            cuts[[edge for edge in (start, stop) if 0 < edge < len(window)]] = True
    marks["begins"] = np.where(cuts, CUT, NOTHING)
    for first, middle, stop, kind in find_transitions(window):
        if window.rows[stop] - window.rows[first] < 2 and cuts[first : stop + 1].any():
            continue  # a cut with one blended frame
        faint = 1 + round(_FAINT * (stop - first))
        near = slice(max(first - faint, 0), stop + faint)
        edges = np.flatnonzero(cuts[near] & (blank != np.roll(blank, 1))[near]) + near.start
        marks["begins"][[*range(first, stop + 1), *edges]] = NOTHING
        if len(edges) == 1:  # into or out of a blank shot, which keeps its own ends
            first, middle, stop = min(first, edges[0]), edges[0], max(stop, edges[0])
        marks["begins"][middle], marks["mixed"][first:stop], passing[near] = kind, True, True
    marks["breaks"] = marks["begins"] != NOTHING
    for start, end in pairwise([0, *np.flatnonzero(marks["breaks"][1:]) + 1, len(window)]):
        for first, middle, stop in find_swipes(window[start:end], fps):
            passing[start + first : start + stop] = True
            marks["breaks"][start + middle] |= first > 0 and start + stop < end  # else one place is not shown
    marks["steady"], marks["blank"] = ~(passing | blank), blank
    return marks


def _nearest(cuts: np.ndarray, times: np.ndarray, edge: int) -> int:
    """The cut at or just beside a sample, or else the sample."""
    near = np.flatnonzero(cuts & (np.abs(times[:-1] - times[edge]) <= SHORTEST_SECONDS))
    return int(near[0]) if len(near) else edge


def _is_blank(block: Block) -> np.ndarray:
    share, luma = block.cells[:, 0].reshape(len(block), -1), block.colours[:, 0]
    mean = luma.mean(1) / block.seen
    variance = (np.square(luma - mean[:, None] * share) / (share + 1e-6)).mean(1) / block.seen
    return np.maximum(variance, block.detail.mean(1) / block.seen) < _BLANK**2
