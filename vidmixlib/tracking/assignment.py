"""The Hungarian method, compiled, because association calls it from a compiled loop at every frame."""

import numpy as np

from vidmixlib.alignment.kernels import kernel

_FAR = 1e18


@kernel
def best_pairs(gains: np.ndarray) -> np.ndarray:
    """For each row of (R, C) `gains`, its column in the pairing that gains most, or -1 for none."""
    rows, columns = gains.shape
    # Column `columns + r` stands for leaving row r out, and the last column is where each search starts.
    start = columns + rows
    owner, came_from = np.full(start + 1, -1), np.full(start + 1, -1)
    row_price, price, distance = np.zeros(rows), np.zeros(start + 1), np.zeros(start + 1)
    reached = np.zeros(start + 1)
    for new in range(rows):  # the shortest augmenting path, by Dijkstra's method on reduced costs
        for j in range(start + 1):
            distance[j], reached[j] = _FAR, 0
        owner[start], column = new, start
        while owner[column] >= 0:
            reached[column], row, step, nearest = 1, owner[column], _FAR, start
            for j in range(start):
                if not reached[j]:
                    if gains[row, j] > 0 if j < columns else j == columns + row:
                        cost = (-gains[row, j] if j < columns else 0.0) - row_price[row] - price[j]
                        if cost < distance[j]:
                            distance[j], came_from[j] = cost, column
                    if distance[j] < step:
                        step, nearest = distance[j], j
            for j in range(start + 1):
                if reached[j]:
                    row_price[owner[j]] += step
                    price[j] -= step
                else:
                    distance[j] -= step
            column = nearest
        while column != start:
            owner[column], column = owner[came_from[column]], came_from[column]
    chosen = np.full(rows, -1)
    for j in range(columns):
        if owner[j] >= 0:
            chosen[owner[j]] = j
    return chosen
