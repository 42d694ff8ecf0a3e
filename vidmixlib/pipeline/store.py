"""Finished pieces on disk, so that a run resumes and adding one file does not reread the rest."""

import hashlib
import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from vidmixlib.alignment.poses import Pose
from vidmixlib.errors import InputError
from vidmixlib.pipeline.pictures import Picture
from vidmixlib.pipeline.pieces import Piece, Stretch
from vidmixlib.scenes.views import FirstPass, Link, Packed, View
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

    def get(self, job: Stretch) -> Piece | None:
        """The stored piece, unless there is none or it is damaged."""
        try:
            job.video.check_unchanged()
            return _from_arrays(load_arrays(path, _KIND, _VERSION)) if (path := self._path(job)) else None
        except (InputError, KeyError, ValueError, OSError):
            return None

    def put(self, job: Stretch, piece: Piece) -> None:
        if path := self._path(job):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)  # pieces hold pictures
            save_arrays(path, _KIND, _VERSION, _to_arrays(piece), compress=False)

    def drop_unused(self) -> None:
        """Delete the pieces that nothing has asked this store for."""
        for path in self._folder.glob("*"):
            if _NAME.fullmatch(path.name) and path not in self._used:
                path.unlink()

    def _path(self, job: Stretch) -> Path | None:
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
    frames, views, links = piece.first_pass
    return {
        "frames": frames,
        "links": np.array([(first, second, *pose, nats) for first, second, pose, nats in links], complex),
        "frame_sizes": np.array([view.frame_size for view in views], complex),
        "descriptors": np.array([view.descriptor for view in views], np.float32),
        "colours": np.array([view.colours for view in views], np.float32),
        "shapes": np.array([view.statistics.planes.shape for view in views], int),
        "origins": np.array([view.statistics.origin for view in views], complex),
        "picture_rows": np.array([picture.row for picture in piece.pictures], int),
        "picture_masks": np.array([picture.visible for picture in piece.pictures], np.uint8),
        "preview_rows": np.array([preview.row for preview in piece.previews], int),
        "losses": np.array(piece.losses, str),
        **pack("canvas", [view.statistics.planes.tobytes() for view in views]),
        **pack("picture", [picture.jpeg for picture in piece.pictures]),
        **pack("preview", [preview.jpeg for preview in piece.previews]),
    }


def _from_arrays(arrays: dict[str, np.ndarray]) -> Piece:
    stored = zip(unpack("canvas", arrays), arrays["shapes"], arrays["origins"].tolist(), strict=True)
    canvases = [Packed(np.frombuffer(data, np.int8).reshape(shape), origin) for data, shape, origin in stored]
    views = zip(
        canvases, arrays["frame_sizes"].tolist(), arrays["descriptors"], arrays["colours"], strict=True
    )
    links = [
        Link(int(one.real), int(other.real), Pose(*pose), nats.real)
        for one, other, *pose, nats in arrays["links"].tolist()
    ]
    pictures = zip(
        arrays["picture_rows"].tolist(), unpack("picture", arrays), arrays["picture_masks"], strict=True
    )
    previews = zip(arrays["preview_rows"].tolist(), unpack("preview", arrays), strict=True)
    return Piece(
        FirstPass(arrays["frames"], [View(*view) for view in views], links),
        [Picture(*picture) for picture in pictures],
        [Preview(*preview) for preview in previews],
        tuple(arrays["losses"].tolist()),
    )
