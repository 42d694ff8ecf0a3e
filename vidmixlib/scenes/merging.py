"""Recursive re-estimation (Eq. 6 to 9): clusters explain clusters, round after round, with no frame read.

The E-step finds the shift, zoom and roll at which one cluster's statistics best explain another's. The
M-step adds them. Latent images have thousands of pixels, so each posterior is all or nothing.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.poses import Pose
from vidmixlib.frames.descriptors import standardise
from vidmixlib.labels import groups
from vidmixlib.scenes.clusters import SCENE_EXTENT, Clustering, Extent
from vidmixlib.scenes.evidence import correlation
from vidmixlib.scenes.matching import Proposal, Searchable, search, settle
from vidmixlib.scenes.shortlist import Pair, most_alike, most_alike_between
from vidmixlib.scenes.views import Link, Packed
from vidmixlib.threads import threaded_map

_NEIGHBOURHOOD = Extent(2.0, 1.4, 1.7)
_SPECTRA_HELD = 160  # at 0.6 MB each
_NEAR_MISS = 8.0  # nats
_CERTAIN = 3.0  # naming costs; a match that saves less must also hold on the clusters round it
_UNRELATED = 0.2  # clusters whose means correlate less contradict such a match
_FAR_WEAKER, _ONLY_ALIKE = 0.1, 0.55  # the same pair, against how well both clusters have matched before


class Effort(NamedTuple):
    """How many pairs of probes a cluster tries in a round."""

    each: int
    per_view: int
    per_miss: int  # with a cluster that it nearly matched


_GLANCE, _THOROUGH = Effort(2, 0, 0), Effort(5, 1, 8)


class Probe(NamedTuple):
    """Statistics that stand for one part of a cluster in the search: a view's, or one kept frame's."""

    view: int
    pose: Pose  # on the view
    statistics: Packed
    descriptor: np.ndarray


def merge_by_continuity(clustering: Clustering, links: list[Link]) -> None:
    """Join views that the camera ran through: near neighbours first, then whole pans."""
    for most in (_NEIGHBOURHOOD, SCENE_EXTENT):
        for link in links:
            clustering.merge(link, most)
        clustering.note_level("continuity")


def merge_by_matching(clustering: Clustering, zoom_and_roll: bool = True) -> None:
    """Join clusters whose views match, the obvious ones first. Each round that merges any is a level."""
    probes = [Probe(i, Pose(), view.statistics, view.descriptor) for i, view in enumerate(clustering.views)]
    matcher = Matcher(clustering, probes, zoom_and_roll)
    for effort in (_GLANCE, _THOROUGH):
        while matcher.round(effort):
            clustering.note_level("recursion")


class Matcher:
    """Runs rounds of merging, and remembers what it has tried."""

    def __init__(self, clustering: Clustering, probes: Sequence[Probe], zoom_and_roll: bool) -> None:
        self._clustering, self._probes = clustering, probes
        sizes = np.array([view.frame_size for view in clustering.views])
        grid = 64 if sizes.imag.max() > 45 else 48, 64 if sizes.real.max() > 45 else 48
        self._searchable = lru_cache(_SPECTRA_HELD)(
            lambda probe: Searchable(probes[probe].statistics.canvas(), zoom_and_roll, grid)
        )
        self._descriptors = standardise(np.array([probe.descriptor for probe in probes]))
        self._tried: set[Pair] = set()
        self._asked: set[tuple[int, int, Effort]] = set()  # clusters, by their first probe and their size

    def round(self, effort: Effort) -> bool:
        """Let every cluster that is new try the probes most like its own. False if nothing came of it."""
        clustering, pairs = self._clustering, set(self._shortlist(effort)) - self._tried
        self._tried |= pairs
        proposals, known = self._search(pairs), (len(clustering.merges), len(clustering.near_misses))
        for pair in sorted(proposals, key=lambda pair: -max(found.score for found in proposals[pair])):
            first, second = (self._probes[probe] for probe in pair)
            if clustering.owners[first.view] is clustering.owners[second.view]:
                continue
            pose, nats = settle(
                self._searchable(pair[0]).canvas, self._searchable(pair[1]).canvas, proposals[pair]
            )
            link = Link(first.view, second.view, first.pose @ pose @ second.pose.inverse(), nats)
            if nats > clustering.cost and not _is_contradicted(clustering, link):
                clustering.merge(link)
            elif nats > _NEAR_MISS:
                clustering.near_misses.append(link)
        return known != (len(clustering.merges), len(clustering.near_misses))

    def _search(self, pairs: set[Pair]) -> dict[Pair, list[Proposal]]:
        """Search both ways round, taking one moving probe at a time, for its spectra cost the most."""
        partners = defaultdict[int, list[int]](list)
        for moving, still in sorted(pairs | {(second, first) for first, second in pairs}):
            partners[moving].append(still)
        proposals = defaultdict[Pair, list[Proposal]](list)
        for pair, proposal in chain.from_iterable(threaded_map(self._move, partners, partners.values())):
            proposals[pair].append(proposal)
        return proposals

    def _move(self, moving: int, stills: list[int]) -> list[tuple[Pair, Proposal]]:
        """Proposals of the later probe of each pair on the earlier."""
        searchable = self._searchable(moving)
        return [
            ((still, moving), proposal) if still < moving else ((moving, still), proposal.inverse())
            for still in stills
            for proposal in search(self._searchable(still), searchable)
        ]

    def _shortlist(self, effort: Effort) -> Iterator[Pair]:
        of_views = self._clustering.labels()
        labels = of_views[[probe.view for probe in self._probes]]
        members = groups(labels)
        for own, n_views in zip(members, np.bincount(of_views).tolist(), strict=True):
            if (own[0], len(own), effort) not in self._asked:
                self._asked.add((own[0], len(own), effort))
                count = effort.each + effort.per_view * min(n_views, 12)
                yield from most_alike(self._descriptors, own, labels, count)
        for first, second in {
            (of_views[miss.first], of_views[miss.second]) for miss in self._clustering.near_misses
        }:
            if first != second:
                yield from most_alike_between(
                    self._descriptors, members[first], members[second], effort.per_miss
                )


def _is_contradicted(clustering: Clustering, link: Link) -> bool:
    """Two like places can match in one spot. One place matches wherever its clusters overlap."""
    first, second = clustering.owners[link.first], clustering.owners[link.second]
    # Two places that each repeat themselves almost exactly would do so for each other, if they were one.
    outclassed = link.nats < _FAR_WEAKER * min(first.best_match, second.best_match)
    certain = link.nats > _CERTAIN * clustering.cost or len(first.poses) == len(second.poses) == 1
    if certain and not outclassed:
        return False
    views = clustering.views
    around = 1.4 * views[link.first].statistics.corners()
    here = first.canvas(views, clustering.pose(link.first), around)
    there = second.canvas(views, clustering.pose(link.second) @ link.pose.inverse(), around)
    return correlation(here.sums, there.sums) < (_ONLY_ALIKE if outclassed else _UNRELATED)
