"""Blocks of samples as arrays: the features of each, and how it differs from the one before."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from vidmixlib.alignment.kernels import kernel
from vidmixlib.frames.features import CELL, cell_means, local_contrast, shrunk_ycc
from vidmixlib.frames.motion import cell_changes, compare
from vidmixlib.frames.overlays import OverlayFinder, bar_widths
from vidmixlib.frames.sampling import Samples

_LOOK_AHEAD = 2  # blocks; an overlay shows itself only once the picture behind it has changed
_FOLLOWED = 0.4  # unexplained share
_PLAIN = 0.06  # a frame whose features hold less energy a pixel than this has too little to change


@dataclass(frozen=True)
class Block:
    """Consecutive samples at the model's size (h, w), and on a coarse grid of cells (H, W)."""

    rows: np.ndarray  # as in `Samples`, like the next four
    times: np.ndarray
    thumbnails: np.ndarray
    pictures: list[np.ndarray | None]
    passed: list[list[float]]
    framings: np.ndarray  # (n, 2) the frame's pose on its thumbnail, which may be a window in a layout
    bars: np.ndarray  # (n, 2) pixels of black above and below, and at the sides
    visible: np.ndarray  # (n, h, w) uint8: 0 under bars and overlays, else 1
    features: np.ndarray  # (n, 3, h, w) local contrast
    cells: np.ndarray  # (n, 5, H, W) the share that is visible; and times it luma, two chromas and detail
    shifts: np.ndarray  # (n,) complex: the camera's since the sample before, in pixels
    changes: np.ndarray  # (n, 2, H, W) since then, with that shift undone: see `cell_changes`

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> "Block":
        return Block(*(getattr(self, field.name)[part] for field in fields(self)))

    @classmethod
    def join(cls, blocks: Sequence["Block"]) -> "Block":
        columns: list[Any] = [[getattr(block, field.name) for block in blocks] for field in fields(cls)]
        columns = [
            sum(parts, []) if isinstance(parts[0], list) else np.concatenate(parts) for parts in columns
        ]
        return cls(*columns)

    @cached_property
    def gaps(self) -> np.ndarray:
        """(n,) frames since the sample before."""
        return np.array([len(times) + 1 for times in self.passed])

    @cached_property
    def seen(self) -> np.ndarray:
        """(n,) the share of each frame that is visible; never quite 0."""
        return self.cells[:, 0].mean((1, 2)).clip(min=1e-3)

    @cached_property
    def unexplained(self) -> np.ndarray:
        """(n,) the share of each sample's features that the one before does not explain; 0.7 if unrelated."""
        difference, energy = self.changes.mean((2, 3)).T
        return difference / (energy + _PLAIN * self.seen)

    @cached_property
    def followed(self) -> np.ndarray:
        """(n,) `shifts`, but 0 where they explain too little to be believed."""
        return self.shifts * (self.unexplained < _FOLLOWED)

    @cached_property
    def colours(self) -> np.ndarray:
        """(n, 3, H * W) each cell's luma and chromas."""
        return self.cells[:, 1:4].reshape(len(self), 3, -1)

    @cached_property
    def ranked_colours(self) -> np.ndarray:
        """(n, 3, H * W) the same values in rising order, which moving about does not change."""
        return np.sort(self.colours, axis=2)

    def recolouring(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        """The grey levels by which the colours of some samples differ from others', wherever they lie."""
        return (
            np.abs(self.ranked_colours[later] - self.ranked_colours[earlier]).mean(2).sum(1)
            / self.seen[later]
        )

    @cached_property
    def detail(self) -> np.ndarray:
        """(n, H * W) each cell's mean square difference between pixels and their surround."""
        return self.cells[:, 4].reshape(len(self), -1)


def measure(stream: Iterable[Samples], mask_overlays: bool = True) -> Iterator[Block]:
    """Give each sample its features, with bars and overlays masked, and its motion."""
    finder, waiting, before = OverlayFinder(), deque[Samples](), None
    for samples in chain(stream, [None]):
        if samples:
            waiting.append(samples)
            if mask_overlays:
                finder.observe(samples.thumbnails)
        while len(waiting) > (_LOOK_AHEAD if samples else 0):
            oldest = waiting.popleft()
            # The sample before is measured again, so that a new overlay does not look like change.
            thumbnails = np.concatenate(
                [oldest.thumbnails[:1] if before is None else before, oldest.thumbnails]
            )
            visible, framings = finder.uncover(thumbnails)
            measured = _measured(thumbnails, visible, mask_overlays)
            yield Block(*oldest._replace(thumbnails=thumbnails[1:]), framings[1:], *measured)
            before = oldest.thumbnails[-1:]


def _measured(thumbnails: np.ndarray, visible: np.ndarray, find_bars: bool) -> tuple[np.ndarray, ...]:
    """A block's fields from `bars` on, for all thumbnails but the first."""
    count, height, width = visible.shape
    features, bars = np.empty((count, 3, height, width), np.float32), np.zeros((count, 2), np.int64)
    cells = np.zeros((count, 5, height // CELL, width // CELL), np.float32)
    _describe(thumbnails, find_bars, bars, visible, features, cells)
    shifts = compare(features[:-1, 0], features[1:, 0])[0]
    changes = np.zeros((count - 1, 2, *cells.shape[2:]), np.float32)
    cell_changes(features, visible, shifts, changes)
    return bars[1:], visible[1:], features[1:], cells[1:], shifts, changes


@kernel
def _describe(
    thumbnails: np.ndarray,
    find_bars: bool,
    bars: np.ndarray,
    visible: np.ndarray,
    features: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Take the bars out of `visible`, and fill the other arrays."""
    count, height, width = visible.shape
    seen = np.empty((height, width), np.float32)
    for i in range(count):
        top, left = bar_widths(thumbnails[i]) if find_bars else (0, 0)
        top, left = bars[i, 0], bars[i, 1] = (top + 1) // 2, (left + 1) // 2
        for y in range(height):
            for x in range(width):
                visible[i, y, x] &= (top <= y) & (y < height - top) & (left <= x) & (x < width - left)
                seen[y, x] = visible[i, y, x]
        pixels = shrunk_ycc(thumbnails[i])
        contrast, power = local_contrast(pixels, seen)
        source, target = contrast.reshape(-1), features[i].reshape(-1)
        for k in range(len(target)):
            target[k] = source[k]
        cell_means(seen, seen, cells[i, 0])
        for c in range(3):
            cell_means(pixels[c], seen, cells[i, c + 1])
        cell_means(power, seen, cells[i, 4])
