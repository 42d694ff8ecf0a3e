"""What `summarize` returns: every frame's scene and pose at each level, with panoramas and previews."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.labels import groups
from vidmixlib.panoramas.layout import Panorama, Part, compose, extent, side_by_side
from vidmixlib.storage import PathLike
from vidmixlib.summary import exports, shots
from vidmixlib.summary.records import POSE, TRANSITION, Preview, Recording, outlines
from vidmixlib.wording import counted

if TYPE_CHECKING:
    from vidmixlib.summary.hits import Hits


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """One cluster at one level of a summary. Clusters are numbered in order of first appearance."""

    summary: "Summary"
    level: int
    index: int
    views: np.ndarray  # the first-pass clusters that it holds
    rows: np.ndarray  # its frames, as rows of `summary.frames`

    @property
    def name(self) -> str:
        """The name given by `rename`, which holds at every level where the cluster is the same."""
        return self.summary.names.get(self._identity) or self._default_name()

    def rename(self, name: str) -> None:
        """An empty name restores the default."""
        self.summary.names[self._identity] = str(name)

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
        """The row in the middle of its longest visit."""
        longest = max(self.visits, key=len)
        return longest[len(longest) // 2]

    @property
    def children(self) -> list["Scene"]:
        """The clusters one level finer that it was merged from; none at level 0."""
        return self._relatives(self.level - 1) if self.level else []

    @property
    def parent(self) -> "Scene | None":
        return self._relatives(self.level + 1)[0] if self.level + 1 < self.summary.n_levels else None

    @cached_property
    def parts(self) -> list[Part]:
        """How its panorama is made from those of the default level."""
        summary = self.summary
        scenes = self._relatives(summary.default_level)
        if len(scenes[0].views) <= len(self.views):
            return side_by_side([scene.index for scene in scenes], summary.panoramas)
        points, whole = summary.outlines[self.rows], summary.panoramas[scenes[0].index]
        left, right = np.clip([points.real.min(), points.real.max()], 0, whole.width).tolist()
        top, bottom = np.clip([points.imag.min(), points.imag.max()], 0, whole.height).tolist()
        return [Part(scenes[0].index, left, top, max(right - left, 1), max(bottom - top, 1))]

    @property
    def size(self) -> tuple[float, float]:
        """The width and height of its panorama in source pixels, the unit of `Summary.poses`."""
        return extent(self.parts)

    def panorama(self) -> np.ndarray:
        """(height, width, 3) uint8 RGB, covering `size`."""
        return compose(self.parts, self.summary.panoramas)

    def write_clips(self, path: PathLike, max_size: tuple[int, int] | None = None) -> None:
        """Write all its visits, with their sound, as one .mp4 or .webm file that fits in `max_size`."""
        exports.write_scene_clips(self, path, max_size)

    @property
    def _identity(self) -> tuple[int, int]:
        """In a nested hierarchy, a cluster's first view and its number of views tell it from all others."""
        return int(self.views[0]), len(self.views)

    def _relatives(self, level: int) -> list["Scene"]:
        scenes = self.summary.scenes(level)
        return [scenes[index] for index in np.unique(self.summary.hierarchy[level, self.views])]

    def _default_name(self) -> str:
        """Unique across levels: "Scene 4", "Scene 4, part 2", that part's "Scene 4, part 2.1"; "Group 0"."""
        summary = self.summary
        first, *others = self._relatives(summary.default_level)
        if others:
            return f"Group {summary._group_numbers[self._identity]}"
        if first._identity == self._identity:
            return f"Scene {first.index}"
        part = self
        while (whole := part._relatives(part.level + 1)[0])._identity == self._identity:
            part = whole
        numbered = whole._identity != first._identity and not summary.names.get(whole._identity)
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
    names: dict[tuple[int, int], str] = field(default_factory=dict)  # set through `Scene.rename`
    # records.TRANSITION; any other shot begins with a cut. None if unknown, as in version 1 of the file
    transitions: np.ndarray | None = field(default_factory=lambda: np.zeros(0, TRANSITION))
    path: Path | None = None  # the file that it was loaded from, or last saved to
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
        return "\n".join([f"<Summary of {source}: {self.counts}>", *self.problems])

    @property
    def counts(self) -> str:
        """As in "250 frames, 6 shots, 1 scene"."""
        counts = len(self.frames), len(shots.shot_rows(self)), len(self.panoramas)
        return ", ".join(map(counted, counts, ("frame", "shot", "scene")))

    @property
    def problems(self) -> list[str]:
        """One line for each source, or part of one, that could not be read."""
        return [*self.failures, *(f"{video.name}: {loss}" for video in self.videos for loss in video.losses)]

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
