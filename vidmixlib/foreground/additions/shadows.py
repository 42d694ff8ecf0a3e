"""Learning how dark this scene's cast shadows are.

A shadow and a grey car both darken the road and keep its hue, but only the shadow lets the road's texture
through. One pixel cannot show that. Thousands of equally darkened pixels can: their slopes agree in sign with
the background's more often than not.
"""

import numpy as np

from vidmixlib.alignment.kernels import F, clip, inline, kernel

LEVELS = 20  # steps of darkening between black and unchanged
NO_SHADOW, RIM, CORE = F(0), F(1), F(2)
_VOTING_HUE = F(8)  # the largest `hue_error` of a voter
_FORGETTING = 0.99  # for each review
_AGREEMENT = 0.22  # from 0 for chance to 1; a level with more is a shadow's
_SUNLIT = 13  # the lightest level of the sun's shadows
_FAINT = 16  # the first level too light for a hard shadow


class Shadows:
    """`kinds` (LEVELS + 1,) says what each level of darkening may be: a shadow's CORE, its RIM or neither."""

    def __init__(self) -> None:
        self.votes = np.zeros((2, LEVELS + 1))  # summed correlations of slopes, and their summed sizes
        self.kinds = np.zeros(LEVELS + 1, F)

    def learn(self, planes: np.ndarray, picture: np.ndarray, passing: np.ndarray) -> None:
        """Take votes from the pixels set in `passing` (H, W), which something moving has just changed."""
        self.votes *= _FORGETTING
        _vote(planes, picture, passing, self.votes)
        signed, sizes = (np.convolve(votes, [0.5, 1, 0.5], "same") for votes in self.votes)
        agreement = signed / (sizes + 100 + 0.03 * sizes.sum())  # thinly supported levels count for little
        cores = (agreement > _AGREEMENT) & (np.arange(LEVELS + 1) < _FAINT)
        # A shadow's rim passes through every level lighter than its core.
        self.kinds = np.where(cores, CORE, RIM * np.maximum.accumulate(cores))
        self.kinds[-1] = NO_SHADOW


def is_sunny(kinds: np.ndarray) -> bool:
    """Whether `Shadows.kinds` holds shadows as deep as the sun's."""
    return bool(kinds[_SUNLIT])


@inline
def darkening(luma: float, background: float) -> float:
    """The share of the background's brightness that is left."""
    return (luma + F(1)) / (abs(background) + F(1))


@inline
def level(ratio: float) -> np.uint32:
    """Where a darkening is in `Shadows.kinds`."""
    return np.uint32(np.int32(clip(ratio, F(0), F(1)) * F(LEVELS)))


@inline
def hue_error(cb: float, cr: float, ground_cb: float, ground_cr: float, ratio: float) -> tuple[float, float]:
    """The squared distance in chroma from the darkened background, in variances, and that variance."""
    blue, red = cb - ratio * ground_cb, cr - ratio * ground_cr
    variance = F(9) + F(0.02) * (ground_cb * ground_cb + ground_cr * ground_cr)
    return (blue * blue + red * red) / variance, variance


@kernel
def _vote(planes: np.ndarray, picture: np.ndarray, passing: np.ndarray, votes: np.ndarray) -> None:
    luma, ground = planes[0], picture[0]
    for y in range(1, passing.shape[0] - 1):
        for x in range(1, passing.shape[1] - 1):
            if passing[y, x]:
                ratio = darkening(luma[y, x], ground[y, x])
                a, b = luma[y, x + 1] - luma[y, x - 1], luma[y + 1, x] - luma[y - 1, x]
                c, d = ground[y, x + 1] - ground[y, x - 1], ground[y + 1, x] - ground[y - 1, x]
                seen, behind = a * a + b * b, c * c + d * d
                # The choice of voters is blind to the slopes' signs, so objects' votes cancel.
                smooth = seen < 50 + 2 * behind * ratio * ratio
                hue, _ = hue_error(
                    planes[1, y, x], planes[2, y, x], picture[1, y, x], picture[2, y, x], ratio
                )
                if ratio < 1 and smooth and hue < _VOTING_HUE:
                    correlation = (a * c + b * d) / np.sqrt((seen + 10) * (behind + 30))
                    votes[0, level(ratio)] += correlation
                    votes[1, level(ratio)] += abs(correlation)
