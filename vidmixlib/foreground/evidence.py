"""Each pixel's own log odds of being foreground, before its neighbours have a say."""

from typing import NamedTuple

import numpy as np

from vidmixlib.foreground.background import COMPONENTS, VARIANCE, row_density, row_doubt
from vidmixlib.foreground.kernels import F, clip, greater, in_bands, inline, kernel, lesser, rough_log, span
from vidmixlib.foreground.palette import cell
from vidmixlib.foreground.shadows import HUE_LIMIT, LEVELS, darkening, hue_error, level
from vidmixlib.foreground import background as B

EVEN, NAT = 128, 16  # log odds are kept as the byte EVEN + NAT * log odds
_BLOCK = 8  # pixels: one 64-bit word of flags
T = dict(
    prior=-1.5,
    low=-3,
    high=3.5,
    texture=0.3,
    soft=0.3,
    smooth=-2.5,
    edged=2,
    noise=8,
    slope=0.25,
    own=2,
    softedge=0.5,
    castedge=4,
    floor=3,
    sure=3e-4,
    unex=0.3,
)
_NO_BELIEF = np.zeros(LEVELS + 1, F)


class Evidence(NamedTuple):
    """Two (H, W) uint8 maps."""

    log_odds: np.ndarray
    shadow: np.ndarray  # 255 where a cast shadow explains the change


def weigh(
    planes: np.ndarray,
    state: np.ndarray,
    picture: np.ndarray,
    palette: np.ndarray,
    shadows: np.ndarray | None,
) -> Evidence:
    """Weigh a frame (3, H, W) against the background's `state` and `picture` and the `palette` table.

    `shadows` is `Shadows.belief`,
    or None for no shadow term.
    """
    evidence = Evidence(np.empty(planes.shape[1:], np.uint8), np.zeros(planes.shape[1:], np.uint8))
    belief, soft = (_NO_BELIEF, 0.0) if shadows is None else (shadows, float(T["soft"]))
    in_bands(
        _weigh_band,
        planes.shape[1:],
        planes,
        state,
        picture,
        palette,
        belief,
        soft,
        tuple(map(F, T.values())),
        B.FLOOR,
        *evidence,
    )
    return evidence


def _weigh_band(top: int, bottom: int, planes: np.ndarray, *arguments: object) -> None:
    width = planes.shape[2]
    doubtful = np.zeros(width // _BLOCK + 2, np.uint64)
    scratch = np.zeros((COMPONENTS + 4, width), F), np.empty((2, width), np.uint32)
    _weigh(top, bottom, planes, *arguments, doubtful, doubtful.view(np.uint8), *scratch)


_DENSITY, _EDGES, _FOREGROUND, _CAST = range(COMPONENTS, COMPONENTS + 4)  # rows of the scratch array


@kernel
def _weigh(
    top: int,
    bottom: int,
    planes: np.ndarray,
    state: np.ndarray,
    picture: np.ndarray,
    palette: np.ndarray,
    belief: np.ndarray,
    soft: float,
    P,
    floor,
    log_odds: np.ndarray,
    shadow: np.ndarray,
    blocks: np.ndarray,
    doubtful: np.ndarray,
    work: np.ndarray,
    indices: np.ndarray,
) -> None:
    (
        _PRIOR,
        _LOWEST,
        _HIGHEST,
        _TEXTURE,
        _,
        _SMOOTH,
        _EDGED,
        _NOISE,
        _SLOPE,
        _OWN,
        _SOFT_EDGE,
        _CAST_EDGE,
        _EDGE_FLOOR,
        _SURE,
        _UNEXPLAINED,
    ) = P
    height, width = planes.shape[1:]
    for y in range(top, bottom):
        above, below = greater(y - 1, 0), lesser(y + 1, height - 1)
        row_doubt(state, planes, y, doubtful, floor, _SURE)
        for x in range(width):
            log_odds[y, x] = np.int32(F(EVEN + 0.5) + F(NAT) * _LOWEST)
        block = 0
        while block * _BLOCK < width:  # most pixels are plainly background, and are spared the rest
            start = block * _BLOCK
            while blocks[block]:
                block += 1
            stop, block = lesser(block * _BLOCK, width), block + 1
            if stop <= start:
                continue
            row_density(state, planes, y, start, stop, work, floor)
            for left in span(greater(start - 1, 0), greater(lesser(stop - 1, width - 2), 0)):
                # How badly the slopes match those of the darkened background.
                x, right = left + np.uint64(1), left + np.uint64(2)
                ratio = lesser(darkening(planes[0, y, x], picture[0, y, x]), F(1))
                along, down = (
                    picture[0, y, right] - picture[0, y, left],
                    picture[0, below, x] - picture[0, above, x],
                )
                a = planes[0, y, right] - planes[0, y, left] - ratio * along
                b = planes[0, below, x] - planes[0, above, x] - ratio * down
                noise, change = (
                    _NOISE * (state[y, 0, VARIANCE, x] + _EDGE_FLOOR),
                    planes[0, y, x] - picture[0, y, x],
                )
                # An unchanged pixel gets no credit for the edge of an object beside it.
                error = lesser(a * a + b * b, _OWN * change * change)
                work[_EDGES, x] = error / (noise + _SLOPE * (along * along + down * down))
            for x in span(start, stop):
                indices[0, x] = cell(planes[0, y, x], planes[1, y, x], planes[2, y, x])
                indices[1, x] = level(darkening(planes[0, y, x], picture[0, y, x]))
            for x in span(start, stop):  # look-ups do not vectorise, so they get their own loop
                work[_FOREGROUND, x], work[_CAST, x] = palette[indices[0, x]], belief[indices[1, x]]
            for x in span(start, stop):
                ratio, edge, foreground = (
                    darkening(planes[0, y, x], picture[0, y, x]),
                    work[_EDGES, x],
                    work[_FOREGROUND, x],
                )
                hue, variance = hue_error(
                    planes[1, y, x], planes[2, y, x], picture[1, y, x], picture[2, y, x], ratio
                )
                shaded = F(soft) * _soft_shadow(ratio, picture[0, y, x], hue + _SOFT_EDGE * edge, variance)
                texture = F(1) + _TEXTURE * edge
                against = (work[_DENSITY, x] / texture + shaded) / texture + F(1e-20)
                odds = (
                    clip(rough_log(foreground / against) + _PRIOR, _LOWEST, _HIGHEST)
                    if doubtful[x]
                    else _LOWEST
                )
                share = work[_CAST, x] * clip(F(2) - F(2) / HUE_LIMIT * hue, F(0), F(1))
                shadow[y, x] = (
                    255
                    if (work[_DENSITY, x] < foreground * _UNEXPLAINED * texture) & (doubtful[x] > 0)
                    else 0
                )
                in_shadow = _SMOOTH + (_EDGED - _SMOOTH) * edge / (edge + _CAST_EDGE)
                odds -= share * greater(odds - in_shadow, F(0))
                log_odds[y, x] = np.int32(F(EVEN + 0.5) + F(NAT) * odds)


@inline
def _soft_shadow(ratio: float, ground: float, distance: float, variance: float) -> float:
    """The density of a colour under shadows that take at most half the light, the fainter the likelier."""
    depth = greater(F(2) * ratio - F(1), F(0)) if ratio < F(1) else F(0)
    misfit = F(1) + distance * F(1 / 8)  # its fourth power is a Gaussian with heavy tails
    misfit *= misfit
    return depth / (misfit * misfit * (abs(ground) + F(1)) * variance * F(2 * np.pi))
