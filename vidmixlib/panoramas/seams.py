"""Which picture each cell of a panorama comes from, by graph cuts (Agarwala et al. 2004).

Each picture pays its own cost for the cells that it takes, and a seam costs what the pictures on its two
sides differ by. So seams go round a subject, which is then whole or absent.

Layers of different sizes lie end to end in one (cells, 4) float32 array: red, green, blue and a fourth value.
`boxes` is (layers, 5): the first cell of each in that array, and its top, left, height and width on the grid.
"""

import numpy as np

from vidmixlib.alignment.kernels import F, inline, kernel

BARRED = 1e4  # the cost of a cell that a picture does not show
_UNLIKE = 90.0  # grey levels, summed over the channels, at which two cells show different things
_LEAST_SEAM = 0.02  # for each step of a seam, even between equal pictures, against 2 between unlike ones
_UNITS = 1024  # whole units of flow to one of cost


@inline
def _cell(boxes: np.ndarray, layer: int, y: int, x: int) -> int:
    """Where a layer's nearest cell is kept."""
    row = min(max(y - boxes[layer, 1], 0), boxes[layer, 3] - 1)
    return boxes[layer, 0] + row * boxes[layer, 4] + min(max(x - boxes[layer, 2], 0), boxes[layer, 4] - 1)


@inline
def _unlike(cells: np.ndarray, a: int, b: int) -> float:
    """From 0 for cells of one colour, through 1 at `_UNLIKE`, to 4."""
    apart = abs(cells[a, 0] - cells[b, 0]) + abs(cells[a, 1] - cells[b, 1]) + abs(cells[a, 2] - cells[b, 2])
    return min(apart * F(1 / _UNLIKE), F(2)) ** 2


@kernel
def dissent(cells: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(cells,) the share of the votes at each cell's place that are for another colour. Votes come fourth."""
    against, votes = np.zeros(len(cells), np.float32), cells[:, 3] + F(1e-6)
    for i in range(len(boxes)):
        for j in range(i):
            left = max(boxes[i, 2], boxes[j, 2])
            width = min(boxes[i, 2] + boxes[i, 4], boxes[j, 2] + boxes[j, 4]) - left
            bottom = min(boxes[i, 1] + boxes[i, 3], boxes[j, 1] + boxes[j, 3])
            for y in range(max(boxes[i, 1], boxes[j, 1]), bottom):
                first, second = _cell(boxes, i, y, left), _cell(boxes, j, y, left)
                for x in range(width):
                    a, b = first + x, second + x
                    unlike = min(_unlike(cells, a, b), F(1))
                    against[a] += unlike * cells[b, 3]
                    against[b] += unlike * cells[a, 3]
                    votes[a] += cells[b, 3]
                    votes[b] += cells[a, 3]
    return against / votes


@kernel
def seam_cost(cells: np.ndarray, boxes: np.ndarray, a: int, b: int, y: int, x: int, down: int) -> float:
    """Of showing layer `a` at a cell, and `b` at the one to its right or, if `down` is 1, below it."""
    if a == b or a < 0 or b < 0:
        return 0.0
    here = _unlike(cells, _cell(boxes, a, y, x), _cell(boxes, b, y, x))
    y, x = y + down, x + 1 - down
    return _LEAST_SEAM + here + _unlike(cells, _cell(boxes, a, y, x), _cell(boxes, b, y, x))


@kernel
def expand(cells: np.ndarray, boxes: np.ndarray, labels: np.ndarray, layer: int, fee: float) -> None:
    """Give `layer` whichever cells lower the total cost most (Boykov et al. 2001). Costs come fourth.

    It takes none unless that saves at least `fee`.
    `labels` is (rows, columns): the layer shown at each cell, or -1 where none is to be.
    """
    top, left, height, width = boxes[layer, 1], boxes[layer, 2], boxes[layer, 3], boxes[layer, 4]
    stride = width + 2  # a border of nodes that keep their labels
    free, gains = np.zeros((height + 2) * stride, np.bool_), np.zeros((height + 2) * stride, np.int32)
    capacities = np.zeros((len(free), 4), np.int32)
    for y in range(top, top + height):
        for x in range(left, left + width):
            old, cost = labels[y, x], cells[_cell(boxes, layer, y, x), 3]
            if old >= 0 and old != layer and cost < BARRED:
                node = (y - top + 1) * stride + x - left + 1
                free[node], gains[node] = True, _UNITS * (cells[_cell(boxes, old, y, x), 3] - cost)
    for y in range(max(top - 1, 0), top + height):
        for x in range(max(left - 1, 0), left + width):
            for down in range(2):
                p = (y - top + 1) * stride + x - left + 1
                q = p + (stride if down else 1)
                if not (free[p] or free[q]) or y + down == len(labels) or x + 1 - down == labels.shape[1]:
                    continue
                a, b = labels[y, x], labels[y + down, x + 1 - down]
                neither = int(_UNITS * seam_cost(cells, boxes, a, b, y, x, down))
                only_p = int(_UNITS * seam_cost(cells, boxes, layer, b, y, x, down))
                only_q = only_p if a == b else int(_UNITS * seam_cost(cells, boxes, a, layer, y, x, down))
                if free[p] and free[q]:
                    gains[p] += (neither + only_q - only_p) // 2
                    gains[q] += (neither + only_p - only_q) // 2
                    capacities[p, down] = capacities[q, down + 2] = max(only_p + only_q - neither, 0) // 2
                else:
                    gains[p if free[p] else q] += neither - (only_p if free[p] else only_q)
    taken = best_set(gains, capacities, stride)
    saving = 0
    for node in range(len(free)):
        saving += max(gains[node], 0)  # what the flow could not carry away
    for node in range(len(free)):
        if taken[node] and free[node] and saving >= _UNITS * fee:
            labels[node // stride + top - 1, node % stride + left - 1] = layer


@kernel
def best_set(gains: np.ndarray, capacities: np.ndarray, stride: int) -> np.ndarray:
    """The smallest set of a grid's nodes with the most `gains`, less the capacities of the edges it cuts.

    `capacities` is (nodes, 4): right, down, left and up, the same both ways. Both arrays are used up.
    This is push-relabel in waves: each finds every node's distance from a gain, and moves losses towards it.
    """
    steps = (1, stride, -1, -stride)
    distances, queue = np.empty(len(gains), np.int32), np.empty(len(gains), np.int32)
    moved = True
    while moved:
        count, visited, moved = 0, 0, False
        for node in range(len(gains)):
            distances[node] = 0 if gains[node] > 0 else -1
            queue[count] = node
            count += gains[node] > 0
        while visited < count:
            node, visited = queue[visited], visited + 1
            for way in range(4):
                if capacities[node, way] > 0 and distances[node + steps[way]] < 0:
                    distances[node + steps[way]], queue[count] = distances[node] + 1, node + steps[way]
                    count += 1
        for index in range(count - 1, -1, -1):
            node = queue[index]
            for way in range(4 if gains[node] < 0 and distances[node] > 0 else 0):
                other = node + steps[way]
                if distances[other] == distances[node] - 1:
                    amount = min(-gains[node], capacities[other, way ^ 2])
                    capacities[other, way ^ 2] -= amount
                    capacities[node, way] += amount
                    gains[node] += amount
                    gains[other] -= amount
                    moved |= amount > 0
    return distances >= 0
