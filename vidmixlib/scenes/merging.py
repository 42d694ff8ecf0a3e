"""Recursive re-estimation (Eq. 6 to 9): clusters explain clusters, round after round, with no frame read.

The E-step finds the shift, zoom and roll at which one cluster's statistics best explain another's. The
M-step adds them. Latent images have thousands of pixels, so each posterior is all or nothing.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain

import numpy as np

from vidmixlib.frames.descriptors import standardise
from vidmixlib.labels import groups
from vidmixlib.scenes.agreement import compare_tiles
from vidmixlib.scenes.clusters import SCENE_EXTENT, Clustering, Extent
from vidmixlib.scenes.evidence import correlation, saved_nats
from vidmixlib.scenes.matching import Proposal, Searchable, search, settle
from vidmixlib.scenes.shortlist import Pair, distinct, most_alike
from vidmixlib.scenes.views import Link
from vidmixlib.threads import threaded_map

_NEIGHBOURHOOD = Extent(2.0, 1.4, 1.7)
_AGREEING = 0.3  # the share of their overlap in which two views must agree for the camera's run to join them
_FLEETING = 0.5  # seconds; a shorter part of a longer run is too blurred to be worth a search
_EFFORTS = (2, 0), (8, 2)  # pairs that a cluster tries in a round, and more for each of its first dozen views
_SPECTRA_HELD = 160  # at 0.6 MB each
_ALIKE, _UNLIKE_NATS = 0.78, 200.0  # histograms of one place are this alike; the prior falls so steeply below
_CERTAIN = 3.0  # naming costs; a match that saves less must also hold on the clusters round it
_UNRELATED = 0.2  # clusters whose means correlate less contradict such a match


def merge_by_continuity(clustering: Clustering, links: list[Link]) -> None:
    """Join views that the camera ran through, if they agree: near neighbours first, then whole pans."""
    confirmed = [link for link in threaded_map(partial(_confirmed, clustering), links) if link]
    for most in (_NEIGHBOURHOOD, SCENE_EXTENT):
        for link in confirmed:
            clustering.merge(link, most)
        clustering.note_stage("continuity")


def _confirmed(clustering: Clustering, link: Link) -> Link | None:
    """The link with its evidence added to its prior, unless the two views show different things."""
    first, second = (clustering.views[view].statistics.canvas() for view in link[:2])
    if compare_tiles(first, second, link.pose).agreeing() < _AGREEING:
        return None
    return link._replace(nats=link.nats + saved_nats(first, second, link.pose))


def merge_by_matching(clustering: Clustering, links: list[Link], zoom_and_roll: bool = True) -> None:
    """Join clusters whose views match, the obvious ones first. Each round that merges any is a stage."""
    labels = clustering.labels()
    linked = np.isin(labels, labels[[view for link in links if link.nats for view in link[:2]]])
    searched = np.flatnonzero(~linked | (np.bincount(labels, clustering.seconds)[labels] >= _FLEETING))
    if len(searched) > 1:
        matcher = _Matcher(clustering, searched, zoom_and_roll)
        for effort in _EFFORTS:
            while matcher.round(effort):
                clustering.note_stage("recursion")


class _Matcher:
    """Runs rounds of merging among some views, and remembers what it has tried."""

    def __init__(self, clustering: Clustering, searched: np.ndarray, zoom_and_roll: bool) -> None:
        self._clustering, self._searched, views = clustering, searched, clustering.views
        sizes = np.array([view.frame_size for view in views])
        grid = 64 if sizes.imag.max() > 45 else 48, 64 if sizes.real.max() > 45 else 48
        self._searchable = lru_cache(_SPECTRA_HELD)(
            lambda view: Searchable(views[view].statistics.canvas(), zoom_and_roll, grid)
        )
        self._descriptors = standardise(np.array([views[view].descriptor for view in searched]))
        self._tried: set[Pair] = set()
        self._asked: set[tuple[int, int, int]] = (
            set()
        )  # clusters, by their first view, their size and the effort

    def round(self, effort: tuple[int, int]) -> bool:
        """Let every cluster that is new try the views most like its own. False if nothing came of it."""
        clustering, pairs = self._clustering, set(self._shortlist(*effort)) - self._tried
        self._tried |= pairs
        proposals, known = self._search(pairs), len(clustering.merges)
        for first, second in sorted(
            proposals, key=lambda pair: -max(found.score for found in proposals[pair])
        ):
            if clustering.owners[first] is not clustering.owners[second]:
                canvases = self._searchable(first).canvas, self._searchable(second).canvas
                link = Link(first, second, *settle(*canvases, proposals[first, second]))
                if _is_believed(clustering, link):
                    clustering.merge(link)
        return len(clustering.merges) > known

    def _search(self, pairs: set[Pair]) -> dict[Pair, list[Proposal]]:
        """Search both ways round, taking one moving view at a time, for its spectra cost the most."""
        partners = defaultdict[int, list[int]](list)
        for moving, still in sorted(pairs | {(second, first) for first, second in pairs}):
            partners[moving].append(still)
        proposals = defaultdict[Pair, list[Proposal]](list)
        for pair, proposal in chain.from_iterable(threaded_map(self._move, partners, partners.values())):
            proposals[pair].append(proposal)
        return proposals

    def _move(self, moving: int, stills: list[int]) -> list[tuple[Pair, Proposal]]:
        """Proposals of the later view of each pair on the earlier."""
        searchable = self._searchable(moving)
        return [
            ((still, moving), proposal) if still < moving else ((moving, still), proposal.inverse())
            for still in stills
            for proposal in search(self._searchable(still), searchable)
        ]

    def _shortlist(self, each: int, per_view: int) -> Iterator[Pair]:
        labels = self._clustering.labels()[self._searched]
        fresh = distinct(self._descriptors, labels)
        descriptors, labels, views = self._descriptors[fresh], labels[fresh], self._searched[fresh].tolist()
        for own in groups(labels):
            if len(own) and (views[own[0]], len(own), each) not in self._asked:
                self._asked.add((views[own[0]], len(own), each))
                for first, second in most_alike(
                    descriptors, own, labels, each + per_view * min(len(own), 12)
                ):
                    yield views[first], views[second]


def _is_believed(clustering: Clustering, link: Link) -> bool:
    """Two like places can match in one spot. One place matches wherever its clusters overlap."""
    views = clustering.views
    likeness = views[link.first].descriptor @ views[link.second].descriptor / 3
    if link.nats < clustering.cost + _UNLIKE_NATS * max(_ALIKE - likeness, 0):
        return False
    if link.nats > _CERTAIN * clustering.cost:
        return True
    around = 1.4 * views[link.first].statistics.corners()
    here = clustering.owners[link.first].canvas(views, clustering.pose(link.first), around)
    there = clustering.owners[link.second].canvas(
        views, clustering.pose(link.second) @ link.pose.inverse(), around
    )
    return correlation(here.sums, there.sums) > _UNRELATED
