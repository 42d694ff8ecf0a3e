"""One quick pass over every stored code, which tells the few key frames that are worth a close look.

Only codes with the same word are compared (Jégou, Douze and Schmid, 2008). Each of the picture's corners is
listed under every word that it would have if its least sure bits were flipped (Lv et al., 2007). It is the
picture that is filed by word, and not the archive, which therefore needs no sorting and grows by appending.
A key frame's votes are those of the largest group of corners that agree, roughly, on a shift and a zoom.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.kernels import F, inline, kernel, lesser, span
from vidmixlib.search.features import LOG_STEP, PLACE_UNIT, WORD_BITS, differing_bits
from vidmixlib.search.index import CORNERS, Reel
from vidmixlib.search.query import Guise

_FLIPPED, _FLIPPED_IF_TURNED = 7, 3  # bits. Most pictures are upright, so most of the work goes there
_WORD = np.uint64((1 << WORD_BITS) - 1)
_ZERO, _ONE, _NONE = np.uint64(0), np.uint64(1), np.uint32(2**32 - 1)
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


def count_votes(ballot: Ballot, reel: Reel) -> tuple[np.ndarray, np.ndarray]:
    """For each key frame of a reel: its votes, and the guise that gave them."""
    codes, places, ends = stored = [reel[name].view() for name in ("codes", "places", "end")]
    for array in stored:
        array.flags.writeable = False  # as it is when mapped; or the loop would be compiled twice
    votes, guise = np.zeros(len(ends), np.float32), np.zeros(len(ends), np.int64)
    _count(ballot, codes, places, ends, votes, guise)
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
    nearest, voters = np.full(len(ballot.codes), _NONE, np.uint32), np.empty(len(ballot.codes) + 1, np.uint32)
    lists = np.empty((5, CORNERS + 1), np.uint32)
    bins, keys = np.zeros(1 << 16, np.float32), np.empty(8 * len(ballot.codes), np.uint16)
    for frame in range(len(ends)):
        first = ends[frame - 1] if frame else 0
        count = _find_nearest(ballot, codes[first : ends[frame]], lists, nearest, voters)
        _cast_votes(ballot, places[first : ends[frame]], voters[:count], nearest, bins, keys)
        for key in keys[: 8 * count]:
            if bins[key] > votes[frame]:
                votes[frame], guise[frame] = bins[key], key >> 12
            bins[key] = 0


@inline
def _find_nearest(
    ballot: Ballot, codes: np.ndarray, lists: np.ndarray, nearest: np.ndarray, voters: np.ndarray
) -> int:
    """List in `voters` the corners that have a near code, which `nearest` gets as distance << 16 | entry.

    Each loop writes an item and then counts it or not. With no branch to guess, the processor can wait for
    many scattered reads at once.
    """
    ours, filed, starts, listed = ballot.codes, ballot.filed, ballot.starts, ballot.listed
    entries, positions, stops, corners, found = lists[0], lists[1], lists[2], lists[3], lists[4]
    n_entries = n_voters = _ZERO
    for entry in span(0, len(codes)):
        word, entries[n_entries] = codes[entry, 0] & _WORD, entry
        n_entries += np.uint64(listed[word >> np.uint64(3)]) >> (word & np.uint64(7)) & _ONE
    for item in range(n_entries):
        word = codes[entries[item], 0] & _WORD
        positions[item], stops[item] = starts[word], starts[word + _ONE]
    while n_entries:  # each round compares every entry with one more of the corners filed under its word
        n_left = n_found = _ZERO
        for item in range(n_entries):
            entry, position, stop = entries[item], positions[item], stops[item]
            corner = filed[position]
            distance = differing_bits(codes[entry, 0], codes[entry, 1], ours[corner, 0], ours[corner, 1])
            corners[n_found], found[n_found] = corner, distance << 16 | entry
            entries[n_left], positions[n_left], stops[n_left] = entry, position + 1, stop
            n_found += np.uint64(distance < _FARTHEST)
            n_left += np.uint64(position + 1 < stop)
        for item in range(n_found):
            corner = voters[n_voters] = corners[item]
            n_voters += np.uint64(nearest[corner] == _NONE)
            nearest[corner] = lesser(nearest[corner], found[item])
        n_entries = n_left
    return int(np.int64(n_voters))


@inline
def _cast_votes(
    ballot: Ballot,
    places: np.ndarray,
    voters: np.ndarray,
    nearest: np.ndarray,
    bins: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Add each vote to the 8 `bins` round its shift and zoom, list those in `keys`, and clear `nearest`."""
    ours, weights, guise, unit = ballot.places, ballot.weights, ballot.guise, F(PLACE_UNIT)
    for number, corner in enumerate(voters):
        entry, vote = nearest[corner] & 0xFFFF, weights[corner] * F(_FARTHEST - (nearest[corner] >> 16))
        nearest[corner] = _NONE
        steps = int(np.rint((places[entry, 2] * unit - ours[corner, 2]) * F(1 / LOG_STEP)))
        for closer in range(2):
            step = (steps + closer) & 15
            column = int(np.rint((places[entry, 0] * unit - _ZOOMS[step] * ours[corner, 0]) * F(1 / _BIN)))
            row = int(np.rint((places[entry, 1] * unit - _ZOOMS[step] * ours[corner, 1]) * F(1 / _BIN)))
            for near in range(4):
                key = (
                    guise[corner] << 12 | step << 8 | ((column + near // 2) & 15) << 4 | (row + near % 2) & 15
                )
                keys[8 * number + 4 * closer + near] = key
                bins[np.uint64(key)] += vote
