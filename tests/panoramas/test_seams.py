from itertools import product

import numpy as np
import pytest

from vidmixlib.panoramas.seams import BARRED, dissent, expand, seam_cost
from vidmixlib.panoramas.sheets import largest_rectangle

BOXES = np.array([[0, 0, 0, 3, 4], [12, 0, 0, 3, 4], [24, 0, 1, 3, 3]])


def energy(cells, labels):
    total = 0.0
    for (y, x), label in np.ndenumerate(labels):
        first, top, left, _, width = BOXES[label]
        total += cells[first + (y - top) * width + x - left, 3]
        total += seam_cost(cells, BOXES, label, labels[y, x + 1], y, x, 0) if x < 3 else 0
        total += seam_cost(cells, BOXES, label, labels[y + 1, x], y, x, 1) if y < 2 else 0
    return total


@pytest.mark.parametrize("seed", range(8))
def test_an_expansion_is_the_best_of_all_that_could_be_made(seed):
    rng = np.random.default_rng(seed)
    cells = (rng.random((33, 4)) * [60, 60, 60, 3]).astype(np.float32)
    cells[12:24, :3] = cells[:12, :3]  # so that old seams are cheap, and the cut is exact
    cells[24 + seed, 3] = BARRED
    labels, options = rng.integers(2, size=(3, 4)), []
    for taken in product([False, True], repeat=9):
        option = labels.copy()
        option[:, 1:][np.reshape(taken, (3, 3))] = 2
        options.append(energy(cells, option))
    declined = labels.copy()
    expand(cells, BOXES, declined, 2, options[0] - min(options) + 0.1)
    assert np.array_equal(declined, labels)
    expand(cells, BOXES, labels, 2, 0.0)
    assert energy(cells, labels) == pytest.approx(min(options), abs=0.02)


def test_dissent_is_the_share_of_votes_for_another_colour():
    cells = np.tile(np.float32([0, 0, 0, 1]), (33, 1))
    cells[24:] = 200, 0, 0, 2
    found = dissent(cells, BOXES)
    assert np.allclose(found[:12].reshape(3, 4), [0, 0.5, 0.5, 0.5]) and np.allclose(found[24:], 0.5)


@pytest.mark.parametrize("seed", range(5))
def test_the_largest_rectangle_is_the_largest_of_all(seed):
    inside = np.random.default_rng(seed).random((6, 7)) < 0.8
    boxes = [inside[a:b, c:d] for a, b, c, d in product(range(6), range(7), range(7), range(8))]
    low, high = largest_rectangle(inside)
    found = inside[int(low.imag) : int(high.imag), int(low.real) : int(high.real)]
    assert found.all() and found.size == max(box.size for box in boxes if box.all())
