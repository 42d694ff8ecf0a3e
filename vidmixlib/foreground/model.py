"""The whole per-pixel model, one frame at a time, at its own resolution."""

import math
from collections.abc import Collection
from typing import Self

import cv2
import numpy as np

from vidmixlib.foreground.absorption import Absorption, obvious_ghosts
from vidmixlib.foreground.additions.clutter import Clutter
from vidmixlib.foreground.additions.lighting import Lighting
from vidmixlib.foreground.additions.look_ahead import most_revisited
from vidmixlib.foreground.additions.shadows import Shadows, is_sunny
from vidmixlib.foreground.additions.spatial import (
    above,
    discount_shadows,
    likely,
    occupied,
    smooth,
    solidify,
    widened,
)
from vidmixlib.foreground.additions.steadying import AT_REST, Steadier, out_of_view, to_background
from vidmixlib.foreground.background import BROADEN, Background
from vidmixlib.foreground.evidence import EVEN, NAT, Evidence, weigh
from vidmixlib.foreground.object_colours import ObjectColours
from vidmixlib.video.colour import to_planes

ADDITIONS = ("smoothing", "shadows", "ghosts", "lighting", "steadying", "clutter")  # to the slides' model
_MEMORY = 20.0  # seconds in which the background forgets by a factor of e
_REVIEW, _UPKEEP = 0.2, 1.0  # seconds between the slower steps
_TURNS, _TURN_SECONDS = 8, 0.6  # rows take turns to learn: at most this many, at most this far apart
_YOUTH = 8  # frames for which every row learns; each as many again adds a turn
_LOST_SHARE, _LOST_GAIN, _LOST_SECONDS = 0.7, (0.3, 2.0), 2.0
_TICK = 1e-6  # absorbs rounding in sums of frame times


class Model:
    """Starts from one (H, W, 3) uint8 picture of the background. Its maps are in that picture's place."""

    def __init__(self, rgb: np.ndarray, without: Collection[str]) -> None:
        self._without = without
        self._start(rgb)

    def _start(self, rgb: np.ndarray) -> None:
        planes, shape = to_planes(rgb), rgb.shape[:2]
        self.background, self.object_colours, self.absorption = (
            Background(planes),
            ObjectColours(planes),
            Absorption(planes),
        )
        self.steadier, self.lighting = Steadier(planes[0]), Lighting(shape)
        self.shadows, self.clutter = Shadows(), Clutter(shape)
        self.log_odds = np.zeros(shape, np.uint8)
        self.mask: np.ndarray = np.zeros(shape, np.uint8)
        self.changed: np.ndarray = np.zeros(shape, np.uint8)  # the mask and the shadows
        self.held = np.zeros(shape, np.uint8)  # where the background is hidden, with a margin
        self.frames = 0
        self.age = self.reviewed = self.kept_up = self.lost_for = 0.0  # seconds

    @classmethod
    def primed(cls, samples: list[np.ndarray], interval: float, without: Collection[str]) -> Self:
        """Start from the colours that recur in frames `interval` seconds apart, then watch those backwards.

        Whatever still stands in the background is found to be a ghost when it is seen to leave, and the model
        ends in the light of the first frame.
        """
        first = cls(samples[0], without)
        empty_scene = most_revisited([first.lighting.remove_exposure(first._follow(rgb)) for rgb in samples])
        self = cls(empty_scene.rgb, without)
        self.background.refine(empty_scene.counts, empty_scene.variances)
        for rgb in reversed(samples):
            planes, evidence = self.classify(rgb)
            self.learn(planes, evidence, interval, math.inf)
            ghosts = (
                None if "ghosts" in without else obvious_ghosts(planes, self.background.picture, self.changed)
            )
            if ghosts is not None:
                self.background.install(planes, ghosts, 0.0)
        self.absorption.cusum[:] = 0
        return self

    def classify(self, rgb: np.ndarray) -> tuple[np.ndarray, Evidence]:
        """Set `mask` and `log_odds` for a frame. Returns what `learn` needs: its planes and its evidence."""
        picture, stirring = self.background.picture, self.clutter.stirring
        planes = self.lighting.normalise(self._follow(rgb), picture)
        pose = self.steadier.pose
        unseen = None if pose == AT_REST else out_of_view(self.mask.shape, pose)
        if unseen is not None:
            np.copyto(planes, picture, where=unseen)
        kinds = None if "shadows" in self._without else self.shadows.kinds
        evidence = weigh(planes, self.background.state, picture, self.object_colours.table, kinds)
        if unseen is not None:
            evidence.log_odds[unseen] = EVEN - NAT // 2
        self.log_odds, cast = discount_shadows(evidence)
        unexplained = evidence.unexplained & ~stirring
        if "smoothing" in self._without:
            self.mask = likely(self.log_odds)
        else:
            self.log_odds = smooth(self.log_odds, self.mask, stirring)
            self.mask = solidify(likely(self.log_odds), unexplained, cast, is_sunny(self.shadows.kinds))
        self.changed, self.held = occupied(self.mask, unexplained)
        if unseen is not None:
            self.held[unseen] = 255
        return planes, evidence

    def learn(self, planes: np.ndarray, evidence: Evidence, elapsed: float, absorb_after: float) -> None:
        """Update on the frame just classified, which came `elapsed` seconds after the one before."""
        self.frames, self.age = self.frames + 1, self.age + elapsed
        self.lighting.remember()
        turns = max(1, min(_TURNS, self.frames // _YOUTH + 1, int(_TURN_SECONDS / elapsed)))
        forgetting = max(math.exp(-elapsed * turns / _MEMORY), 0.5)
        rows = slice(self.frames % turns, None, turns)
        calm = self.clutter.calm
        self.background.learn(planes, self.held & calm | BROADEN & ~calm, forgetting, rows)
        if self.age - self.reviewed >= _REVIEW - _TICK:
            self._review(planes, evidence, absorb_after)
        if self.age - self.kept_up >= _UPKEEP - _TICK:
            self.kept_up = self.age
            self.object_colours.learn(planes, self.mask)
            self.background.tidy()
            self.steadier.refer_to(self.background.picture[0])

    def restart_if_lost(self, rgb: np.ndarray, elapsed: float) -> None:
        """Begin again from this frame if the view has stayed unrecognisable: a moved camera, or lights on."""
        flooded = cv2.countNonZero(self.changed) > _LOST_SHARE * self.mask.size
        lost = flooded or not _LOST_GAIN[0] < self.lighting.exposure[1] < _LOST_GAIN[1]
        self.lost_for = self.lost_for + elapsed if lost else 0.0
        if self.lost_for > min(_LOST_SECONDS, self.age / 2):  # a young model has little to lose
            self._start(rgb)

    def _follow(self, rgb: np.ndarray) -> np.ndarray:
        """Follow the camera and the light, and return the frame in the background's place."""
        if "steadying" not in self._without:
            rgb = to_background(rgb, self.steadier.find_pose(rgb))
        if "lighting" not in self._without:
            self.lighting.follow(rgb, self.background.picture, self.held)
        return rgb

    def _review(self, planes: np.ndarray, evidence: Evidence, absorb_after: float) -> None:
        elapsed, self.reviewed = self.age - self.reviewed, self.age
        picture, changed = self.background.picture, self.changed
        motion, noise = self.absorption.motion(planes)
        still, unexplained = ~above(motion, noise), evidence.unexplained
        if "shadows" not in self._without:
            self.shadows.learn(planes, picture, ~(widened(~(self.mask | unexplained), 3) | still))
        if "clutter" not in self._without:
            self.clutter.learn(changed | cv2.medianBlur(unexplained, 3), still, elapsed, self.age)
        parked = self.absorption.stationary(planes, changed, noise, elapsed, absorb_after)
        if parked is not None:
            self.background.install(planes, parked, 1.0)
        if "ghosts" not in self._without:
            ghosts = self.absorption.ghosts(planes, picture, changed, still)
            if ghosts is not None:
                self.background.install(planes, ghosts, 0.0)
