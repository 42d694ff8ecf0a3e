"""One quick pass over every stored code, which tells the few key frames that are worth a close look.

Only codes with the same word are compared (Jégou, Douze and Schmid, 2008). Each of the picture's corners is
listed under every word that it would have if its least sure bits were flipped (Lv et al., 2007). It is the
picture that is filed by word, and not the archive, which therefore needs no sorting and grows by appending.
A key frame's votes are those of the largest group of corners that agree, roughly, on a shift and a zoom.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.kernels import F, kernel, span
from vidmixlib.search.features import LOG_STEP, PLACE_UNIT, WORD_BITS, differing_bits
from vidmixlib.search.query import Guise

_FLIPPED, _FLIPPED_IF_TURNED = 7, 3  # bits. Most pictures are upright, so most of the work goes there
_WORD = np.uint64((1 << WORD_BITS) - 1)
_FARTHEST = 48  # bits, at which a vote has fallen to nothing; unrelated codes differ in about 64
# A vote goes to the two nearest bins in each of x, y and zoom. Each has 16, which wrap round.
_BIN = 0.15  # frame sides
_ZOOMS = np.exp((np.fft.fftfreq(16, 1 / 16) - 0.5) * LOG_STEP).astype(np.float32)


class Ballot(NamedTuple):
    """The corners of all a picture's guises, filed by word."""

    places: np.ndarray  # (corners, 3)
    codes: np.ndarray  # (corners, 2)
    weights: np.ndarray  # (corners,)
    guise: np.ndarray  # (corners,)
    filed: np.ndarray  # corners in order of word, each many times
    starts: np.ndarray  # (words + 1,) where each word's corners start in `filed`
    listed: np.ndarray  # a bit for each word. It fits in the processor's cache, and dismisses most codes


def make_ballot(guises: Sequence[Guise]) -> Ballot:
    words = [probes(each, _FLIPPED_IF_TURNED if turn else _FLIPPED) for turn, each in enumerate(guises)]
    places, _, codes, weights = map(np.concatenate, zip(*guises, strict=True))
    guise = np.repeat(np.arange(len(guises)), [len(each.codes) for each in guises])
    corners = np.repeat(np.arange(len(codes)), np.array([each.shape[1] for each in words])[guise])
    filed = np.sort(np.concatenate([each.ravel() for each in words]) << 32 | corners)
    counts = np.bincount(filed >> 32, minlength=1 << WORD_BITS)
    starts, listed = np.append(0, counts.cumsum()), np.packbits(counts > 0, bitorder="little")
    return Ballot(places, codes, weights, guise, filed.astype(np.uint32), starts.astype(np.uint32), listed)


def probes(guise: Guise, flipped: int) -> np.ndarray:
    """(n, 2 ** flipped): the words under which each corner is listed."""
    words = (guise.codes[:, :1] & _WORD).astype(np.int64)
    for bit in np.argsort(np.abs(guise.terms[:, :WORD_BITS]), axis=1).T[:flipped]:
        words = np.hstack([words, words ^ 1 << bit[:, None]])
    return words


def count_votes(ballot: Ballot, reel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each key frame of a reel: its votes, and the guise that gave them."""
    stored = [reel[name].view() for name in ("codes", "places", "end")]
    for array in stored:
        array.flags.writeable = False  # as it is when mapped; or the loop would be compiled twice
    votes, guise = np.zeros(len(reel["end"]), np.float32), np.zeros(len(reel["end"]), np.int64)
    _count(ballot, stored[0], stored[1], stored[2], votes, guise)
    return votes, guise


@kernel
def _count(
    ballot: Ballot,
    codes: np.ndarray,
    places: np.ndarray,
    ends: np.ndarray,
    votes: np.ndarray,
    guise: np.ndarray,
) -> None:
    own_places, ours, weights, turn, filed, starts, listed = ballot
    nearest, partner = np.full(len(ours), _FARTHEST, np.int32), np.empty(len(ours), np.uint32)
    voters, passed = np.empty(len(ours), np.uint32), np.empty(len(codes) + 1, np.uint32)
    bins, keys = np.zeros(1 << 16, np.float32), np.empty(8 * len(ours), np.uint16)
    for frame in range(len(ends)):
        n_passed = n_voters = n_keys = 0
        for entry in span(ends[frame - 1] if frame else 0, ends[frame]):
            word = codes[entry, 0] & _WORD
            passed[n_passed] = entry  # with no branch, which the processor would often guess wrong
            n_passed += listed[word >> np.uint64(3)] >> np.int64(word & np.uint64(7)) & 1
        for entry in passed[:n_passed]:
            low, high = codes[entry, 0], codes[entry, 1]
            for position in span(starts[low & _WORD], starts[(low & _WORD) + np.uint64(1)]):
                corner = filed[position]
                distance = differing_bits(low, high, ours[corner, 0], ours[corner, 1])
                if distance < nearest[corner]:
                    if nearest[corner] == _FARTHEST:
                        voters[n_voters], n_voters = corner, n_voters + 1
                    nearest[corner], partner[corner] = distance, entry
        for corner in voters[:n_voters]:  # each votes once, for its nearest code
            vote, nearest[corner] = weights[corner] * F(_FARTHEST - nearest[corner]), _FARTHEST
            x, y, size = places[partner[corner], 0], places[partner[corner], 1], places[partner[corner], 2]
            steps = int(np.rint((size * F(PLACE_UNIT) - own_places[corner, 2]) * F(1 / LOG_STEP)))
            for step in (steps & 15, steps + 1 & 15):
                column = int(
                    np.rint((x * F(PLACE_UNIT) - _ZOOMS[step] * own_places[corner, 0]) * F(1 / _BIN))
                )
                row = int(np.rint((y * F(PLACE_UNIT) - _ZOOMS[step] * own_places[corner, 1]) * F(1 / _BIN)))
                for near in range(4):
                    key = (
                        turn[corner] << 12 | step << 8 | (column + near // 2 & 15) << 4 | row + near % 2 & 15
                    )
                    keys[n_keys], n_keys = key, n_keys + 1
                    bins[np.uint64(key)] += vote
        for key in keys[:n_keys]:
            if bins[key] > votes[frame]:
                votes[frame], guise[frame] = bins[key], key >> 12
            bins[key] = 0
