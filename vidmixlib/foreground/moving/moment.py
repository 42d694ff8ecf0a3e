"""A frame with its links to the frames before and after it, and what those say of it together."""

from dataclasses import dataclass, field

import numpy as np

from vidmixlib.foreground.moving.flow import Link, Picture, supported
from vidmixlib.foreground.moving.pooling import Neighbours


@dataclass(slots=True)
class Moment:
    """Its properties need one link at least. Their arrays are (h, w)."""

    picture: Picture
    back: Link | None = None
    forth: Link | None = None
    neighbours: Neighbours = field(init=False)

    def __post_init__(self) -> None:
        self.neighbours = Neighbours.of(self.picture.colours)

    @property
    def links(self) -> list[tuple[int, Link]]:
        """Each with the sign of its direction in time."""
        return [(sign, link) for sign, link in ((-1, self.back), (1, self.forth)) if link]

    @property
    def motion(self) -> np.ndarray:
        """Each cell's step forward in time, less the camera's."""
        steps = [link.residual * (sign / 2) for sign, link in self.links]
        return supported(steps[0] + steps[-1], self.picture)

    @property
    def parallax(self) -> complex:
        """The ground's, forward in time."""
        return sum(sign * link.parallax for sign, link in self.links) / len(self.links)

    @property
    def change(self) -> tuple[np.ndarray, np.ndarray]:
        """Its gain and surprise. A subject changes both ways in time, but ground that it covers only one."""
        (_, first), (_, last) = self.links[0], self.links[-1]
        return np.minimum(first.gain, last.gain), np.minimum(first.surprise, last.surprise)

    @property
    def swept(self) -> np.ndarray:
        """Where the camera's flow is not far less than a cell's own, so that the cell could be a stamp."""
        _, link = self.links[0]
        return abs(link.flow - link.residual) > abs(link.residual) / 2
