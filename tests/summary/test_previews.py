"""Thinning previews."""

import numpy as np

from vidmixlib.summary.previews import thinned


def test_scenes_come_first_then_views_then_an_even_spread():
    rng = np.random.default_rng(0)
    views = np.sort(rng.geometric(0.15, 1000))
    scenes, costs = views // 4, rng.integers(1, 9, 1000)
    for labels in (scenes, views):
        kept = thinned([views, scenes], 1, len(set(labels)))
        assert sorted(labels[kept]) == sorted(set(labels))
    kept = thinned([views, scenes], costs, 900)
    assert 900 - 8 < costs[kept].sum() <= 900 and np.diff(kept).max() < 3 * 1000 / len(kept)
    assert thinned([views], costs, costs.sum()).tolist() == list(range(1000))
    assert thinned([views[:0]], [], 5).size == 0
