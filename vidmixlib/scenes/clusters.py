"""Clusters of views, and the record of how they were merged."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.alignment.poses import Pose, bounds, corners
from vidmixlib.scenes.canvas import Canvas
from vidmixlib.scenes.evidence import naming_cost
from vidmixlib.scenes.views import Link, View


class Extent(NamedTuple):
    """The most that one cluster may span. Lengths are in long sides of its widest frame."""

    width: float
    height: float
    zoom: float  # the ratio of its widest frame to its narrowest


SCENE_EXTENT = Extent(8.0, 3.5, 6.0)


@dataclass(eq=False)
class Cluster:
    """Views on shared axes. Its statistics are the sum of theirs (Eq. 9), added up where they are needed."""

    poses: dict[int, Pose]  # of each view
    hull: np.ndarray  # points round all its frames
    narrowest: float  # the long side of a frame, on these axes
    widest: float
    best_match: float = 0.0  # the most nats that any merge within it saved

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
    """Starts with a cluster for each view. Every merge changes the description length."""

    def __init__(self, views: list[View]) -> None:
        self.views = views
        self.owners = [Cluster.of_view(index, view) for index, view in enumerate(views)]  # of each view
        self.cost = naming_cost(len(views))
        self.description_length = 0.0
        self.merges: list[Link] = []
        self.near_misses: list[Link] = []  # matches that saved too little, but deserve a closer look
        self.levels = [Level(self.labels(), 0.0, "online EM")]

    def clusters(self) -> list[Cluster]:
        return list(dict.fromkeys(self.owners))

    def labels(self) -> np.ndarray:
        numbers = {cluster: number for number, cluster in enumerate(self.clusters())}
        return np.array([numbers[owner] for owner in self.owners], np.int32)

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
        joined.best_match = max(first.best_match, second.best_match, link.nats)
        for view in joined.poses:
            self.owners[view] = joined
        self.description_length += self.cost - link.nats
        self.merges.append(link)
        return True

    def note_level(self, made_by: str) -> None:
        """Make the present clusters a level, if they differ from the last."""
        labels = self.labels()
        if np.array_equal(labels, self.levels[-1].labels):
            return
        if self.levels[-1].made_by == made_by and labels.max() > 0.9 * self.levels[-1].labels.max():
            self.levels.pop()  # too like this one to be worth a level
        self.levels.append(Level(labels, self.description_length, made_by))
