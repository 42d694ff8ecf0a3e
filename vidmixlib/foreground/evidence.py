"""Each pixel's own log odds of being foreground, before its neighbours have a say."""

from typing import NamedTuple

import numpy as np

from vidmixlib.foreground.background import COMPONENTS, row_density, row_doubt
from vidmixlib.foreground.kernels import F, in_bands, inline, kernel, rough_log, unsigned_range
from vidmixlib.foreground.palette import cell
from vidmixlib.foreground.shadows import HUE_LIMIT, LEVELS, darkening, hue_error, level

EVEN, NAT = 128, 16  # log odds are kept as the byte EVEN + NAT * log odds
_BLOCK = 16  # pixels: two 64-bit words of flags
_PRIOR = F(-1.5)  # log odds of foreground
_LIMITS = (F(-3), F(3.5))  # no pixel is surer than this, so its neighbours can overrule it
_TEXTURE = F(0.3)  # how much edges that the background lacks count for an object
_SOFT_SHADOW = F(0.3)  # the weight of shadows that take at most half the light, which every scene has
_SHADOW_ODDS = (F(-2.5), F(2))  # of a pixel as dark as a cast shadow: when smooth, and when on a new edge


class Evidence(NamedTuple):
    """Two (H, W) uint8 maps."""

    log_odds: np.ndarray
    shadow: np.ndarray  # 255 where a cast shadow explains the change


def weigh(
    planes: np.ndarray,
    state: np.ndarray,
    picture: np.ndarray,
    palette: np.ndarray,
    clutter: np.ndarray,
    shadows: np.ndarray | None,
) -> Evidence:
    """Weigh a frame (3, H, W) against the background's `state` and `picture` and the `palette` table.

    `clutter` (H, W) is the weight of stray colours in each pixel's background. `shadows` is `Shadows.belief`,
    or None for no shadow term.
    """
    lowest = np.full(clutter.shape, round(EVEN + NAT * float(_LIMITS[0])), np.uint8)
    evidence = Evidence(lowest, np.zeros(clutter.shape, np.uint8))
    belief, soft = (np.zeros(LEVELS + 1, F), F(0)) if shadows is None else (shadows, _SOFT_SHADOW)
    in_bands(_weigh, clutter.shape, planes, state, picture, palette, clutter, belief, soft, *evidence)
    return evidence


@kernel
def _new_edges(luma: np.ndarray, ground: np.ndarray, y: int, errors: np.ndarray) -> None:
    """Fill `errors` (W,) with how badly row y's slopes match those of the darkened background."""
    above, below = max(y - 1, 0), min(y + 1, len(luma) - 1)
    for left in range(len(errors) - 2):
        x = left + 1
        ratio = min(darkening(luma[y, x], ground[y, x]), F(1))
        along, down = ground[y, x + 1] - ground[y, left], ground[below, x] - ground[above, x]
        a, b = luma[y, x + 1] - luma[y, left] - ratio * along, luma[below, x] - luma[above, x] - ratio * down
        errors[x] = (a * a + b * b) / (F(50) + F(0.25) * (along * along + down * down))


@kernel
def _weigh(
    top: int,
    bottom: int,
    planes: np.ndarray,
    state: np.ndarray,
    picture: np.ndarray,
    palette: np.ndarray,
    clutter: np.ndarray,
    belief: np.ndarray,
    soft: float,
    log_odds: np.ndarray,
    shadow: np.ndarray,
) -> None:
    width = clutter.shape[1]
    joints, background, edges = np.empty((COMPONENTS, width), F), np.empty(width, F), np.zeros(width, F)
    cells, levels = np.empty(width, np.uint32), np.empty(width, np.uint32)
    foreground, cast = np.empty(width, F), np.empty(width, F)
    doubtful = np.zeros((width // _BLOCK + 2) * _BLOCK, np.uint8)
    for y in range(top, bottom):
        row_doubt(state[y], planes, y, doubtful)
        _new_edges(planes[0], picture[0], y, edges)
        start, stop = _next_run(doubtful, 0, width)
        while start < stop:  # most pixels are plainly background, and are spared the rest
            row_density(state[y], planes, y, start, stop, joints, background)
            for x in unsigned_range(start, stop):
                cells[x] = cell(planes[0, y, x], planes[1, y, x], planes[2, y, x])
                levels[x] = level(darkening(planes[0, y, x], picture[0, y, x]))
            for x in unsigned_range(start, stop):  # look-ups do not vectorise, so they get their own loop
                foreground[x], cast[x] = palette[cells[x]], belief[levels[x]]
            for x in unsigned_range(start, stop):
                ratio = darkening(planes[0, y, x], picture[0, y, x])
                hue, variance = hue_error(
                    planes[1, y, x], planes[2, y, x], picture[1, y, x], picture[2, y, x], ratio
                )
                shaded = soft * _soft_shadow(ratio, picture[0, y, x], hue + edges[x], variance)
                against = background[x] + shaded + clutter[y, x] * foreground[x] + F(1e-20)
                odds = rough_log(foreground[x] * (F(1) + _TEXTURE * edges[x]) / against) + _PRIOR
                odds = min(max(odds, _LIMITS[0]), _LIMITS[1]) if doubtful[x] else _LIMITS[0]
                share = cast[x] * min(max(F(2) - F(2) / HUE_LIMIT * hue, F(0)), F(1))
                shadow[y, x] = 255 if (share > F(0.3)) & (odds > F(0)) & (ratio < F(0.8)) else 0
                odds -= share * max(odds - _odds_in_shadow(edges[x]), F(0))
                log_odds[y, x] = np.int32(F(EVEN + 0.5) + F(NAT) * odds)
            start, stop = _next_run(doubtful, stop, width)


@kernel
def _next_run(doubtful: np.ndarray, position: int, width: int) -> tuple[int, int]:
    """The next run of blocks that each hold a doubtful pixel. `doubtful` ends with a block of zeros."""
    words, block = doubtful.view(np.uint64), (position + _BLOCK - 1) // _BLOCK
    while block * _BLOCK < width and not (words[2 * block] | words[2 * block + 1]):
        block += 1
    start = block * _BLOCK
    while words[2 * block] | words[2 * block + 1]:
        block += 1
    return start, min(block * _BLOCK, width)


@inline
def _soft_shadow(ratio: float, ground: float, distance: float, variance: float) -> float:
    """The density of a colour under shadows that take at most half the light, the fainter the likelier."""
    depth = max(F(2) * ratio - F(1), F(0)) if ratio < F(1) else F(0)
    misfit = F(1) + distance * F(1 / 8)  # its fourth power is a Gaussian with heavy tails
    misfit *= misfit
    return depth / (misfit * misfit * (ground + F(1)) * variance * F(2 * np.pi))


@inline
def _odds_in_shadow(edge: float) -> float:
    smooth, edged = _SHADOW_ODDS
    return smooth + (edged - smooth) * edge / (edge + F(2))
