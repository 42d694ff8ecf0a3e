"""The whole per-pixel model, one frame at a time, at its own resolution."""

import math
from collections.abc import Collection
from typing import Self

import cv2
import numpy as np

from vidmixlib.foreground.absorption import Absorption
from vidmixlib.foreground.additions import spatial
from vidmixlib.foreground.additions.clutter import Clutter
from vidmixlib.foreground.additions.ghosts import Ghosts, is_relit
from vidmixlib.foreground.additions.lighting import DOUBT, Lighting
from vidmixlib.foreground.additions.look_ahead import empty_scene
from vidmixlib.foreground.additions.shadows import Shadows
from vidmixlib.foreground.additions.spatial import above, likely, widened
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
_SUDDEN = 0.08  # of the picture: so much newly changed in one frame may be a switch, and is looked at at once
_LOST_SECONDS = 2.0  # a view that is unrecognisable for so long is another
_LOST_SHARE = 0.7, 0.2  # of the picture changed: where the steadier still finds its landmarks, and where not
_LOST_MISFIT = 0.8  # the steadier's, above which it does not
_OTHER_LIGHT = 2.0  # past this gain, either way, the noise and contrast that the model learned are wrong
_REHEARSAL = 60  # samples
_TICK = 1e-6  # absorbs rounding in sums of frame times


class Model:
    """Starts from the (3, H, W) planes of one picture of the background. Its maps are in that one's place."""

    def __init__(self, planes: np.ndarray, without: Collection[str]) -> None:
        self._without = without
        self._rehearsing = False  # on samples so far apart that traffic can seem to stand
        self._start(planes)

    def _start(self, planes: np.ndarray) -> None:
        shape = planes.shape[1:]
        self.background, self.object_colours = Background(planes), ObjectColours(planes)
        self.absorption, self.ghosts = Absorption(planes), Ghosts(shape)
        self.steadier, self.lighting = Steadier(planes[0]), Lighting(shape)
        self.shadows, self.clutter = Shadows(), Clutter(shape)
        self.log_odds = np.zeros(shape, np.uint8)
        self.mask: np.ndarray = np.zeros(shape, np.uint8)
        self.changed: np.ndarray = np.zeros(shape, np.uint8)  # the mask and the shadows
        self.held = np.zeros(shape, np.uint8)  # where the background is hidden, with a margin
        self.frames = 0
        self.age = self.reviewed = self.kept_up = self.lost_for = 0.0  # seconds

    @classmethod
    def primed(
        cls, samples: list[np.ndarray], interval: float, later: list[np.ndarray], without: Collection[str]
    ) -> Self:
        """Start from the empty scene behind RGB frames `interval` seconds apart, and some `later` ones.

        The model then watches the samples backwards, to learn the shadows, the clutter and the objects'
        colours, and to end in the light of the first.
        """
        self = cls(to_planes(samples[0]), without)
        frames, count = np.empty((len(samples) + len(later), *self.background.picture.shape), np.int16), 0
        for rgb in (*samples, *later):
            planes, _ = self._normalise(rgb, forgiving=False)
            if count < len(samples) or not _is_other_light(self.lighting.gain):
                frames[count], count = np.rint(planes), count + 1
        picture, variances = empty_scene(frames[:count], len(samples))
        self._start(picture)
        self.background.trust(variances)
        self._rehearsing = True
        for rgb in samples[_REHEARSAL::-1]:
            self.learn(*self.classify(rgb), interval, math.inf)
        self._rehearsing = False
        return self

    def classify(self, rgb: np.ndarray) -> tuple[np.ndarray, Evidence]:
        """Set `mask` and `log_odds` for a frame. Returns what `learn` needs: its planes and its evidence."""
        picture, stirring = self.background.picture, self.clutter.stirring
        planes, unseen = self._normalise(rgb)
        kinds = None if "shadows" in self._without else self.shadows.kinds
        evidence = weigh(planes, self.background.state, picture, self.object_colours.table, kinds)
        if unseen is not None:
            evidence.log_odds[unseen] = EVEN - NAT // 2
        self.log_odds, cast = spatial.discount_shadows(evidence)
        unexplained = evidence.unexplained & ~stirring
        if "smoothing" in self._without:
            self.mask = likely(self.log_odds)
        else:
            stark = spatial.stark(self.log_odds) & ~stirring
            self.log_odds = spatial.smooth(self.log_odds, self.mask, stirring)
            self.mask = spatial.solidify(likely(self.log_odds), unexplained, cast) | stark
        self._clear_before = ~self.held
        self.changed, self.held = spatial.occupied(self.mask, unexplained)
        if unseen is not None:
            self.held[unseen] = 255
        return planes, evidence

    def learn(self, planes: np.ndarray, evidence: Evidence, elapsed: float, absorb_after: float) -> None:
        """Update on the frame just classified, `elapsed` seconds after the last. Ghosts leave its `mask`."""
        self.frames, self.age = self.frames + 1, self.age + elapsed
        self.lighting.learn(min(elapsed / _MEMORY, 1))
        sudden = self.changed & self._clear_before
        switched = "lighting" not in self._without and cv2.countNonZero(sudden) > _SUDDEN * sudden.size
        if switched and is_relit(planes, self.background.picture, sudden):
            self._dismiss(planes, widened(sudden, 5) & self._clear_before)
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
            if _is_other_light(self.lighting.familiar) and _is_other_light(self.lighting.gain):
                self.background = Background(to_planes(self.lighting.relight(self.background.picture)))
                self.lighting = Lighting(self.mask.shape)
            self.steadier.refer_to(self.background.picture[0])

    def coverage(self, planes: np.ndarray) -> np.ndarray:
        """The `mask` of the frame with these planes, with a soft outline: 128 is half covered."""
        if "smoothing" in self._without or not cv2.hasNonZero(self.mask):
            return self.mask
        return spatial.coverage(self.mask, planes, self.background.picture)

    def restart_if_lost(self, rgb: np.ndarray, elapsed: float) -> None:
        """Begin again from this frame if the view has stayed unrecognisable: a moved camera, or lights on."""
        lost = (
            cv2.countNonZero(self.changed)
            > _LOST_SHARE[int(self.steadier.misfit > _LOST_MISFIT)] * self.mask.size
        )
        self.lost_for = self.lost_for + elapsed if lost else 0.0
        if self.lost_for > min(_LOST_SECONDS, self.age / 2):  # a young model has little to lose
            self._start(to_planes(rgb))

    def _normalise(self, rgb: np.ndarray, forgiving: bool = True) -> tuple[np.ndarray, np.ndarray | None]:
        """A frame's planes in the background's place and light, and the part that it misses, if any."""
        picture = self.background.picture
        pose = AT_REST if "steadying" in self._without else self.steadier.find_pose(rgb)
        rgb = to_background(rgb, pose)
        if "lighting" not in self._without:
            self.lighting.follow(rgb, picture, self.held)
        if not forgiving:
            self.lighting.field[DOUBT] = 0
        planes = self.lighting.normalise(rgb, picture)
        if pose == AT_REST:
            return planes, None
        unseen = out_of_view(self.mask.shape, pose)
        np.copyto(planes, picture, where=unseen)
        return planes, unseen

    def _review(self, planes: np.ndarray, evidence: Evidence, absorb_after: float) -> None:
        elapsed, self.reviewed = self.age - self.reviewed, self.age
        picture, changed = self.background.picture, self.changed
        motion, noise = self.absorption.motion(planes)
        still, unexplained = ~above(motion, noise), evidence.unexplained
        if "shadows" not in self._without:
            self.shadows.learn(planes, picture, ~(widened(~(self.mask | unexplained), 3) | still))
        if "clutter" not in self._without:
            self.clutter.learn(changed | cv2.medianBlur(unexplained, 3), still, elapsed, self.age)
            if self._rehearsing:  # the variances have been measured, and people would seem restless too
                self.clutter.unrest[:] = 0
        parked = self.absorption.stationary(planes, changed, noise, elapsed, absorb_after)
        if parked is not None:
            self.background.install(planes, parked, 1.0)
        if "ghosts" not in self._without and not self.lost_for:
            ghosts = self.ghosts.find(planes, picture, changed, still)
            if ghosts is not None:
                self._dismiss(planes, ghosts)

    def _dismiss(self, planes: np.ndarray, where: np.ndarray) -> None:
        """Take the masked part of this frame for the background, which it was all along."""
        if self._rehearsing:
            return
        self.background.install(planes, where, 0.0)
        self.mask, self.changed = self.mask & ~where, self.changed & ~where


def _is_other_light(gains: np.ndarray) -> bool:
    return abs(np.log(gains).mean()) > math.log(_OTHER_LIGHT)
