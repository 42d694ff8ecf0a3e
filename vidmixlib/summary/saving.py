"""The summary.npz format: plain arrays and one JSON text, checked in full when read."""

import io
import json
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.panoramas.layout import Panorama
from vidmixlib.storage import PathLike, fingerprint, load_arrays, save_arrays, user_path
from vidmixlib.summary.editing.log import Edit, read_edits
from vidmixlib.summary.editing.version_1 import checked_page, upgrade
from vidmixlib.summary.records import FRAME, POSE, TRANSITION, TRANSITION_KINDS, Preview, Recording
from vidmixlib.summary.result import Summary

_KIND, _VERSION = "summary", 2
_LARGEST_PICTURE = 1 << 25  # pixels


def save(edited: Summary, path: PathLike) -> None:
    """The arrays are the model's own, and the edits are replayed when it is loaded: so they can be undone."""
    summary = edited._found
    header = {
        "videos": [video._asdict() for video in summary.videos],
        "default_level": int(summary.default_level),
        "failures": list(summary.failures),
        "edits": [edit.plain() for edit in edited.edits],
        "former_pages": edited.former_pages,
    }
    arrays = {
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
        "frames": summary.frames,
        "hierarchy": summary.hierarchy.astype(np.int32),
        "description_lengths": np.asarray(summary.description_lengths, float),
        "panorama_sizes": np.array([panorama[1:] for panorama in summary.panoramas], float).reshape(-1, 2),
        "preview_rows": np.array([preview.row for preview in summary.previews], np.int64),
        **pack("panorama", [panorama.jpeg for panorama in summary.panoramas]),
        **pack("preview", [preview.jpeg for preview in summary.previews]),
    }
    if summary.transitions is not None:
        arrays["transitions"] = summary.transitions
    if summary.sharpness is not None:
        arrays["sharpness"] = summary.sharpness
    save_arrays(path, _KIND, _VERSION, arrays, compress=False)  # most of it is JPEG
    edited.path = user_path(path).absolute()


def load(path: PathLike) -> Summary:
    """Read a summary that `Summary.save` or `vidmix summarize` wrote. Loading runs no code from the file."""
    arrays = load_arrays(path, _KIND, _VERSION)
    try:
        header = json.loads(arrays["header"].tobytes())
        panoramas = zip(unpack("panorama", arrays), arrays["panorama_sizes"].tolist(), strict=True)
        previews = zip(arrays["preview_rows"].tolist(), unpack("preview", arrays), strict=True)
        summary = Summary(
            [_recording(fields, user_path(path).absolute().parent) for fields in header["videos"]],
            arrays["frames"],
            arrays["hierarchy"],
            int(header["default_level"]),
            [Panorama(jpeg, float(width), float(height)) for jpeg, (width, height) in panoramas],
            [Preview(int(row), jpeg) for row, jpeg in previews],
            arrays["description_lengths"].astype(float, casting="safe"),
            [str(line) for line in header["failures"]],
            arrays.get("transitions"),
            user_path(path).absolute(),
            arrays.get("sharpness"),
        )
        if (sound := _is_sound(summary)) and "names" in header:
            upgrade(summary, header["names"])
        elif sound:
            summary.former_pages = [checked_page(page) for page in header["former_pages"]]
            summary.add_edits(map(Edit.of, header["edits"]))
    except (ValueError, KeyError, TypeError, IndexError, OverflowError, RecursionError, OSError, SyntaxError):
        sound = False
    if not sound:
        raise InputError(f"{path}: the saved summary is damaged")
    return summary


def edits_in(path: PathLike) -> Summary | list[Edit]:
    """What holds the edits of a saved summary, of a file of edits, or of a folder with any of these."""
    source = user_path(path)
    if not source.is_dir():
        return read_edits(source) if source.suffix.lower() == ".json" else load(source)
    files = sorted(source.glob("edits*.json"), key=lambda file: file.stat().st_mtime_ns)
    edits = [edit for file in files for edit in read_edits(file)]
    if files and not (source / "summary.npz").exists():
        return edits
    summary = load(source / "summary.npz")
    summary.add_edits(edits)
    return summary


def pack(name: str, blobs: Sequence[bytes]) -> dict[str, np.ndarray]:
    """Byte strings as two arrays: all their bytes, and where each ends."""
    ends = np.cumsum([len(blob) for blob in blobs], dtype=np.int64)
    return {f"{name}_bytes": np.frombuffer(b"".join(blobs), np.uint8), f"{name}_ends": ends}


def unpack(name: str, arrays: dict[str, np.ndarray]) -> list[bytes]:
    ends = arrays[f"{name}_ends"]
    if (np.diff(ends, prepend=0) <= 0).any():
        raise ValueError("pictures overlap")
    return [blob.tobytes() for blob in np.split(arrays[f"{name}_bytes"], ends)[:-1]]


def _recording(fields: dict, folder: Path) -> Recording:
    """A source that has moved together with the summary is found beside it."""
    path, (width, height) = str(fields["path"]), map(int, fields["size"])
    known, beside = str(fields.get("fingerprint", "")), folder / PureWindowsPath(path).name
    if path and not _may_be(Path(path), known) and _may_be(beside, known):
        path = str(beside)
    crop = None
    if fields["crop"] is not None:
        x, y, crop_width, crop_height = map(int, fields["crop"])
        crop = x, y, crop_width, crop_height
    losses = tuple(str(loss) for loss in fields["losses"])
    identity = known, str(fields.get("timecode", "")), float(fields.get("duration", 0))
    return Recording(
        str(fields["name"]), path, (width, height), float(fields["fps"]), losses, crop, *identity
    )


def _may_be(path: Path, known: str) -> bool:
    """Whether something is there, other than a file whose fingerprint is not the `known` one."""
    try:
        return fingerprint(path) == known if known and path.is_file() else path.exists()
    except OSError:
        return False


def _is_sound(summary: Summary) -> bool:
    """Whether everything that the rest of the library takes for granted holds."""
    frames, hierarchy, sharpness = summary.frames, summary.hierarchy, summary.sharpness
    if frames.dtype != FRAME or frames.ndim != 1 or hierarchy.dtype != np.int32 or hierarchy.ndim != 2:
        return False
    n_levels, n_views = hierarchy.shape
    sizes = [number for video in summary.videos for number in (*video.size, video.fps)]
    sizes += [number for panorama in summary.panoramas for number in panorama[1:]]
    shown = frames[frames["view"] >= 0]
    return bool(
        0 <= summary.default_level < n_levels <= 256
        and summary.description_lengths.shape == (n_levels,)
        and all(1e-6 < number < 1e9 for number in sizes)
        and all(0 <= video.duration < 1e9 for video in summary.videos)
        and _numbers_all(frames["video"], len(summary.videos))
        and (np.diff(frames["video"]) >= 0).all()
        and frames["view"].min() >= -1
        and _numbers_all(shown["view"], n_views)
        and (np.abs(frames["time"]) < 1e9).all()
        and all((np.abs(shown[name]) < 1e9).all() for name in POSE)
        and (shown["zoom"] > 1e-6).all()
        and (summary.durations >= 0).all()
        and all(_numbers_all(level, len(np.unique(level))) for level in hierarchy)
        and all(_nests(*pair) for pair in zip(hierarchy, hierarchy[1:], strict=False))
        and _numbers_all(hierarchy[summary.default_level], len(summary.panoramas))
        and (summary.transitions is None or _begin_shots(summary.transitions, frames))
        and (sharpness is None or (sharpness.dtype, sharpness.shape) == (np.uint8, frames.shape))
        and all(0 <= preview.row < len(frames) for preview in summary.previews)
        and all(_is_picture(panorama.jpeg) for panorama in summary.panoramas)
        and all(_is_picture(preview.jpeg) for preview in summary.previews)
    )


def _begin_shots(transitions: np.ndarray, frames: np.ndarray) -> bool:
    """Whether each transition begins a shot of its own, and lies within that shot's video."""
    if transitions.dtype != TRANSITION or transitions.ndim != 1:
        return False
    row, kind, first, stop = (transitions[name] for name in ("row", "kind", "first", "stop"))
    return bool(
        (np.diff(row, prepend=-1) > 0).all()
        and np.isin(kind, range(len(TRANSITION_KINDS))).all()
        and ((first >= 0) & (first <= stop) & (stop <= len(frames))).all()
        and np.diff(frames["shot"], prepend=-1)[row].all()
        and (frames["video"][[first, np.maximum(stop - 1, first)]] == frames["video"][row]).all()
    )


def _numbers_all(labels: np.ndarray, count: int) -> bool:
    return np.array_equal(np.unique(labels), np.arange(count))


def _nests(finer: np.ndarray, coarser: np.ndarray) -> bool:
    parents = np.zeros_like(finer)
    parents[finer] = coarser
    return np.array_equal(parents[finer], coarser)


def _is_picture(jpeg: bytes) -> bool:
    from PIL.JpegImagePlugin import JpegImageFile

    width, height = JpegImageFile(io.BytesIO(jpeg)).size  # reads the header alone
    return width * height <= _LARGEST_PICTURE
