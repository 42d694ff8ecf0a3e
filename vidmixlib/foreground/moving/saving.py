"""A rig's state as named arrays, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vidmixlib.alignment.poses import Pose
from vidmixlib.foreground.moving.anchor import Anchor
from vidmixlib.foreground.moving.colours import BINS
from vidmixlib.foreground.moving.flow import Picture, link
from vidmixlib.foreground.moving.follower import Follower, working_size
from vidmixlib.foreground.moving.moment import Moment
from vidmixlib.foreground.moving.rig import Camera, Rig
from vidmixlib.foreground.moving.watcher import Watcher
from vidmixlib.video.base import Size

_WATCHER_NUMBERS = ("jolt", "leeway", "share", "reach", "reached", "age", "anchored", "sighted")


def to_arrays(rig: Rig) -> dict[str, Any]:
    """Everything that later masks depend on, but for what was read ahead in a file."""
    arrays: dict[str, Any] = {"camera": rig.camera[:2], "pose": rig.camera.pose, "log_odds": rig.log_odds}
    if watcher := rig.watcher:
        arrays |= {"anchor": watcher.anchor.grey, "last": watcher.last, "home": watcher.home}
        arrays |= {"base": watcher.base, "place": watcher.pose}
        arrays["watcher"] = [getattr(watcher, name) for name in _WATCHER_NUMBERS]
    if (follower := rig.follower) and (last := follower.last) and follower.anchor:
        arrays |= {"earlier": follower.anchor.grey, "earlier_pose": follower.base}
        arrays |= {"bars": follower.bars, "times": (follower.step, follower.since), "followed": follower.pose}
        arrays |= {"grey": last.picture.grey, "cells": last.picture.colours, "odds": follower.log_odds}
        arrays |= {"flow": last.back.flow, "step": last.back.pose} if last.back else {}
        arrays |= {f"memory.{kind}": sums for kind, sums in follower.memory.items()}
    return {f"rig.{key}": value for key, value in arrays.items() if value is not None}


def from_arrays(arrays: Mapping[str, np.ndarray], size: Size, watched: tuple[int, ...]) -> Rig:
    """For frames of `size` and thumbnails of shape `watched`. Raises KeyError or ValueError if damaged."""

    def has(key: str) -> bool:
        return f"rig.{key}" in arrays

    def read(key: str, shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
        stored = arrays[f"rig.{key}"]
        if stored.shape != shape or not np.isfinite(stored).all() or not np.can_cast(stored.dtype, dtype):
            raise ValueError(f"rig.{key} does not fit")
        return np.ascontiguousarray(stored, dtype)

    def pose(key: str) -> Pose:
        found = Pose(*read(key, (2,), complex).tolist())
        if not found.scale:
            raise ValueError(f"rig.{key} is not a pose")
        return found

    rig, (width, height) = Rig(), working_size(size)
    if has("camera"):
        shot, moving = read("camera", (2,), int).tolist()
        rig.camera = Camera(shot, bool(moving), pose("pose"))
        rig.log_odds = read("log_odds", (height // 2, width // 2)) if moving else None
    if has("watcher"):
        rig.watcher = watcher = Watcher(read("anchor", watched, np.uint8))
        watcher.last, watcher.home = read("last", watched, np.uint8), read("home", (2,), complex)
        watcher.base, watcher.pose = pose("base"), pose("place")
        vars(watcher).update(
            zip(_WATCHER_NUMBERS, read("watcher", (len(_WATCHER_NUMBERS),), float).tolist(), strict=True)
        )
    if has("bars"):
        rig.follower = follower = Follower(
            size, np.zeros((height, width, 3), np.uint8), pose("followed"), False
        )
        follower.bars = top, left = read("bars", (2,), int).tolist()
        follower.step, follower.since = read("times", (2,), float).tolist()
        shape = height // 2 - 2 * top, width // 2 - 2 * left
        picture = Picture(read("grey", (2 * shape[0], 2 * shape[1]), np.uint8), read("cells", (*shape, 3)))
        follower.last = Moment(picture)
        follower.anchor, follower.base = Anchor(read("earlier", shape, np.uint8)), pose("earlier_pose")
        if has("flow"):
            flow = read("flow", shape, np.complex64)
            follower.last.back = link(picture, picture)._replace(flow=flow, pose=pose("step"))
            follower.log_odds = read("odds", shape)
            shapes = {
                "motion": (*shape, 3),
                "evidence": (*shape, 3),
                "subject": (*shape, 2),
                "peak": (2,),
                "parallax": (4,),
            }
            shapes |= {"colours": (2 * BINS**3 + 1,), "stamps": (flow.size + 1,)}
            follower.memory = {kind: read(f"memory.{kind}", shapes[kind]) for kind in shapes}
    return rig
