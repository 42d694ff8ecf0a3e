"""Clusters of views, and the record of how they were merged."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.alignment.poses import Pose, bounds, corners
from vidmixlib.labels import numbered
from vidmixlib.scenes.canvas import Canvas
from vidmixlib.scenes.evidence import naming_cost
from vidmixlib.scenes.views import BLANK, FirstPass, Link, View
from vidmixlib.shots.marking import NOTHING


class Extent(NamedTuple):
    """The most that one cluster may span. Lengths are in long sides of its widest frame."""

    width: float
    height: float
    zoom: float  # the ratio of its widest frame to its narrowest


SCENE_EXTENT = Extent(8.0, 3.5, 6.0)
_DISTINCT = 0.9  # a stage that keeps more than this share of the clusters replaces the level before it


@dataclass(eq=False)
class Cluster:
    """Views on shared axes. Its statistics are the sum of theirs (Eq. 9), added up where they are needed."""

    poses: dict[int, Pose]  # of each view
    hull: np.ndarray  # points round all its frames
    narrowest: float  # the long side of a frame, on these axes
    widest: float

    @classmethod
    def of_view(cls, index: int, view: View) -> "Cluster":
        side = max(view.frame_size.real, view.frame_size.imag)
        return cls({index: Pose()}, corners(view.frame_size.real, view.frame_size.imag), side, side)

    def joined(self, other: "Cluster", pose: Pose, most: Extent) -> "Cluster | None":
        """Both, on this one's axes, with `other` lying at `pose`; None if they would span too much."""
        points = np.concatenate([self.hull, pose(other.hull)]).astype(np.complex64)
        narrowest = min(self.narrowest, other.narrowest * abs(pose.scale))
        widest = max(self.widest, other.widest * abs(pose.scale))
        low, high = bounds(points)
        span = (high - low) / widest
        if span.real > most.width or span.imag > most.height or widest > most.zoom * narrowest:
            return None
        hull = cv2.convexHull(points.view(np.float32).reshape(-1, 2)).view(np.complex64).ravel()
        moved = {view: pose @ inner for view, inner in other.poses.items()}
        return Cluster(self.poses | moved, hull, narrowest, widest)

    def canvas(
        self, views: list[View], axes: Pose, around: np.ndarray | None = None, most: int = 12
    ) -> Canvas:
        """Its statistics on a grid that lies at `axes`: all, or its `most` nearest views, cut to `around`."""
        to_grid = axes.inverse()
        poses = {view: to_grid @ pose for view, pose in self.poses.items()}
        if around is None:
            canvas = Canvas.covering(
                np.concatenate([pose(views[v].statistics.corners()) for v, pose in poses.items()])
            )
        else:
            canvas, middle = Canvas.covering(around), complex(around.mean())
            poses = dict(sorted(poses.items(), key=lambda item: abs(item[1].shift - middle))[:most])
        for view, pose in poses.items():
            canvas.add(views[view].statistics.canvas(), pose, grow=False)
        return canvas


class Level(NamedTuple):
    """One level of the hierarchy."""

    labels: np.ndarray  # (views,) each view's cluster, numbered in order of first appearance
    description_length: float  # nats, against describing every view alone
    made_by: str


class Clustering:
    """Starts with a cluster for each view, and keeps an account of the nats that each merge saved."""

    def __init__(self, first_pass: FirstPass) -> None:
        self.views, shown = first_pass.views, first_pass.frames["view"] != BLANK
        views, seconds = first_pass.frames["view"][shown], first_pass.seconds()[shown]
        shots = np.cumsum(first_pass.frames["begins"] != NOTHING)[shown]
        self.frames, self.seconds = (np.bincount(views, each, len(self.views)) for each in (None, seconds))
        self.shots = np.zeros(len(self.views), int)  # the last that each view is in
        self.shots[views] = shots
        self._footage = views, shots, seconds
        self.owners = [Cluster.of_view(index, view) for index, view in enumerate(self.views)]  # of each view
        self.cost = naming_cost(len(self.views))
        self.merges: list[Link] = []
        self._stages = [(self.labels(), "online EM")]

    def clusters(self) -> list[Cluster]:
        return list(dict.fromkeys(self.owners))

    def labels(self) -> np.ndarray:
        return numbered(self.owners)

    def longest_stays(self) -> dict[Cluster, float]:
        """For each cluster, the most seconds that it shows within one shot. Repeats do not add up."""
        (views, shots, seconds), clusters = self._footage, self.clusters()
        stays, which = np.unique(shots * len(clusters) + self.labels()[views], return_inverse=True)
        longest = np.zeros(len(clusters))
        np.maximum.at(longest, stays % max(len(clusters), 1), np.bincount(which, seconds))
        return dict(zip(clusters, longest.tolist(), strict=True))

    def pose(self, view: int) -> Pose:
        """Where a view lies on its cluster."""
        return self.owners[view].poses[view]

    def merge(self, link: Link, most: Extent = SCENE_EXTENT) -> bool:
        """Join the clusters of two views, unless they are one already or would span too much."""
        first, second = self.owners[link.first], self.owners[link.second]
        if first is second:
            return False
        pose = self.pose(link.first) @ link.pose @ self.pose(link.second).inverse()
        if len(first.poses) < len(second.poses):
            first, second, pose = second, first, pose.inverse()
        joined = first.joined(second, pose, most)
        if joined is None:
            return False
        for view in joined.poses:
            self.owners[view] = joined
        self.merges.append(link)
        return True

    def detach(self, views: set[int]) -> list[Cluster]:
        """Take views out of their one cluster. Returns the clusters that their own links make of them."""
        poses = self.owners[min(views)].poses
        among = [link for link in self.merges if {link.first, link.second} <= views]
        self.merges = [link for link in self.merges if views.isdisjoint(link[:2])]
        for view in views:
            self.owners[view] = Cluster.of_view(view, self.views[view])
        for first, second, _, nats in among:
            self.merge(Link(first, second, poses[first].inverse() @ poses[second], nats))
        for view in views:
            del poses[view]
        return list(dict.fromkeys(self.owners[view] for view in sorted(views)))

    def note_stage(self, made_by: str) -> None:
        """Remember the present clusters, for a level."""
        self._stages.append((self.labels(), made_by))

    def finish(self) -> list[Level]:
        """The stages worth a level, each cut wherever a scene was split later, and last the scenes."""
        scenes, levels = self.labels(), list[Level]()
        first, second = np.array([link[:2] for link in self.merges], int).reshape(-1, 2).T
        lengths = self.cost - np.array([link.nats for link in self.merges])
        for stage, made_by in [*self._stages, (scenes, "fragments")]:
            labels = numbered(list(zip(stage.tolist(), scenes.tolist(), strict=True)))
            if len(levels) > 1 and labels.max() > _DISTINCT * levels[-1].labels.max():
                made_by = levels.pop().made_by
            if not (levels and np.array_equal(labels, levels[-1].labels)):
                levels.append(Level(labels, float(lengths @ (labels[first] == labels[second])), made_by))
        return levels
