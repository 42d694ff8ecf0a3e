"""Pooling evidence: in space among cells of one colour, and in time along the flow."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.alignment.kernels import F, kernel, span
from vidmixlib.foreground.moving.flow import Link, distance, pull

_REACH = 16.0  # cells of even colour over which a neighbour's weight falls by a factor of e
_EDGE = 20.0  # grey levels of change that do the same


class Neighbours(NamedTuple):
    """An edge-aware mean in time linear in the cells, as in Gastal and Oliveira's recursive filter."""

    across: np.ndarray  # (h, w - 1): the weight that survives a step to the right
    down: np.ndarray  # (h - 1, w)
    totals: np.ndarray  # (h, w): the weight that reaches each cell

    @classmethod
    def of(cls, colours: np.ndarray) -> "Neighbours":
        steps = distance(colours[:, 1:], colours[:, :-1]), distance(colours[1:], colours[:-1])
        across, down = (np.exp(-1 / _REACH - step / _EDGE) for step in steps)
        return cls(across, down, _gather(np.ones(colours.shape[:2], F), across, down))

    def mean(self, values: np.ndarray) -> np.ndarray:
        """(h, w) values, averaged twice, so that they get round corners."""
        for _ in range(2):
            values = _gather(values, self.across, self.down) / self.totals
        return values


def carry(
    values: Sequence[np.ndarray], links: Sequence[Link | None], keep: float, sums: np.ndarray | None
) -> list[np.ndarray]:
    """Running sums along the flow: for each frame, (h, w, c + 1) its own values and weight with those before.

    `values` are (h, w) or (h, w, c), `links[i]` leads from frame i to the one before, and `sums` are that
    frame's for the first. At each step a share `keep` survives, and less where the flow is not trusted.
    """
    result = []
    for value, link in zip(values, links, strict=True):
        own = cv2.merge([value, np.ones(value.shape[:2], F)])
        if link is not None and sums is not None:
            _add_weighted(own, pull(sums, link.flow, cv2.BORDER_CONSTANT), link.trust, F(keep))
        result.append(sums := own)
    return result


def mean_of_both(values: np.ndarray, past: np.ndarray, future: np.ndarray) -> np.ndarray:
    """One frame's pooled values, from its running sums in each direction. Both include its own."""
    *totals, weights = cv2.split(past + future)
    weights -= 1
    return cv2.merge([(total - own) / weights for total, own in zip(totals, cv2.split(values), strict=True)])


def fading_means(
    rows: np.ndarray, count: int, keep: float, sums: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The same pooling for an (n, d) table with a row for each frame, which needs no flow.

    Takes the (d + 1) running sums of the frame before. Returns the means, and the sums after `count` frames.
    """
    shares = F(keep) ** abs(np.arange(len(rows), dtype=F)[:, None] - np.arange(len(rows), dtype=F))
    table = np.column_stack([rows, np.ones(len(rows), F)])
    carried = keep * shares[:, :1] * (0 if sums is None else sums)
    totals = shares @ table + carried
    return totals[:, :-1] / totals[:, -1:], shares[count - 1, :count] @ table[:count] + carried[count - 1]


@kernel
def _add_weighted(sums: np.ndarray, others: np.ndarray, weights: np.ndarray, factor: float) -> None:
    for y in range(len(sums)):
        for channel in range(sums.shape[2]):
            for x in range(sums.shape[1]):
                sums[y, x, channel] += factor * weights[y, x] * others[y, x, channel]


@kernel
def _gather(values: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """Each cell's sum over all cells, weighted by the steps along their row and then along its column."""
    height, width = values.shape
    rows, result, below = np.empty_like(values), np.empty_like(values), np.zeros(width, F)
    for y in range(height):
        total = rows[y, 0] = values[y, 0]
        for x in span(0, width - 1):
            total = rows[y, x + np.uint64(1)] = values[y, x + np.uint64(1)] + across[y, x] * total
        total = F(0)
        for x in range(width - 2, -1, -1):
            total = across[y, x] * (total + values[y, x + 1])
            rows[y, x] += total
        for x in range(width):
            result[y, x] = rows[y, x] + (down[y - 1, x] * result[y - 1, x] if y else F(0))
    for y in range(height - 2, -1, -1):
        for x in range(width):
            below[x] = down[y, x] * (below[x] + rows[y + 1, x])
            result[y, x] += below[x]
    return result
