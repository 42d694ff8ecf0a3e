"""Levels above the scenes: settings, by the paper's soft re-estimation (Eq. 7 to 9) over colour and time.

No panorama joins two places. Here each cluster is instead one Gaussian over the colours of its views and the
shots that they are in, and each level is a mixture of half as many, fitted to the level below.
"""

import numpy as np

from vidmixlib.labels import groups, numbered
from vidmixlib.mixtures import Mixture, fit_reduction
from vidmixlib.scenes.clusters import Clustering, Level

_AXES = 24  # principal axes of the colour histograms, which have length 1
_SPREAD = 0.1  # along each, the least that a setting varies
_SHOT = 0.016  # the distance from one shot to the next: an edit stays with a setting for a few
_MOST_GROUPS = 200  # at the first level; more are no help in browsing, and cost their square


def coarser_levels(scenes: Level, clustering: Clustering) -> list[Level]:
    """Until one cluster is left. Each merge pays the cost of naming a view, and saves nothing."""
    colours = np.array([view.colours for view in clustering.views], float)
    colours -= colours.mean(0)
    axes = np.linalg.eigh(colours.T @ colours)[1][:, -_AXES:]
    points, levels = np.column_stack([colours @ axes, _SHOT * clustering.shots]), [scenes]
    weights = clustering.frames / np.bincount(scenes.labels, clustering.frames)[scenes.labels]  # 1 a scene
    while (count := levels[-1].labels.max() + 1) > 1:
        below = levels[-1]
        mixture = _gaussians(points, weights, below.labels)
        parents = fit_reduction(mixture, min((count + 1) // 2, _MOST_GROUPS), "em").assignments.argmax(1)
        labels = numbered(parents[below.labels].tolist())
        length = below.description_length + clustering.cost * float(count - labels.max() - 1)
        levels.append(Level(labels, length, "colour and time"))
    return levels[1:]


def _gaussians(points: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> Mixture:
    """One for each cluster, with the moments of its (views, axes) points."""
    members = groups(labels)
    means = np.array([np.average(points[own], 0, weights[own]) for own in members])
    variances = [
        np.average((points[own] - mean) ** 2, 0, weights[own])
        for own, mean in zip(members, means, strict=True)
    ]
    return Mixture(np.bincount(labels, weights), means, np.add(variances, _SPREAD**2))
