"""What the script is given of a summary: a header of plain values, and little-endian arrays as bytes."""

import io
import itertools
import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from PIL import Image

from vidmixlib.storage import jpeg
from vidmixlib.summary import Summary
from vidmixlib.summary.exports import SKIM_SECONDS
from vidmixlib.summary.previews import thinned
from vidmixlib.summary.records import POSE, Preview
from vidmixlib.summary.saving import pack
from vidmixlib.summary.shots import shot_rows
from vidmixlib.threads import threaded_map
from vidmixlib.view.colours import SCENE_COLOURS

# Bytes of JPEG. With 25 bytes a frame, and base64, a page of 200,000 frames stays under 25 MB.
_PANORAMA_BUDGET, _PREVIEW_BUDGET = 7_000_000, 6_000_000


def payload(edited: Summary) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The header and the buffers, before any edits: the script replays those. Neither holds a path."""
    summary = edited._found
    frames, previews = summary.frames, _previews(summary)
    edges = np.searchsorted(frames["video"], np.arange(len(summary.videos) + 1)).tolist()
    header = {
        "videos": [
            {
                "name": video.name,
                "fingerprint": video.fingerprint,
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
        "skimSeconds": SKIM_SECONDS,
        "colours": SCENE_COLOURS,
        "problems": summary.problems,
    }
    pictures = pack("panorama", _fitted([panorama.jpeg for panorama in summary.panoramas], _PANORAMA_BUDGET))
    pictures |= pack("preview", [preview.jpeg for preview in previews])
    arrays = {
        **{name: frames[name].astype("<f4") for name in ("time", *POSE)},
        "view": frames["view"].astype("<i4"),
        "hierarchy": summary.hierarchy.astype("<i4"),
        "shot_rows": np.array([rows.start for rows in shot_rows(summary)], "<i4"),
        "sharpness": np.zeros(0, "u1") if summary.sharpness is None else summary.sharpness,
        "preview_rows": np.array([preview.row for preview in previews], "<i4"),
        **{name: array.astype("<i4") if name.endswith("ends") else array for name, array in pictures.items()},
    }
    return header, {name: array.tobytes() for name, array in arrays.items()}


def _previews(summary: Summary) -> list[Preview]:
    rows, sizes = [each.row for each in summary.previews], [len(each.jpeg) for each in summary.previews]
    kept = thinned([summary.frames["view"][rows], summary.labels()[rows]], sizes, _PREVIEW_BUDGET)
    return [summary.previews[index] for index in kept]


def _fitted(pictures: Sequence[bytes], budget: int) -> list[bytes]:
    """The JPEGs, with the largest shrunk as far as it takes to fit in `budget` bytes together."""
    sizes = np.sort([len(picture) for picture in pictures])
    if sizes.sum() <= budget:
        return list(pictures)
    # What the rest may each have if the smallest 0, 1, 2... stay whole.
    shares = (budget - np.cumsum(sizes) + sizes) / np.arange(len(sizes), 0, -1)
    return threaded_map(_shrunk, pictures, itertools.repeat(shares.max()))


def _shrunk(picture: bytes, limit: float) -> bytes:
    if len(picture) <= limit:
        return picture
    image = Image.open(io.BytesIO(picture))
    size = np.multiply(image.size, min(1.0, 1.1 * math.sqrt(limit / len(picture))))
    image.draft("RGB", (math.ceil(size[0]), math.ceil(size[1])))  # decode no more detail than is wanted
    pixels = np.asarray(image.convert("RGB"))
    while True:
        picture = jpeg.encode(cv2.resize(pixels, np.ceil(size).astype(int).tolist()), 70)
        if len(picture) <= limit or size.max() <= 32:
            return picture
        size *= 0.95 * math.sqrt(limit / len(picture))
