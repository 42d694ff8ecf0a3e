"""Each pixel's own log odds of being foreground, before its neighbours have a say."""

from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.kernels import F, clip, greater, in_bands, inline, kernel, lesser, rough_log, span
from vidmixlib.foreground.additions.shadows import (
    CORE,
    LEVELS,
    NO_SHADOW,
    darkening,
    hue_error,
    is_sunny,
    level,
)
from vidmixlib.foreground.background import COMPONENTS, VARIANCE, row_density, row_doubt
from vidmixlib.foreground.object_colours import cell

EVEN, NAT = 128, 16  # log odds are kept as the byte EVEN + NAT * log odds
PRIOR = F(-2.5)  # the log odds of foreground before a pixel is seen
LOWEST, HIGHEST = F(-3), F(3.5)  # no pixel is so sure that its neighbours cannot overrule it
TEXTURE = F(1.2)  # the weight of slopes that do not match the background's
UNEXPLAINED = F(0.3)  # the background's density, over the foreground's, below which a pixel has changed
SOFT, SOFT_IN_SUN = 0.6, 0.15  # the weight of faint shadows, before and after hard ones have been learned
CORE_HUE, RIM_HUE = F(6), F(24)  # the largest `hue_error`s; video bleeds an object's colour into a rim
FLAT = F(0.06)  # of the brightness: a shadow's core is no rougher than this
STARK = F(10)
_BLOCK = 8  # pixels: one 64-bit word of flags
_DENSITY, _EDGES, _ROUGHNESS, _FOREGROUND, _STARK, _KIND = range(
    COMPONENTS, COMPONENTS + 6
)  # rows of scratch


class Evidence(NamedTuple):
    """(H, W) uint8 maps. All but the first are 0 or 255."""

    log_odds: np.ndarray
    unexplained: np.ndarray  # by the background's mixture: an object or a shadow
    core: np.ndarray  # flat, and as dark as this scene's shadows
    rim: np.ndarray  # between that and unchanged


def weigh(
    planes: np.ndarray,
    state: np.ndarray,
    picture: np.ndarray,
    object_colours: np.ndarray,
    kinds: np.ndarray | None,
) -> Evidence:
    """Weigh a frame (3, H, W) against the background's `state` and `picture`, and the `object_colours` table.

    `kinds` is `Shadows.kinds`, or None to know nothing of shadows.
    """
    _, height, width = planes.shape
    maps = np.zeros((4, height, width), np.uint8)
    maps[0] = EVEN + NAT * LOWEST
    soft = 0.0 if kinds is None else SOFT_IN_SUN if is_sunny(kinds) else SOFT
    tables = object_colours, np.zeros(LEVELS + 1, F) if kinds is None else kinds

    def band(top: int, bottom: int) -> None:
        blocks = np.zeros(width // _BLOCK + 2, np.uint64)
        scratch = np.zeros((_KIND + 1, width), F), np.empty((2, width), np.uint32)
        _weigh(
            top, bottom, planes, state, picture, *tables, soft, maps, blocks, blocks.view(np.uint8), *scratch
        )

    in_bands(band, (height, width))
    return Evidence(*maps)


@kernel
def _weigh(
    top: int,
    bottom: int,
    planes: np.ndarray,
    state: np.ndarray,
    picture: np.ndarray,
    object_colours: np.ndarray,
    kinds: np.ndarray,
    soft: float,
    maps: np.ndarray,
    blocks: np.ndarray,
    doubtful: np.ndarray,
    work: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Most pixels are plainly background, so only runs of blocks with doubtful ones are weighed."""
    width = planes.shape[2]
    for y in range(top, bottom):
        row_doubt(state, planes, y, doubtful)
        block = 0
        while block * _BLOCK < width:
            start = block * _BLOCK
            while _is_weighed(blocks[block], blocks[block + 1], start < block * _BLOCK):
                block += 1
            stop, block = lesser(block * _BLOCK, width), block + 1
            if stop <= start:
                continue
            row_density(state, planes, y, start, stop, work)
            _row_texture(planes, state, picture, y, start, stop, work)
            for x in span(start, stop):
                indices[0, x] = cell(planes[0, y, x], planes[1, y, x], planes[2, y, x])
                indices[1, x] = level(darkening(planes[0, y, x], picture[0, y, x]))
            for x in span(start, stop):  # look-ups do not vectorise, so they get their own loop
                work[_FOREGROUND, x], work[_KIND, x] = object_colours[indices[0, x]], kinds[indices[1, x]]
            for x in span(start, stop):
                ratio = darkening(planes[0, y, x], picture[0, y, x])
                hue, variance = hue_error(
                    planes[1, y, x], planes[2, y, x], picture[1, y, x], picture[2, y, x], ratio
                )
                edge, foreground = work[_EDGES, x], work[_FOREGROUND, x]
                shaded = F(soft) * _soft_shadow(ratio, picture[0, y, x], hue + F(0.5) * edge, variance)
                texture = F(1) + TEXTURE * edge
                background = work[_DENSITY, x] / texture
                odds = rough_log(foreground * texture / (background + shaded + F(1e-20))) + PRIOR
                odds = clip(odds, LOWEST, HIGHEST) if doubtful[x] else LOWEST
                odds += F(1 / NAT) if (odds == HIGHEST) & (work[_STARK, x] > STARK) else F(0)
                changed = (background < UNEXPLAINED * foreground) & (doubtful[x] > 0)
                core = (work[_KIND, x] == CORE) & (hue < CORE_HUE) & (work[_ROUGHNESS, x] < FLAT)
                maps[0, y, x] = np.int32(F(EVEN + 0.5) + F(NAT) * odds)
                maps[1, y, x], maps[2, y, x] = 255 if changed else 0, 255 if changed & core else 0
                maps[3, y, x] = 255 if (work[_KIND, x] != NO_SHADOW) & (hue < RIM_HUE) else 0


@inline
def _is_weighed(flags: np.uint64, next_flags: np.uint64, in_run: bool) -> bool:
    """Whether a block has several doubtful pixels, or one beside another doubtful block."""
    several = (flags & (flags - np.uint64(1))) != 0
    return several or (flags != 0 and (in_run or next_flags != 0))


@inline
def _row_texture(
    planes: np.ndarray,
    state: np.ndarray,
    picture: np.ndarray,
    y: int,
    start: int,
    stop: int,
    work: np.ndarray,
) -> None:
    """Compare the luma around each pixel with the background's, darkened as the pixel itself is."""
    above, below = greater(y - 1, 0), lesser(y + 1, planes.shape[1] - 1)
    for left in span(greater(start - 1, 0), greater(lesser(stop - 1, planes.shape[2] - 2), 0)):
        x, right = left + np.uint64(1), left + np.uint64(2)
        luma, ground = planes[0, y, x], picture[0, y, x]
        ratio = lesser(darkening(luma, ground), F(1))
        west, east = (
            planes[0, y, left] - ratio * picture[0, y, left],
            planes[0, y, right] - ratio * picture[0, y, right],
        )
        north = planes[0, above, x] - ratio * picture[0, above, x]
        south = planes[0, below, x] - ratio * picture[0, below, x]
        along, down = picture[0, y, right] - picture[0, y, left], picture[0, below, x] - picture[0, above, x]
        error = (east - west) * (east - west) + (south - north) * (south - north)
        # An unchanged pixel gets no credit for the edge of an object beside it.
        error = lesser(error, F(2) * (luma - ground) * (luma - ground))
        noise = F(8) * (state[y, 0, VARIANCE, x] + F(3)) + F(0.25) * (along * along + down * down)
        work[_EDGES, x], work[_STARK, x] = error / noise, (luma - ground) * (luma - ground) / noise
        # The better neighbour on each axis counts, so that a shadow is flat right up to its edge.
        own = luma - ratio * ground
        steps = lesser(abs(west - own), abs(east - own)) + lesser(abs(north - own), abs(south - own))
        work[_ROUGHNESS, x] = steps / (abs(ground) + F(30))


@inline
def _soft_shadow(ratio: float, ground: float, distance: float, variance: float) -> float:
    """The density of a colour under shadows that take at most half the light, the fainter the likelier."""
    depth = greater(F(2) * ratio - F(1), F(0)) if ratio < F(1) else F(0)
    misfit = F(1) + distance * F(1 / 8)  # its fourth power is a Gaussian with heavy tails
    misfit *= misfit
    return depth / (misfit * misfit * (abs(ground) + F(1)) * variance * F(2 * np.pi))
