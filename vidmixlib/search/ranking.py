"""From a picture to the runs of key frames that show its place."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vidmixlib.search.index import Reel, corners_of
from vidmixlib.search.query import FULL_FRAME, guises
from vidmixlib.search.shortlist import count_votes, make_ballot
from vidmixlib.search.verification import evidence, match
from vidmixlib.threads import threaded_map

_ALWAYS_CHECKED = 30  # key frames with the most votes; and the search ends after as many refusals
# Nats that chance seldom reaches in one key frame, and how its best grows with the log of their number.
_CHANCE, _CHANCE_GROWTH = 31.0, 2.0
_CERTAIN = 2  # times the evidence needed. Neighbours with half the votes of such a frame are taken on trust


class Run(NamedTuple):
    """Key frames of one video, numbered through all the reels."""

    score: float  # of `best`: its nats of evidence, marked down if it shows only part of the picture
    best: int
    first: int
    last: int


def search(picture: np.ndarray, reels: Sequence[Callable[[], Reel]], videos: np.ndarray) -> list[Run]:
    """Best first. `videos` (key frames,) numbers the video of each. Reels are opened a few at a time."""
    looks = guises(picture)
    ballot = make_ballot(looks)
    tallies = threaded_map(lambda open_reel: count_votes(ballot, open_reel()), reels)
    votes, chosen = map(np.concatenate, zip(*tallies, strict=True))
    firsts = np.cumsum([0, *(len(tally) for tally, _ in tallies)]).tolist()
    needed = _CHANCE + _CHANCE_GROWTH * math.log(max(len(votes), 1))
    scores = np.zeros(len(votes))

    def weigh(key_frame: int) -> float:
        number, look = bisect_right(firsts, key_frame) - 1, looks[chosen[key_frame]]
        stored = corners_of(reels[number](), key_frame - firsts[number])
        nats, zoom = evidence(match(look.places, look.codes, *stored))
        scores[key_frame] = nats * min(FULL_FRAME / zoom, 1) if nats >= needed else 0
        return nats / needed

    found = np.flatnonzero(confirmed(votes, videos, weigh))
    stretches = np.split(found, np.flatnonzero((np.diff(found) > 1) | (np.diff(videos[found]) != 0)) + 1)
    runs = [Run(scores[s].max(), s[scores[s].argmax()], s[0], s[-1]) for s in stretches if scores[s].any()]
    return sorted(runs, key=lambda run: -run.score)


def confirmed(votes: np.ndarray, videos: np.ndarray, weigh: Callable[[int], float]) -> np.ndarray:
    """(key frames,) bool: which show the place. They are weighed in order of votes, while they keep passing.

    `weigh` gives a key frame's evidence as a multiple of what is needed.
    """
    shown, refused = np.zeros(len(votes), bool), np.zeros(len(votes), bool)
    for rank, key_frame in enumerate(np.argsort(-votes, kind="stable")[: np.count_nonzero(votes)]):
        if shown[key_frame] and rank >= _ALWAYS_CHECKED:
            continue
        weight = weigh(key_frame)
        shown[key_frame], refused[key_frame] = weight >= 1, weight < 1
        if weight >= _CERTAIN:
            alike = (votes >= votes[key_frame] / 2) & ~refused & (videos == videos[key_frame])
            gaps = np.flatnonzero(np.pad(~alike, 1, constant_values=True))
            after = np.searchsorted(gaps, key_frame + 1)
            shown[gaps[after - 1] : gaps[after] - 1] = True
        if np.count_nonzero(refused) == _ALWAYS_CHECKED:
            break
    return shown
