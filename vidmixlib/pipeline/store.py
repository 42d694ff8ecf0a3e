"""Finished pieces on disk, so that a run resumes and adding one file does not reread the rest."""

import hashlib
import re
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from vidmixlib.alignment.poses import Pose
from vidmixlib.errors import InputError
from vidmixlib.frames.descriptors import LENGTH
from vidmixlib.pipeline.pictures import Picture
from vidmixlib.pipeline.pieces import Job, Piece
from vidmixlib.scenes.views import FirstPass, KeptFrame, Link, Opening, Packed, View
from vidmixlib.storage import PathLike, file_digest, load_arrays, save_arrays, user_path
from vidmixlib.summary.records import Preview
from vidmixlib.summary.saving import pack, unpack

_KIND, _VERSION = "piece", 1
_NAME = re.compile(r"piece-[0-9a-f]{32}\.npz")


class PieceStore:
    """A folder of pieces, each named by a hash of the file's bytes, the range, the settings and our code."""

    def __init__(self, folder: PathLike) -> None:
        self._folder = user_path(folder)
        self._digest = cache(file_digest)
        self._used: set[Path] = set()

    def get(self, job: Job) -> Piece | None:
        """The stored piece, unless there is none or it is damaged."""
        try:
            job.video.check_unchanged()
            return _from_arrays(load_arrays(path, _KIND, _VERSION)) if (path := self._path(job)) else None
        except (InputError, KeyError, ValueError, OSError):
            return None

    def put(self, job: Job, piece: Piece) -> None:
        if path := self._path(job):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)  # pieces hold pictures
            save_arrays(path, _KIND, _VERSION, _to_arrays(piece), compress=False)

    def drop_unused(self) -> None:
        """Delete the pieces that nothing has asked this store for."""
        for path in self._folder.glob("*"):
            if _NAME.fullmatch(path.name) and path not in self._used:
                path.unlink()

    def _path(self, job: Job) -> Path | None:
        """None for folders and arrays, which have no one file to hash."""
        video = job.video
        if video.path is None or not video.path.is_file():
            return None
        excerpt = [getattr(video, name, None) for name in ("start", "end", "crop")]
        key = repr((code_digest(), self._digest(video.path), video.fingerprint, excerpt, job[1:]))
        path = self._folder / f"piece-{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"
        self._used.add(path)
        return path


@cache
def code_digest() -> list[str]:
    """Hashes of the code that makes a piece."""
    package = Path(__file__).parents[1]
    folders = ("alignment", "mixtures", "frames", "shots", "scenes", "pipeline", "storage", "video")
    return [file_digest(module) for folder in folders for module in sorted((package / folder).glob("*.py"))]


def _to_arrays(piece: Piece) -> dict[str, Any]:
    frames, views, links, opening = piece.first_pass
    kept = [(index, frame, held) for index, view in enumerate(views) for frame, held in view.kept.items()]
    described: list[View | KeptFrame] = [*views, *(held for *_, held in kept)]
    canvases = [item.statistics for item in described]
    return {
        "frames": frames,
        "opening": np.array(opening or (), complex),
        "links": np.array([(first, second, *pose, nats) for first, second, pose, nats in links], complex),
        "frame_sizes": np.array([view.frame_size for view in views], complex),
        "kept": np.array([owner_and_frame[:2] for owner_and_frame in kept], int),
        "descriptors": np.array([item.descriptor for item in described], np.float32).reshape(-1, LENGTH),
        "shapes": np.array([canvas.shape for canvas in canvases], int),
        "origins": np.array([canvas.origin for canvas in canvases], complex),
        "picture_frames": np.array([picture.frame for picture in piece.pictures], int),
        "picture_masks": np.array([picture.visible for picture in piece.pictures], np.uint8),
        "preview_rows": np.array([preview.row for preview in piece.previews], int),
        "losses": np.array(piece.losses, str),
        **pack("canvas", [canvas.read() for canvas in canvases]),
        **pack("picture", [picture.jpeg for picture in piece.pictures]),
        **pack("preview", [preview.jpeg for preview in piece.previews]),
    }


def _from_arrays(arrays: dict[str, np.ndarray]) -> Piece:
    stored = zip(unpack("canvas", arrays), arrays["shapes"].tolist(), arrays["origins"].tolist(), strict=True)
    canvases = [Packed(partial(bytes, data), tuple(shape), origin) for data, shape, origin in stored]
    described = zip(canvases, arrays["descriptors"], strict=True)
    views = [
        View(canvas, size, descriptor, {})
        for size, (canvas, descriptor) in zip(arrays["frame_sizes"].tolist(), described, strict=False)
    ]
    for (view, frame), held in zip(arrays["kept"].tolist(), described, strict=True):
        views[view].kept[frame] = KeptFrame(*held)
    links = [
        Link(int(first.real), int(second.real), Pose(scale, shift), nats.real)
        for first, second, scale, shift, nats in arrays["links"].tolist()
    ]
    opening = None
    if arrays["opening"].size:
        same_run, step = arrays["opening"].tolist()
        opening = Opening(bool(same_run), step)
    pictures = zip(
        arrays["picture_frames"].tolist(), unpack("picture", arrays), arrays["picture_masks"], strict=True
    )
    previews = zip(arrays["preview_rows"].tolist(), unpack("preview", arrays), strict=True)
    return Piece(
        FirstPass(arrays["frames"], views, links, opening),
        [Picture(*picture) for picture in pictures],
        [Preview(*preview) for preview in previews],
        tuple(arrays["losses"].tolist()),
    )
