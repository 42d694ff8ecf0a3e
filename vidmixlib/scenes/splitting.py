"""A scene must show its frames. Views that its panorama would not show leave it."""

import numpy as np

from vidmixlib.alignment.poses import Pose
from vidmixlib.scenes.agreement import AGREES, compare_tiles
from vidmixlib.scenes.canvas import Canvas
from vidmixlib.scenes.clusters import Clustering
from vidmixlib.scenes.evidence import naming_cost
from vidmixlib.scenes.matching import Searchable, match
from vidmixlib.scenes.views import Link, View

_SHOWN = 0.3  # the share of a view that the panorama must show
_STEPS_ASIDE, _DWELT = 3, 8  # links from a view that is shown, between views of so many frames
_WORTH_SECONDS = 1.2  # a part of a run that would show less is not worth a scene of its own


def split_unexplained(clustering: Clustering) -> None:
    """Those that leave keep their links with each other, and are judged again as scenes of their own."""
    pending = [cluster for cluster in clustering.clusters() if len(cluster.poses) > 1]
    while pending:
        cluster = pending.pop()
        hidden = hidden_views(cluster.poses, clustering.views, clustering.seconds)
        if hidden and len(set(clustering.shots[list(cluster.poses)])) > 1:
            hidden = _beyond_parallax(hidden, clustering)
        if hidden:
            pending += [part for part in clustering.detach(hidden) if len(part.poses) > 1]


def _beyond_parallax(hidden: set[int], clustering: Clustering) -> set[int]:
    """A place that is visited again is seldom filmed from the same spot, so it is allowed a few steps."""
    links = [link for link in clustering.merges if not hidden.isdisjoint(link[:2])]
    steps = [{*link[:2]} for link in links if clustering.frames[list(link[:2])].min() >= _DWELT]
    for _ in range(_STEPS_ASIDE):
        hidden = hidden.difference(*(ends for ends in steps if not ends <= hidden))
    return hidden


def hidden_views(poses: dict[int, Pose], views: list[View], seconds: np.ndarray) -> set[int]:
    """Paint the views, longest first, each on what is still bare. Which are covered by something else?"""
    painted = Canvas.covering(
        np.concatenate([pose(views[v].statistics.corners()) for v, pose in poses.items()])
    )
    hidden = set()
    for view in sorted(poses, key=lambda view: -seconds[view]):
        canvas = views[view].statistics.canvas().as_one_frame()
        if not _is_shown(canvas, painted, poses[view]):
            pose = _placed_again(canvas, painted, poses[view]) if seconds[view] > _WORTH_SECONDS else None
            if pose is None:
                hidden.add(view)
                continue
            poses[view] = pose
            painted.grow(pose(canvas.corners()))
        painted.fill(canvas, poses[view])
    return hidden


def _is_shown(canvas: Canvas, painted: Canvas, pose: Pose) -> bool:
    tiles = compare_tiles(canvas, painted, pose.inverse())
    covered = tiles.weight @ (tiles.shared * (tiles.correlation < AGREES))
    return bool(covered <= (1 - _SHOWN) * tiles.weight.sum())


def _placed_again(canvas: Canvas, painted: Canvas, pose: Pose) -> Pose | None:
    """A subject may have dragged the view's pose along. Search the panorama round it for a better one."""
    beneath = Canvas.covering(1.3 * canvas.corners())
    beneath.add(painted, pose.inverse(), grow=False)
    correction, nats = match(Searchable(beneath), Searchable(canvas))
    found = pose @ correction
    return found if nats > naming_cost(1) / 2 and _is_shown(canvas, painted, found) else None


def absorb_fragments(clustering: Clustering, links: list[Link]) -> None:
    """Continuity as a prior: a moment that nothing explains stays with what was filmed next to it.

    It joins one side only, so a passer-by or a mixed frame cannot link two places.
    """
    worth = clustering.longest_stays()

    def sides(link: Link) -> list[float]:
        return sorted(worth[clustering.owners[view]] for view in (link.first, link.second))

    for link in sorted((link for link in links if link.nats > 0), key=lambda link: -sum(sides(link))):
        less, more = sides(link)
        if less < _WORTH_SECONDS and clustering.merge(link):
            worth[clustering.owners[link.first]] = more
