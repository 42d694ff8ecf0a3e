"""The summary that a faultless method would make of home videos, for checking whatever displays one."""

from collections.abc import Sequence

import cv2
import numpy as np

from vidmixlib.labels import groups
from vidmixlib.panoramas.layout import BACKDROP, Panorama
from vidmixlib.samples.files import PHOTOS, photo
from vidmixlib.samples.virtual_camera import HomeVideo
from vidmixlib.storage import jpeg
from vidmixlib.summary import Summary
from vidmixlib.summary.records import FRAME, POSE, Preview, Recording, outlines

_VIEW_SECONDS, _PREVIEW_SIDE = 2, 256


def ideal_summary(videos: Sequence[HomeVideo], preview_every: int = 10) -> Summary:
    """Levels 0 to 3 are two-second pieces, visits, scenes (the default) and scenes in threes.

    No scene is shared between videos, so that many videos make many scenes.
    """
    tables: list[np.ndarray] = []
    panoramas, previews = [], []
    keys = []  # of each frame at each level; a key is unique within its video
    for number, video in enumerate(videos):
        truth, first = video.truth, sum(map(len, tables))
        table = np.zeros(len(truth), FRAME)
        table["video"], table["frame"], table["shot"] = number, np.arange(len(truth)), truth["shot"]
        table["time"], table[POSE] = table["frame"] / video.fps, truth[POSE]
        table["zoom"][truth["scene"] < 0] = 1
        for name, rows in zip(PHOTOS, groups(truth["scene"]), strict=False):
            table[rows], panorama = _panorama(photo(name), table[rows], video.size)
            panoramas.append(panorama)
        small = [round(side * _PREVIEW_SIDE / max(video.size)) for side in video.size]
        for row in range(0, len(truth), preview_every):
            previews.append(Preview(first + row, jpeg.encode(video.rgb(row, (small[0], small[1])), 75)))
        scene = np.where(truth["scene"] < 0, -1, truth["scene"] + len(PHOTOS) * number)
        visit = first + np.maximum.accumulate(table["frame"] * (np.diff(scene, prepend=-1) != 0))
        piece = first + table["frame"] - (first + table["frame"] - visit) % round(_VIEW_SECONDS * video.fps)
        tables.append(table)
        keys.append(np.stack([piece, visit, scene, scene // 3]))
    frames, all_keys = np.concatenate(tables), np.hstack(keys)
    frames["shot"] = np.cumsum((np.diff(frames["shot"], prepend=-1) != 0) | (frames["frame"] == 0)) - 1
    shown = all_keys[2] >= 0
    frames["view"] = -1
    starts, frames["view"][shown] = np.unique(all_keys[0, shown], return_inverse=True)
    hierarchy = np.array([np.unique(key, return_inverse=True)[1] for key in all_keys[:, starts]], np.int32)
    recordings = [Recording(f"{v.name} {number}", "", v.size, v.fps) for number, v in enumerate(videos)]
    return Summary(recordings, frames, hierarchy, 2, panoramas, previews, np.zeros(len(hierarchy)))


def _panorama(picture: np.ndarray, frames: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, Panorama]:
    """The part of a photograph that some frames saw, and the frames with their poses on that part."""
    corners = outlines(frames, np.tile(size, (frames["video"][0] + 1, 1)))
    seen = np.zeros(picture.shape[:2], np.uint8)
    for outline in corners[:: len(corners) // 500 + 1]:
        cv2.fillConvexPoly(seen, np.rint([outline.real, outline.imag]).T.astype(np.int32), 1)
    left, top, width, height = cv2.boundingRect(seen)
    part = np.where(seen[..., None], picture, np.array(BACKDROP, np.uint8))[
        top : top + height, left : left + width
    ]
    zoom = float(np.median(frames["zoom"]))
    frames["x"], frames["y"] = (frames["x"] + 0.5 - left) * zoom, (frames["y"] + 0.5 - top) * zoom
    frames["zoom"] /= zoom
    return frames, Panorama(jpeg.encode(part), width * zoom, height * zoom)
