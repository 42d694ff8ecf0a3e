"""What `summarize` returns: every frame's scene and pose at each level, with panoramas and previews."""

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.labels import groups
from vidmixlib.panoramas.layout import Panorama, Part, box_round, compose, extent, side_by_side
from vidmixlib.storage import PathLike
from vidmixlib.summary import exports, shots
from vidmixlib.summary.editing import log, replay, version_1
from vidmixlib.summary.editing.corrected import corrected
from vidmixlib.summary.editing.log import Edit
from vidmixlib.summary.moments import sharp_moment
from vidmixlib.summary.records import POSE, TRANSITION, Preview, Recording, outlines
from vidmixlib.wording import counted

if TYPE_CHECKING:
    from vidmixlib.summary.hits import Hits


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """One cluster at one level of a summary. Clusters are numbered in order of first appearance.

    A correction numbers them afresh. A `Scene` from before it keeps its old `index`, `views` and `rows`, but
    is named, merged and pictured as the cluster that now holds most of its frames.
    """

    summary: "Summary"
    level: int
    index: int
    views: np.ndarray  # the first-pass clusters that it holds
    rows: np.ndarray  # its frames, as rows of `summary.frames`

    @property
    def name(self) -> str:
        """The name given by `rename`, which holds at every level where the cluster is the same."""
        return self._given_name or self._default_name()

    def rename(self, name: str) -> None:
        """The name stays with this footage, in any later summary too. An empty one restores the default."""
        in_doubt = any(given.fate for given in self.summary._names.get(self._identity, []))
        if str(name) != self._given_name or in_doubt:
            self.summary._record(self._naming(str(name)))

    @property
    def duration(self) -> float:
        """Seconds on screen, in all."""
        return float(self.summary.durations[self.rows].sum())

    @cached_property
    def visits(self) -> list[range]:
        """Its unbroken stretches, as ranges of rows."""
        breaks = (np.diff(self.rows) > 1) | (np.diff(self.summary.frames["video"][self.rows]) > 0)
        return [range(run[0], run[-1] + 1) for run in np.split(self.rows, np.flatnonzero(breaks) + 1)]

    @property
    def key_frame(self) -> int:
        """The row of a sharp frame, as near as there is one to the middle of its longest visit."""
        return sharp_moment(self.summary, self.visits).start

    @property
    def children(self) -> list["Scene"]:
        """The clusters one level finer that it was merged from; none at level 0."""
        return self._relatives(self.level - 1) if self.level else []

    @property
    def parent(self) -> "Scene | None":
        return self._relatives(self.level + 1)[0] if self.level + 1 < self.summary.n_levels else None

    @property
    def parts(self) -> list[Part]:
        """How its panorama is made from those of the default level."""
        summary = self.summary
        scenes = self._relatives(summary.default_level)
        if len(scenes[0].views) <= len(self._now.views):
            return side_by_side([scene.index for scene in scenes], summary.panoramas)
        index = scenes[0].index
        return [box_round(summary.outlines[self._now.rows], index, summary.panoramas[index])]

    @property
    def size(self) -> tuple[float, float]:
        """The width and height of its panorama in source pixels, the unit of `Summary.poses`."""
        return extent(self.parts)

    def panorama(
        self, scale: float | None = None, *, crop: bool = False, transparent: bool = False, moments: int = 0
    ) -> np.ndarray:
        """(height, width, 3) uint8 RGB. With no arguments it is the stored picture, covering `size`.

        With any, it is painted afresh from the video, level, with `scale` (or 1) pixels for each of the
        source's. `crop` keeps the largest rectangle that is all picture, and `transparent` adds an alpha
        channel. The place is empty, or shows its subject at up to so many `moments`.
        """
        if scale is None and not (crop or transparent or moments):
            return compose(self.parts, self.summary.panoramas)
        from vidmixlib.summary.printing import print_scene

        return print_scene(self, 1 if scale is None else scale, crop, transparent, moments)

    def write_clips(self, path: PathLike, max_size: tuple[int, int] | None = None) -> None:
        """Write all its visits, with their sound, as one .mp4 or .webm file that fits in `max_size`."""
        exports.write_rows(self.summary, self._now.visits, path, max_size)

    @property
    def _identity(self) -> tuple[int, int]:
        """In a nested hierarchy, a cluster's first view and its number of views tell it from all others."""
        return int(self._now.views[0]), len(self._now.views)

    @property
    def _now(self) -> "Scene":
        """Itself, unless a correction has been made or undone since."""
        summary, scenes = self.summary, self.summary.scenes(self.level)
        if self.index < len(scenes) and scenes[self.index] is self:
            return self
        return scenes[np.bincount(summary.hierarchy[self.level, summary.frames["view"][self.rows]]).argmax()]

    @property
    def _given_name(self) -> str:
        return replay.full_name(self.summary._names.get(self._identity, []))

    @property
    def _footage(self) -> log.Footage:
        return tuple(map(self.summary._replay.anchors.stretch, self._now.visits))

    def _naming(self, name: str) -> Edit:
        first, *others = self._relatives(self.summary.default_level)
        kind = log.SCENE_NAME if first._identity == self._identity else log.PART_NAME
        return Edit(log.GROUP_NAME if others else kind, (self._footage,), name)

    def _relatives(self, level: int) -> list["Scene"]:
        scenes = self.summary.scenes(level)
        return [scenes[index] for index in np.unique(self.summary.hierarchy[level, self._now.views])]

    def _default_name(self) -> str:
        """Unique across levels: "Scene 4", "Scene 4, part 2", that part's "Scene 4, part 2.1"; "Group 0"."""
        summary = self.summary
        first, *others = self._relatives(summary.default_level)
        if others:
            return f"Group {summary._group_numbers[self._identity]}"
        if first._identity == self._identity:
            return f"Scene {first.index}"
        part = self._now
        while (whole := part._relatives(part.level + 1)[0])._identity == self._identity:
            part = whole
        numbered = whole._identity != first._identity and not whole._given_name
        return f"{whole.name}{'.' if numbered else ', part '}{whole.children.index(part) + 1}"

    def __repr__(self) -> str:
        visits = counted(len(self.visits), "visit")
        return f"<{self.name!r} at level {self.level}: {visits}, {self.duration:.1f} seconds>"


@dataclass(eq=False, repr=False)
class Summary:
    """The scenes of one or more videos. Wherever a `level` is taken, None is the one chosen for you."""

    videos: Sequence[Recording]
    frames: np.ndarray  # (frames,) records.FRAME, video after video
    hierarchy: np.ndarray  # (levels, views): each view's cluster. Level 0 is the finest, and levels nest
    default_level: int
    panoramas: Sequence[Panorama]  # one for each scene of the default level
    previews: Sequence[Preview]  # in order of row
    description_lengths: np.ndarray  # (levels,) nats, against describing every view alone
    failures: Sequence[str] = ()  # one line for each source that could not be read
    # records.TRANSITION; any other shot begins with a cut. None if unknown, as in version 1 of the file
    transitions: np.ndarray | None = field(default_factory=lambda: np.zeros(0, TRANSITION))
    path: Path | None = None  # the file that it was loaded from, or last saved to
    # (frames,) uint8: 10 ln of the power of a frame's finest detail, or 0 if it was not measured
    sharpness: np.ndarray | None = None
    edits: tuple[Edit, ...] = field(default=(), init=False)  # every name and correction, undone ones too
    former_pages: list[version_1.FormerPage] = field(default_factory=list, init=False)
    _uncorrected: "Summary | None" = field(default=None, init=False)
    _unsaved_reels: dict[str, np.ndarray] = field(default_factory=dict, init=False)  # of `find`'s index
    _scenes: dict[int, list[Scene]] = field(default_factory=dict, init=False)

    @property
    def n_levels(self) -> int:
        return len(self.hierarchy)

    def labels(self, level: int | None = None) -> np.ndarray:
        """(frames,): the scene of every frame, or -1 where it is blank."""
        return np.append(self.hierarchy[self._level(level)], -1)[self.frames["view"]]

    def scenes(self, level: int | None = None) -> list[Scene]:
        level = self._level(level)
        if level not in self._scenes:
            members = zip(groups(self.hierarchy[level]), groups(self.labels(level)), strict=True)
            self._scenes[level] = [Scene(self, level, index, *both) for index, both in enumerate(members)]
        return self._scenes[level]

    def poses(self, level: int | None = None) -> np.ndarray:
        """(frames, 4): x, y, zoom and angle on the panorama of each frame's scene; NaN where it is blank."""
        poses = np.column_stack([self.frames[name] for name in POSE]).astype(float)
        poses[self.frames["view"] < 0] = np.nan
        for scene in self.scenes(level):
            for part in scene.parts:
                rows = scene.rows if len(scene.parts) == 1 else self.scenes()[part.scene].rows
                poses[rows, :2] += part.x - part.left, part.y - part.top
        return poses

    @cached_property
    def outlines(self) -> np.ndarray:
        """(frames, 4): each frame's corners x + iy on its default-level panorama, clockwise from top left."""
        return outlines(self.frames, np.array([video.size for video in self.videos]))

    @cached_property
    def durations(self) -> np.ndarray:
        """(frames,): the seconds for which each frame is on screen."""
        video = self.frames["video"]
        nominal = 1 / np.array([recording.fps for recording in self.videos])[video]
        return np.where(np.diff(video, append=-1) == 0, np.diff(self.frames["time"], append=0), nominal)

    def frame_table(self, level: int | None = None) -> dict[str, np.ndarray]:
        """The columns of frames.csv. `pandas.DataFrame(summary.frame_table())` converts it."""
        names = np.array([video.name for video in self.videos], object)[self.frames["video"]]
        columns = {name: self.frames[name] for name in ("frame", "time", "shot")}
        poses = dict(zip(POSE, self.poses(level).T, strict=True))
        return {"video": names, **columns, "scene": self.labels(level), **poses}

    def scene_table(self, level: int | None = None) -> dict[str, np.ndarray]:
        """The columns of scenes.csv, but for the panorama's file."""
        scenes = self.scenes(level)
        keys = self.frames[[scene.key_frame for scene in scenes]]
        columns = {
            "scene": np.arange(len(scenes)),
            "name": np.array([scene.name for scene in scenes], object),
            "frames": [len(scene.rows) for scene in scenes],
            "duration": [scene.duration for scene in scenes],
            "visits": [len(scene.visits) for scene in scenes],
            "key_video": np.array([self.videos[video].name for video in keys["video"]], object),
            "key_frame": keys["frame"],
            "key_time": keys["time"],
            "width": [scene.size[0] for scene in scenes],
            "height": [scene.size[1] for scene in scenes],
        }
        return {name: np.asarray(values) for name, values in columns.items()}

    def shot_table(self, level: int | None = None) -> dict[str, np.ndarray]:
        """The columns of shots.csv: each shot's frames, times, time codes, scene and key frame."""
        return shots.shot_table(self, level)

    def key_frames(self) -> Iterator[exports.KeyFrame]:
        """One full-size frame for each shot, with its time, read again from the source."""
        return exports.key_frames(self)

    def write_timeline(self, path: PathLike, level: int | None = None) -> None:
        """Write the shots for a video editor, as OpenTimelineIO (.otio) or as an EDL (.edl)."""
        exports.write_timeline(self, path, level)

    def skim(self, level: int | None = None, seconds: float = exports.SKIM_SECONDS) -> list[range]:
        """A sharp excerpt of every scene, each within one shot, as ranges of rows in order."""
        return exports.skim(self, level, seconds)

    def write_skim(
        self,
        path: PathLike,
        level: int | None = None,
        seconds: float = exports.SKIM_SECONDS,
        max_size: tuple[int, int] | None = None,
    ) -> None:
        """Write the skim, with its sound, as one .mp4 or .webm file that fits in `max_size`."""
        exports.write_rows(self, self.skim(level, seconds), path, max_size)

    def row_at(self, time: float, video: int = 0) -> int:
        """The row of `frames` that is on screen at a time, in seconds, of one of `videos`."""
        rows = np.flatnonzero((self.frames["video"] == video) & (self.frames["time"] <= time + 1e-6))
        if not len(rows) or time >= self.frames["time"][rows[-1]] + self.durations[rows[-1]]:
            raise InputError(f"the summary has no frame of video {video} at {time} s")
        return int(rows[-1])

    def merge(self, *scenes: Scene | int) -> Scene:
        """Make one scene of several, given as themselves or by number, and return it."""
        chosen = list(dict.fromkeys(map(self._whole_scene, scenes)))
        if len(chosen) < 2:
            raise InputError("merging takes two or more different scenes")
        self._record(Edit(log.MERGE, tuple(scene._footage for scene in chosen)))
        return chosen[0]._now

    def move_out(self, visit: range) -> Scene:
        """Make a scene of its own from one of `Scene.visits`, or from a part of one, and return it."""
        fits = (
            isinstance(visit, range) and visit.step == 1 and 0 <= visit.start < visit.stop <= len(self.frames)
        )
        label = self.labels()[visit.start] if fits else -1
        if label < 0 or not any(visit[0] in own and visit[-1] in own for own in self.scenes()[label].visits):
            raise InputError(f"{visit!r} is not a range of rows within one visit to a scene")
        if len(visit) == len(self.scenes()[label].rows):
            raise InputError(f"{visit!r} is already a scene of its own")
        self._record(Edit(log.MOVE_OUT, ((self._replay.anchors.stretch(visit),),)))
        return self.scenes()[self.labels()[visit[len(visit) // 2]]]

    def add_cut(self, row: int) -> None:
        """Begin a new shot at a row of `frames`. Scenes are not affected."""
        self._set_cut(row, log.ADD_CUT)

    def remove_cut(self, row: int) -> None:
        """Join the shot that begins at a row of `frames` to the one before. Scenes are not affected."""
        self._set_cut(row, log.REMOVE_CUT)

    def undo(self, edit: Edit | None = None) -> Edit:
        """Take back the latest name or correction, or else one of `edits`, and return it."""
        standing = [each for each in self.edits if not each.undone and (edit is None or each.id == edit.id)]
        if not standing:
            raise InputError("there is nothing to undo")
        self.add_edits([replace(standing[-1], undone=True)])
        return standing[-1]

    def add_edits(self, source: "Summary | PathLike | Iterable[Edit]") -> None:
        """Take on the edits of another summary, a saved one, an edits.json or an output folder.

        Those that it has already are not made twice. `notes` then says which have changed their meaning.
        """
        from vidmixlib.summary.saving import edits_in

        if isinstance(source, (str, os.PathLike)):
            source = edits_in(source)
        if isinstance(source, Summary):
            source, pages = version_1.fingerprinted(source, self)
            self.former_pages = list({str(page["ids"]): page for page in self.former_pages + pages}.values())
        if (edits := log.joined(self.edits, source)) != self.edits:
            before = [edit for edit in self.edits if edit.kind in log.CORRECTIONS]
            self.edits = edits
            vars(self).pop("_replay", None)
            self._refresh(before != [edit for edit in edits if edit.kind in log.CORRECTIONS])

    @property
    def notes(self) -> list[str]:
        """One line for each name whose scene has split or merged, and each edit whose footage is not here."""
        return replay.notes(self._replay, self._names.values()) if self.edits else []

    def find(self, picture: PathLike | np.ndarray) -> "Hits":
        """The moments that show a picture's place, best first; none if it is not there.

        The first search reads the videos again, and keeps an index beside the summary's file, if it has one.
        """
        from vidmixlib.summary import hits, search_index
        from vidmixlib.video import read_picture

        rgb = read_picture(picture)  # before the long work, not after it
        index = search_index.open_index(self)
        for problem in index.problems:
            warnings.warn(f"not searched: {problem}", stacklevel=2)
        return hits.find(self, index, rgb)

    def save(self, path: PathLike) -> None:
        """Write one .npz file, which `vidmixlib.load` reads."""
        from vidmixlib.summary.saving import save

        save(self, path)

    def browse(self) -> Any:
        """The gallery, panorama and timeline browser, as a notebook widget."""
        from vidmixlib.view.browser import Browser

        return Browser(self)

    def _repr_jpeg_(self) -> bytes:
        from vidmixlib.view.sheet import contact_sheet

        return contact_sheet(self)

    def __repr__(self) -> str:
        source = repr(self.videos[0].name) if len(self.videos) == 1 else f"{len(self.videos)} videos"
        return "\n".join([f"<Summary of {source}: {self.counts}>", *self.problems, *self.notes])

    @property
    def counts(self) -> str:
        """As in "250 frames, 6 shots, 1 scene"."""
        counts = len(self.frames), len(shots.shot_rows(self)), len(self.panoramas)
        return ", ".join(map(counted, counts, ("frame", "shot", "scene")))

    @property
    def problems(self) -> list[str]:
        """One line for each source, or part of one, that could not be read."""
        return [*self.failures, *(f"{video.name}: {loss}" for video in self.videos for loss in video.losses)]

    @property
    def _found(self) -> "Summary":
        """As the model left it, with no edits."""
        if self._uncorrected is None:
            return replace(self)
        return replace(self._uncorrected, videos=self.videos, failures=self.failures)

    @cached_property
    def _replay(self) -> replay.Replay:
        state = replay.Replay(self._found)
        for edit in self.edits:
            state.apply(edit)
        return state

    @cached_property
    def _names(self) -> dict[tuple[int, int], list[replay.Given]]:
        return self._replay.names(self) if self.edits else {}

    def _record(self, edit: Edit) -> None:
        self._replay.apply(edit)
        self.edits += (edit,)
        self._refresh(edit.kind in log.CORRECTIONS)

    def _refresh(self, is_corrected: bool) -> None:
        """Bring all that depends on the edits up to date."""
        vars(self).pop("_names", None)
        if is_corrected:
            found = self._uncorrected = self._found
            now = corrected(found, self._replay.labels, self._replay.begins)
            self.frames, self.hierarchy, self.transitions = now.frames, now.hierarchy, now.transitions
            self.panoramas, self._scenes = now.panoramas, {}
            for name in ("outlines", "_group_numbers"):
                vars(self).pop(name, None)

    def _whole_scene(self, scene: Scene | int) -> Scene:
        scenes = self.scenes()
        if isinstance(scene, Scene) and scene.summary is self and scene._naming("").kind == log.SCENE_NAME:
            return scene._relatives(self.default_level)[0]
        if isinstance(scene, (int, np.integer)) and 0 <= scene < len(scenes):
            return scenes[scene]
        raise InputError(f"{scene!r} is not one of this summary's scenes, 0 to {len(scenes) - 1}")

    def _set_cut(self, row: int, kind: str) -> None:
        frames = self.frames
        if not isinstance(row, (int, np.integer)) or not 0 <= row < len(frames):
            raise InputError(f"row must be a whole number from 0 to {len(frames) - 1}, not {row!r}")
        if row == 0 or frames["video"][row] != frames["video"][row - 1]:
            raise InputError(f"row {row} is the first of its video, where a shot always begins")
        if self._replay.begins[row] == (kind == log.ADD_CUT):
            raise InputError(f"{'a shot already' if kind == log.ADD_CUT else 'no shot'} begins at row {row}")
        self._record(Edit(kind, ((self._replay.anchors.stretch(range(row, row)),),)))

    @cached_property
    def _group_numbers(self) -> dict[tuple[int, int], int]:
        """Groups are numbered through all levels, finest first."""
        coarser = (scene for at in range(self.default_level + 1, self.n_levels) for scene in self.scenes(at))
        found = (scene._identity for scene in coarser if len(scene._relatives(self.default_level)) > 1)
        return {identity: number for number, identity in enumerate(dict.fromkeys(found))}

    def _level(self, level: int | None) -> int:
        if level is None:
            return self.default_level
        if not isinstance(level, (int, np.integer)) or not -self.n_levels <= level < self.n_levels:
            raise InputError(
                f"level must be None or a whole number from 0 to {self.n_levels - 1}, not {level!r}"
            )
        return int(level) % self.n_levels
