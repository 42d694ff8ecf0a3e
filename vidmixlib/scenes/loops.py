"""Closing loops. A chain of links drifts, so views far apart along it that overlap are aligned too.

All the views of a scene are then placed at once, by least squares over every such measurement.
"""

import numpy as np

from vidmixlib.alignment.poses import Pose
from vidmixlib.scenes.clusters import Cluster, Clustering
from vidmixlib.scenes.evidence import same_place_nats
from vidmixlib.scenes.inference import score_shifts
from vidmixlib.scenes.refinement import refine
from vidmixlib.scenes.views import Link
from vidmixlib.threads import threaded_map

_NEAR = 0.4  # frames between two views, with a log zoom counted alike, for them to be tried
_MOST_VIEWS = 3000  # the fit costs the cube of their number; a larger scene keeps the poses of its chain
_HOPS = 2  # links; views no further apart along the chain have not drifted


def close_loops(clustering: Clustering) -> None:
    """Move the views of every cluster to the poses that fit all the links best."""
    chains: dict[Cluster, list[Link]] = {}
    for link in clustering.merges:
        chains.setdefault(clustering.owners[link.first], []).append(link)
    threaded_map(lambda cluster, chain: _close(clustering, cluster, chain), chains, chains.values())


def _close(clustering: Clustering, cluster: Cluster, chain: list[Link]) -> None:
    if len(cluster.poses) > _MOST_VIEWS:
        return
    loops = []
    for first, second in _far_yet_overlapping(cluster, chain, clustering.views[chain[0].first].frame_size):
        canvas, patch = (
            clustering.views[view].statistics.canvas().as_one_frame() for view in (first, second)
        )
        expected = cluster.poses[first].inverse() @ cluster.poses[second]
        fit = refine(canvas, patch, expected)
        if (nats := same_place_nats(canvas, patch, fit.pose)) < clustering.cost:  # drifted beyond its reach
            fit = refine(canvas, patch, score_shifts(canvas, patch.warped(expected)).best() @ expected)
            nats = same_place_nats(canvas, patch, fit.pose)
        if nats > clustering.cost:
            loops.append(Link(first, second, fit.pose, nats))
    if loops:
        cluster.poses.update(fit_poses(cluster.poses, chain + loops))


def _far_yet_overlapping(cluster: Cluster, chain: list[Link], size: complex) -> list[tuple[int, int]]:
    """For each view, the nearest earlier one that is not a near relation along the chain."""
    views = sorted(cluster.poses)
    places = {view: place for place, view in enumerate(views)}
    neighbours = [{place} for place in places.values()]
    for link in chain:
        neighbours[places[link.first]].add(places[link.second])
        neighbours[places[link.second]].add(places[link.first])
    scales, shifts = np.array([cluster.poses[view] for view in views], complex).T
    pairs = []
    for place in range(_HOPS + 1, len(views)):
        offsets = (shifts[:place] - shifts[place]) / scales[place]
        distances = np.hypot(offsets.real / size.real, offsets.imag / size.imag)
        distances += np.abs(np.log(np.abs(scales[:place] / scales[place])))
        distances[[far for near in neighbours[place] for far in neighbours[near] if far < place]] = np.inf
        if distances.min() < _NEAR:
            pairs.append((views[int(distances.argmin())], views[place]))
    return pairs


def fit_poses(poses: dict[int, Pose], links: list[Link]) -> dict[int, Pose]:
    """Least squares, first in the logarithms of the scales and then in the shifts. Links weigh their nats."""
    places = {view: place for place, view in enumerate(poses)}
    first, second = np.array([(places[link.first], places[link.second]) for link in links]).T
    (scales, shifts), (stretches, moves) = (
        np.array(list(p), complex).T for p in (poses.values(), (k.pose for k in links))
    )
    weights = np.array([1 + link.nats for link in links])
    normal = 1e-6 * np.eye(len(poses))  # so that the cluster's axes stay as they are
    for one, other in (first, second), (second, first):
        np.add.at(normal, (one, one), weights)
        np.add.at(normal, (one, other), -weights)

    def corrections(misfits: np.ndarray) -> np.ndarray:
        pulls = np.zeros(len(poses), complex)
        np.add.at(pulls, second, weights * misfits)
        np.add.at(pulls, first, -weights * misfits)
        return np.linalg.solve(normal, np.column_stack([pulls.real, pulls.imag])) @ [1, 1j]

    scales = scales * np.exp(corrections(np.log(scales[first] * stretches / scales[second])))
    shifts = shifts + corrections(shifts[first] + scales[first] * moves - shifts[second])
    return dict(zip(poses, map(Pose, scales.tolist(), shifts.tolist()), strict=True))
