"""Switches for studying the method. Ordinary use needs none of them."""

import math
from dataclasses import dataclass
from numbers import Real

from vidmixlib.errors import InputError
from vidmixlib.frames.features import FeatureKind


@dataclass(frozen=True)
class Settings:
    """Each default is the full method; changing one shows what that part adds."""

    features: FeatureKind = "contrast"  # "raw" is the paper's input, the pixels themselves
    threshold: float = 0.3  # a view explains a frame above this log likelihood ratio a pixel and channel
    mask_overlays: bool = True  # ignore bars, date stamps and logos
    continuity: bool = True  # views that the camera ran through without a break are likely to be one place
    recursion: bool = True  # merge clusters whose latent images match
    zoom_and_roll: bool = True  # search those too when matching, and not only shifts
    close_loops: bool = True  # fit all the poses of a scene at once, so that they do not drift
    splitting: bool = True  # views that a scene's panorama would not show leave it

    def __post_init__(self) -> None:
        if self.features not in ("contrast", "raw"):
            raise InputError(f"features must be 'contrast' or 'raw', not {self.features!r}")
        if not isinstance(self.threshold, Real) or not math.isfinite(self.threshold):
            raise InputError(f"threshold must be a finite number, not {self.threshold!r}")
