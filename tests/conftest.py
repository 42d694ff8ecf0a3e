"""Footage cut from the sample photographs, so that every answer is known."""

import signal
from functools import cache

import cv2
import numpy as np
import pytest

from tests.stage import crossing, make_stage, stage  # noqa: F401
from vidmixlib import samples
from vidmixlib.alignment.poses import Pose
from vidmixlib.video import VideoWriter


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_as_in_a_terminal():
    """A background job ignores SIGINT, and so would the tests of Ctrl-C and the commands that they start."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@cache
def _photo(name):
    picture = samples.photo(name)
    scale = 260 / min(picture.shape[:2])
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _film(name, frames=1, x=0.0, y=0.0, zoom=1.0, angle=0.0, gain=1.0, size=(192, 108)):
    photo, shot = _photo(name), []
    spans = [np.linspace(*np.broadcast_to(value, 2), frames) for value in (x, y, zoom, angle)]
    for values in zip(*spans, strict=True):
        matrix = Pose.of(*values).matrix()
        matrix[:, 2] += (np.array(photo.shape[1::-1]) - 1) / 2 - matrix[:, :2] @ (np.subtract(size, 1) / 2)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        shot.append(cv2.warpAffine(photo, matrix, size, flags=flags, borderMode=cv2.BORDER_REFLECT))
    return (np.array(shot) * gain).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="session")
def film():
    """film(photograph, frames, x=, y=, zoom=, angle=, gain=, size=): a shot. A pair gives first and last."""
    return _film


@pytest.fixture(scope="session")
def save_video():
    def save(path, frames):
        with VideoWriter(path, frames[0].shape[1::-1]) as writer:
            for frame in frames:
                writer.write(frame)
        return path

    return save
