"""What the script is given of a summary: a header of plain values, and little-endian arrays as bytes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from vidmixlib.summary import Summary, jpeg
from vidmixlib.summary.layout import Part
from vidmixlib.summary.records import POSE, Preview
from vidmixlib.summary.saving import pack
from vidmixlib.view.colours import SCENE_COLOURS

# Bytes of JPEG. With 24 bytes a frame, and base64, a page of 200,000 frames stays under 25 MB.
_PANORAMA_BUDGET, _PREVIEW_BUDGET = 7_000_000, 6_000_000


def payload(summary: Summary) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The header and the buffers. Neither holds a path."""
    frames, previews = summary.frames, _thinned(summary, _PREVIEW_BUDGET)
    edges = np.searchsorted(frames["video"], np.arange(len(summary.videos) + 1)).tolist()
    header = {
        "videos": [
            {
                "name": video.name,
                "size": [int(side) for side in video.size],
                "crop": video.crop and [int(number) for number in video.crop],
                "fps": float(video.fps),
                "rows": [start, stop],
                "firstFrame": int(frames["frame"][start]),
            }
            for video, start, stop in zip(summary.videos, edges, edges[1:], strict=False)
        ],
        "levels": summary.n_levels,
        "defaultLevel": int(summary.default_level),
        "panoramas": [[float(panorama.width), float(panorama.height)] for panorama in summary.panoramas],
        "parts": _parts(summary),
        "colours": SCENE_COLOURS,
        "problems": summary.problems,
    }
    pictures = pack("panorama", _fitted([panorama.jpeg for panorama in summary.panoramas], _PANORAMA_BUDGET))
    pictures |= pack("preview", [preview.jpeg for preview in previews])
    arrays = {
        **{name: frames[name].astype("<f4") for name in ("time", *POSE)},
        "view": frames["view"].astype("<i4"),
        "hierarchy": summary.hierarchy.astype("<i4"),
        "preview_rows": np.array([preview.row for preview in previews], "<i4"),
        **{name: array.astype("<i4") if name.endswith("ends") else array for name, array in pictures.items()},
    }
    return header, {name: array.tobytes() for name, array in arrays.items()}


def keyed_names(names: Mapping[tuple[int, int], str]) -> dict[str, str]:
    """`Summary.names` under the script's keys for clusters: "first view:number of views"."""
    return {f"{view}:{count}": name for (view, count), name in names.items() if name}


def _parts(summary: Summary) -> dict[str, list[dict[str, float]]]:
    """The layout of each cluster's panorama, once however many levels it lasts."""
    scenes = (scene for level in range(summary.n_levels) for scene in summary.scenes(level))
    distinct = {f"{scene.views[0]}:{len(scene.views)}": scene for scene in scenes}
    return {
        key: [dict(zip(Part._fields, part, strict=True)) for part in np.round(scene.parts, 2).tolist()]
        for key, scene in distinct.items()
    }


def _fitted(pictures: Sequence[bytes], budget: int) -> list[bytes]:
    """The JPEGs, with the largest shrunk as far as it takes to fit in `budget` bytes together."""
    fitted = list(pictures)
    for done, index in enumerate(np.argsort([len(picture) for picture in pictures], kind="stable")):
        share = budget / (len(pictures) - done)
        if len(fitted[index]) > share:
            fitted[index] = _shrunk(fitted[index], share)
        budget -= len(fitted[index])
    return fitted


def _shrunk(picture: bytes, limit: float) -> bytes:
    full, scale = jpeg.decode(picture), min(1.0, 1.1 * math.sqrt(limit / len(picture)))
    while True:
        size = [max(1, round(side * scale)) for side in full.shape[1::-1]]
        picture = jpeg.encode(cv2.resize(full, size, interpolation=cv2.INTER_AREA), 70)
        if len(picture) <= limit or max(size) <= 32:
            return picture
        scale *= 0.95 * math.sqrt(limit / len(picture))


def _thinned(summary: Summary, budget: int) -> list[Preview]:
    """The previews that fit in `budget` bytes: one of each scene, then of each view, then an even spread."""
    previews = summary.previews
    rows = [preview.row for preview in previews]
    priority = np.arange(len(rows)) * (math.sqrt(5) - 1) / 2 % 1  # any prefix in this order is evenly spread
    for labels in (summary.frames["view"], summary.labels()):
        order = np.argsort(priority)
        priority[order[np.unique(labels[rows][order], return_index=True)[1]]] -= 1
    order = np.argsort(priority)
    kept = order[np.cumsum([len(previews[index].jpeg) for index in order]) <= budget]
    return [previews[index] for index in np.sort(kept)]
