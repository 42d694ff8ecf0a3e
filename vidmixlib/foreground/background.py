"""A small recursive Gaussian mixture for every pixel, in luma and chroma, with diagonal covariances.

The loops run along rows and hold no branches where it matters, so that they compile to vector instructions.
`RecursiveMixture`, batched over pixels, does the same slowly and is what the tests compare them with.
"""

from typing import Any

import numpy as np

from vidmixlib.alignment.kernels import F, greater, in_bands, inline, kernel, lesser, rough_log, span
from vidmixlib.mixtures.recursive import RecursiveMixture

COMPONENTS = 3  # at most; a slot with a count of zero is empty
COUNT, MEAN, VARIANCE, FIELDS = 0, 1, 4, 7  # where a component keeps its numbers
FLOOR = (F(4), F(2), F(2))  # added to the variances, so that none collapses
NEW_VARIANCE = (F(36), F(6), F(6))
NOVELTY = F(1e-6)  # a background pixel with a lower density starts a component
BROADEN = 1  # see `Background.learn`
SURE = 3e-4  # a density above any that the foreground has
MIN_WEIGHT = 0.002
MERGE_DIVERGENCE = 0.5  # nats
_PRIMED_COUNT = 8  # frames that a look ahead is worth
_EDGE_SPREAD = 0.25  # of the local range: a component made from one frame allows for the edges around it


class Background:
    """`state` is (H, COMPONENTS, FIELDS, W), heaviest first. `picture` (3, H, W) is the heaviest's mean."""

    def __init__(self, planes: np.ndarray) -> None:
        _, height, width = planes.shape
        self.state = np.zeros((height, COMPONENTS, FIELDS, width), F)
        self.picture = planes.copy()
        self.install(planes, np.ones((height, width), bool), 0.0)

    def learn(self, planes: np.ndarray, held: np.ndarray, forgetting: float, rows: slice) -> None:
        """One recursive EM step on `rows`. Where `held` (H, W) is 255, pixels neither learn nor forget.

        Where it is BROADEN they start no component, so that those they have widen to take in every colour.
        """
        chosen = range(len(held))[rows]

        def band(start: int, stop: int) -> None:
            part, work = chosen[start:stop], np.empty((COMPONENTS + 1, held.shape[1]), F)
            _learn(
                part.start,
                part.stop,
                part.step,
                self.state,
                self.picture,
                planes,
                held,
                forgetting,
                work,
            )

        in_bands(band, (len(chosen), held.shape[1]))

    def install(self, planes: np.ndarray, where: np.ndarray, old_count: float) -> None:
        """Make the frame's colour the main component `where` is set; the last one stays, with `old_count`."""
        _install(self.state, self.picture, planes, where.view(np.uint8), old_count)

    def trust(self, variances: np.ndarray) -> None:
        """Replace a new model's guessed variances by (3, H, W) ones that a look ahead has measured."""
        self.state[:, 0, COUNT], self.state[:, 0, VARIANCE:] = _PRIMED_COUNT, variances.transpose(1, 0, 2)

    def tidy(self) -> None:
        """Merge components that have drifted together, and remove those that are seldom seen."""
        _tidy(self.state)

    def mixtures(self, rows: Any = slice(None), columns: Any = slice(None)) -> RecursiveMixture:
        """A copy of the chosen pixels' mixtures."""
        state = self.state.transpose(0, 3, 1, 2)[rows, columns]
        covariances = state[..., VARIANCE:, None] * np.eye(3)
        return RecursiveMixture(
            state[..., COUNT], state[..., MEAN:VARIANCE], covariances, floor=FLOOR, diagonal=True
        )


@inline
def _gaussian(a: float, b: float, c: float, va: float, vb: float, vc: float) -> float:
    """The density at offsets a, b and c from the mean, given their variances."""
    inverse_volume = F(1) / (va * vb * vc)
    distance = (a * a * vb * vc + va * (b * b * vc + c * c * vb)) * inverse_volume
    # exp(-distance / 2) as a Taylor polynomial to the 64th power: libm's exp does not vectorise.
    u = lesser(distance, F(60)) * F(-1 / 128)
    power = F(1) + u * (F(1) + u * (F(1 / 2) + u * (F(1 / 6) + u * F(1 / 24))))
    for _ in range(6):
        power *= power
    return power * np.sqrt(inverse_volume) * F((2 * np.pi) ** -1.5)


@inline
def row_density(
    state: np.ndarray, planes: np.ndarray, y: int, start: int, stop: int, work: np.ndarray
) -> None:
    """Fill `work` with a row for each component's count times density, then one for the mixture's density."""
    for k in range(COMPONENTS):
        for x in span(start, stop):
            work[k, x] = state[y, k, COUNT, x] * _gaussian(
                planes[0, y, x] - state[y, k, MEAN, x],
                planes[1, y, x] - state[y, k, MEAN + 1, x],
                planes[2, y, x] - state[y, k, MEAN + 2, x],
                state[y, k, VARIANCE, x] + FLOOR[0],
                state[y, k, VARIANCE + 1, x] + FLOOR[1],
                state[y, k, VARIANCE + 2, x] + FLOOR[2],
            )
    for x in span(start, stop):
        count = state[y, 0, COUNT, x] + state[y, 1, COUNT, x] + state[y, 2, COUNT, x]
        work[COMPONENTS, x] = (work[0, x] + work[1, x] + work[2, x]) / count


@inline
def row_doubt(state: np.ndarray, planes: np.ndarray, y: int, doubtful: np.ndarray) -> None:
    """Set `doubtful` (W,) to 0 where the main component alone settles that a pixel is background, else 1."""
    limit = F(-2 * np.log(SURE) - 3 * np.log(2 * np.pi))
    for x in range(state.shape[3]):
        scaled, volume = (
            F(0),
            F(1),
        )  # the squared distance times the product of the variances, and that product
        for c in range(3):
            offset, variance = (
                planes[c, y, x] - state[y, 0, MEAN + c, x],
                state[y, 0, VARIANCE + c, x] + FLOOR[c],
            )
            scaled, volume = scaled * variance + offset * offset * volume, volume * variance
        doubtful[x] = scaled > volume * (limit - rough_log(volume))


@kernel
def _learn(
    top: int,
    bottom: int,
    stride: int,
    state: np.ndarray,
    picture: np.ndarray,
    planes: np.ndarray,
    held: np.ndarray,
    forgetting: float,
    work: np.ndarray,
) -> None:
    width = held.shape[1]
    for y in range(top, bottom, stride):
        row_density(state, planes, y, np.int64(0), width, work)
        for x in range(width):  # a pixel's scale turns joints into responsibilities; it is -1 for a novelty
            scale = F(1) / (work[0, x] + work[1, x] + work[2, x] + F(1e-30))
            novel = (work[COMPONENTS, x] < NOVELTY) & (held[y, x] != BROADEN)
            work[COMPONENTS, x] = F(0) if held[y, x] > BROADEN else F(-1) if novel else scale
        for k in range(COMPONENTS):
            for x in range(width):  # S = alpha * S + P; the step is P / S
                responsibility = work[k, x] * greater(work[COMPONENTS, x], F(0))
                count = (
                    state[y, k, COUNT, x] * (F(1) if held[y, x] > BROADEN else F(forgetting)) + responsibility
                )
                state[y, k, COUNT, x], work[k, x] = count, responsibility / greater(count, F(1e-30))
            for c in range(3):
                for x in range(width):
                    step, offset = work[k, x], planes[c, y, x] - state[y, k, MEAN + c, x]
                    variance = (F(1) - step) * (state[y, k, VARIANCE + c, x] + step * offset * offset)
                    state[y, k, MEAN + c, x] += step * offset
                    state[y, k, VARIANCE + c, x] = greater(variance, F(1e-9))  # denormal numbers are slow
        for x in span(np.int64(0), width):
            if work[COMPONENTS, x] < 0:
                state[y, 2, COUNT, x] = 1
                for c in range(3):
                    state[y, 2, MEAN + c, x], state[y, 2, VARIANCE + c, x] = planes[c, y, x], NEW_VARIANCE[c]
            if (state[y, 1, COUNT, x] > state[y, 0, COUNT, x]) | (
                state[y, 2, COUNT, x] > state[y, 1, COUNT, x]
            ):
                _sort(state, y, x)
        for c in range(3):
            for x in range(width):
                picture[c, y, x] = state[y, 0, MEAN + c, x]


@kernel
def _install(
    state: np.ndarray, picture: np.ndarray, planes: np.ndarray, where: np.ndarray, old_count: float
) -> None:
    height, width = where.shape
    for y in range(height):
        for x in range(width):
            if not where[y, x]:
                continue
            for f in range(FIELDS):
                state[y, 1, f, x] = state[y, 0, f, x]
            state[y, 0, COUNT, x], state[y, 1, COUNT, x], state[y, 2, COUNT, x] = 2, old_count, 0
            for c in range(3):
                low = high = state[y, 0, MEAN + c, x] = picture[c, y, x] = planes[c, y, x]
                for i in range(greater(y - 1, 0), lesser(y + 2, height)):
                    for j in range(greater(x - 1, 0), lesser(x + 2, width)):
                        low, high = lesser(low, planes[c, i, j]), greater(high, planes[c, i, j])
                state[y, 0, VARIANCE + c, x] = NEW_VARIANCE[c] + (_EDGE_SPREAD * (high - low)) ** 2


@inline
def _sort(state: np.ndarray, y: int, x: int) -> None:
    for k in (1, 0, 1):
        if state[y, k + 1, COUNT, x] > state[y, k, COUNT, x]:
            for f in range(FIELDS):
                state[y, k, f, x], state[y, k + 1, f, x] = state[y, k + 1, f, x], state[y, k, f, x]


@kernel
def _tidy(state: np.ndarray) -> None:
    for y in range(state.shape[0]):
        for x in span(np.int64(0), state.shape[3]):
            if state[y, 1, COUNT, x] == 0:
                continue
            total = state[y, 0, COUNT, x] + state[y, 1, COUNT, x] + state[y, 2, COUNT, x]
            for i, j in ((0, 1), (0, 2), (1, 2)):
                if state[y, j, COUNT, x] < MIN_WEIGHT * total or state[y, i, COUNT, x] == 0:
                    state[y, j, COUNT, x] *= state[y, j, COUNT, x] >= MIN_WEIGHT * total
                    continue
                divergence = F(0)  # the mean of the two Kullback-Leibler divergences
                for c in range(3):
                    a, b = state[y, i, VARIANCE + c, x] + FLOOR[c], state[y, j, VARIANCE + c, x] + FLOOR[c]
                    gap = state[y, j, MEAN + c, x] - state[y, i, MEAN + c, x]
                    divergence += ((a - b) * (a - b) + (a + b) * gap * gap) / (F(4) * a * b)
                if divergence < MERGE_DIVERGENCE:
                    state[y, i, COUNT, x] += state[y, j, COUNT, x]
                    share, state[y, j, COUNT, x] = state[y, j, COUNT, x] / state[y, i, COUNT, x], 0
                    for c in range(3):
                        gap = state[y, j, MEAN + c, x] - state[y, i, MEAN + c, x]
                        state[y, i, MEAN + c, x] += share * gap
                        own = (1 - share) * (state[y, i, VARIANCE + c, x] + share * gap * gap)
                        state[y, i, VARIANCE + c, x] = own + share * state[y, j, VARIANCE + c, x]
            _sort(state, y, x)
