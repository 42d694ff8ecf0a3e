"""A simulated crossroads with traffic lights, seen from above, whose masks and tracks are known."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.samples.files import photo
from vidmixlib.storage import PathLike
from vidmixlib.video import Frame, Video, VideoWriter
from vidmixlib.video.base import resized

if TYPE_CHECKING:
    from vidmixlib.tracking import Tracks

_WIDTH, _HEIGHT, _FPS = 480, 320, 25
_ROAD, _LANE = 30, 13  # pixels from the centre line to the kerb, and to the middle of a lane
_HEADINGS = ((1, 0), (0, -1), (-1, 0), (0, 1))  # a quarter turn apart, as np.rot90 turns a sprite
_PHASE, _AMBER, _WARM_UP = 9.0, 2.5, 20  # seconds
_ARRIVALS = 0.27  # vehicles a second in each lane
_ASPHALT = (112, 110, 108)
_PAINTS = ((225, 225, 228), (170, 30, 35), (30, 60, 150), (32, 32, 36), (175, 178, 185), (220, 180, 40))
_SUN, _SHADE = (7, 5), 0.6  # where a shadow falls, and the share of the light that is left in it
_NOISE = 3.0
_MIN_VISIBLE = 0.25  # of a vehicle, for it to be in the true tracks


class _Placed(NamedTuple):
    id: int
    x: int
    y: int
    sprite: np.ndarray  # (h, w, 4) RGBA


class Junction(Video):
    """Iterating gives the frames with their noise; `save` compresses them. See `junction`."""

    name, size, fps = "junction", (_WIDTH, _HEIGHT), float(_FPS)
    frame_count: int
    lines = ((330, 120, 330, 200), (200, 222, 280, 222))  # across each road, where its queue stands

    def __init__(self, seed: int, seconds: float, shake: float, clouds: float, wind: float) -> None:
        self.frame_count, self._seed = max(1, round(seconds * _FPS)), seed
        self._shake, self._clouds, self._wind = shake, clouds, wind
        rng = np.random.default_rng(seed)
        self.ground, self._canopy = _scenery(rng)
        self._noise = np.rint(rng.normal(0, _NOISE, (2 * _HEIGHT, _WIDTH + 64, 3))).astype(np.int16)
        self._traffic = _drive(rng, self.frame_count)

    def __iter__(self) -> Iterator[Frame]:
        for index in range(self.frame_count):
            yield Frame(
                index / _FPS, partial(lambda i, size: resized(self.picture(i), size or self.size), index)
            )

    def picture(self, index: int) -> np.ndarray:
        """One frame, (H, W, 3) uint8 RGB."""
        rng, time = np.random.default_rng([self._seed, index, 1]), index / _FPS
        picture, shaded = self.ground.copy(), np.zeros((_HEIGHT, _WIDTH), np.uint8)
        if self._wind:  # a clump of foliage whose leaves are somewhere else in every frame
            dx, dy = np.rint(rng.uniform(-self._wind, self._wind, 2)).astype(int)
            picture[20:100, 20:160] = np.roll(self.ground, (dy, dx), (0, 1))[20:100, 20:160]
        for _, x, y, sprite in self._traffic[index]:
            corner = x + sprite.shape[1] - 1 + _SUN[0], y + sprite.shape[0] - 1 + _SUN[1]
            cv2.rectangle(shaded, (x + 2, y + 2), corner, round(255 * (1 - _SHADE)), cv2.FILLED)
        light = cv2.cvtColor(255 - cv2.blur(shaded, (3, 3)), cv2.COLOR_GRAY2RGB)
        picture = cv2.multiply(picture, light, scale=1 / 255)
        for _, x, y, sprite in self._traffic[index]:
            _paste(picture, sprite[..., :3], sprite[..., 3], x, y)
        cv2.copyTo(self.ground, self._canopy, picture)
        if self._clouds:
            cover = 0.5 - 0.5 * np.cos(np.clip(time - 2 - np.arange(_WIDTH) / 240, 0, None) * math.pi / 4)
            picture = (picture * (1 - self._clouds * cover[:, None]).astype(np.float32)).astype(np.uint8)
        top, left = rng.integers((_HEIGHT, 64))
        noise = self._noise[top : top + _HEIGHT, left : left + _WIDTH]
        return cv2.add(self._shaken(picture, index), noise, dtype=cv2.CV_8U)

    def mask(self, index: int) -> np.ndarray:
        """(H, W) uint8: 255 on the visible parts of vehicles, and 0 elsewhere, shadows included."""
        mask = np.zeros((_HEIGHT, _WIDTH), np.uint8)
        for _, x, y, sprite in self._traffic[index]:
            _paste(mask, sprite[..., 3], sprite[..., 3], x, y)
        return self._shaken(mask & ~self._canopy, index)

    def tracks(self) -> "Tracks":
        """The true box, cut to the picture, of each vehicle that is at least a quarter inside it."""
        from vidmixlib.tracking import Sighting, Tracks

        sightings = []
        for index, vehicles in enumerate(self._traffic):
            dx, dy = self._offset(index)
            for id, x, y, sprite in vehicles:
                (rows, columns), _ = _overlap(sprite.shape, x + dx, y + dy)
                width, height = columns.stop - columns.start, rows.stop - rows.start
                if width * height >= _MIN_VISIBLE * sprite[..., 3].size:
                    sightings.append(
                        Sighting(index, index / _FPS, id, columns.start, rows.start, width, height)
                    )
        return Tracks(sightings)

    def save(self, path: PathLike) -> Path:
        """Write the video as H.264, and return its path."""
        with VideoWriter(path, self.size, self.fps) as writer:
            for index in range(self.frame_count):
                writer.write(self.picture(index))
        return Path(path).expanduser()

    def _offset(self, index: int) -> list[int]:
        return (
            np.rint(np.random.default_rng([self._seed, index, 2]).normal(0, self._shake, 2))
            .astype(int)
            .tolist()
        )

    def _shaken(self, image: np.ndarray, index: int) -> np.ndarray:
        if not self._shake:
            return image
        shift = np.column_stack([np.eye(2), self._offset(index)])
        return cv2.warpAffine(image, shift, self.size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)


def junction(
    seed: int = 0, seconds: float = 60.0, *, shake: float = 0.0, clouds: float = 0.0, wind: float = 0.0
) -> Junction:
    """A 480x320 crossroads on a photograph, with about 65 vehicles a minute, already busy in its first frame.

    Vehicles queue at the lights, cast shadows, pass under a gantry and a tree, and hide parts of one another;
    one in five has the road's colour. The noise has a standard deviation of 3. `shake` is the camera's in
    pixels, `clouds` the share of the light that passing clouds take, and `wind` how many pixels leaves move.
    """
    if not (0 < seconds <= 86_400 and 0 <= shake <= 50 and 0 <= clouds < 1 and 0 <= wind <= 50):
        raise InputError(
            "seconds must be above 0 and at most a day, shake and wind 0 to 50, and clouds 0 to 1"
        )
    return Junction(seed, seconds, shake, clouds, wind)


def _scenery(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The empty scene, and the mask of what stands above the traffic."""
    land = resized(photo("park"), (_WIDTH, _HEIGHT))
    grey = cv2.cvtColor(land, cv2.COLOR_RGB2GRAY).astype(np.float32)
    grain = 0.25 * (grey - cv2.GaussianBlur(grey, (0, 0), 6)) + 0.08 * (grey - grey.mean())
    ground, x, y = land.copy(), _WIDTH // 2, _HEIGHT // 2
    for road in (np.s_[y - _ROAD : y + _ROAD], np.s_[:, x - _ROAD : x + _ROAD]):
        ground[road] = np.clip(grain[road][..., None] + _ASPHALT, 0, 255)
    for dx, dy in _HEADINGS:
        for start in range(_ROAD + 8, _WIDTH // 2, 24):
            dash = [(x + dx * reach, y + dy * reach) for reach in (start, start + 12)]
            cv2.line(ground, dash[0], dash[1], (215, 215, 205), 1)
    canopy, gantry = np.zeros((_HEIGHT, _WIDTH), np.uint8), int(rng.integers(60, 130))
    cv2.circle(canopy, (int(rng.integers(380, 430)), y - _ROAD - 8), 24, 255, cv2.FILLED)
    cv2.copyTo(np.roll(land, 80, 0), canopy, ground)
    for image, colour in ((canopy, 255), (ground, (190, 195, 200))):
        cv2.rectangle(image, (gantry, y - _ROAD - 8), (gantry + 5, y + _ROAD + 8), colour, cv2.FILLED)
    return ground, canopy


def _sprite(rng: np.random.Generator) -> np.ndarray:
    """(width, length, 4) RGBA: a car or a lorry that faces right. Lorries overhang the next lane."""
    lorry = rng.random() < 0.15
    width, length = rng.integers((26, 50), (32, 66)) if lorry else rng.integers((16, 32), (20, 42))
    paint = _ASPHALT if rng.random() < 0.2 else _PAINTS[rng.integers(len(_PAINTS))]
    sheen = 1.08 - 0.25 * np.linspace(-1, 1, width)[:, None, None] ** 2
    texture = cv2.GaussianBlur(rng.normal(0, 22, (width, length)), (0, 0), 1)[..., None]
    body = sheen * np.add(paint, rng.normal(0, 4, 3)) + texture
    for start, stop in ((0.82, 0.9),) if lorry else ((0.14, 0.24), (0.6, 0.74)):
        body[2:-2, round(start * length) : round(stop * length)] = (38, 48, 60)
    for side in (np.s_[1:4], np.s_[-4:-1]):
        body[side, :2], body[side, -2:] = (190, 30, 25), (245, 240, 210)
    body[[0, -1]] *= 0.6
    alpha = np.full((width, length), 255)
    alpha[[0, 0, -1, -1], [0, -1, 0, -1]] = 0
    return np.dstack([body.clip(0, 255), alpha]).astype(np.uint8)


def _drive(rng: np.random.Generator, frames: int) -> list[list[_Placed]]:
    """The vehicles of each frame, the highest last. Each keeps a speed from which it could stop in time."""
    traffic: list[list[_Placed]] = [[] for _ in range(frames)]
    ids, offset = iter(range(1, 2**31)), rng.uniform(0, 2 * _PHASE)
    for turn, (dx, dy) in enumerate(_HEADINGS):
        edge, stop_line = (_WIDTH if dx else _HEIGHT) / 2, -_ROAD - 6
        lane: list[dict] = []  # `front` is in pixels past the middle of the junction
        due = -_WARM_UP + rng.uniform(0, 1 / _ARRIVALS)
        for index in range(-_WARM_UP * _FPS, frames):
            time, obstacle = index / _FPS, math.inf
            if time >= due:
                due += rng.gamma(4, 0.25 / _ARRIVALS)
                sprite, cruise = _sprite(rng), rng.uniform(60, 85)
                front = min([-edge - 20] + [car["front"] - car["length"] - 40 for car in lane])
                car = {"id": next(ids), "front": front, "speed": cruise, "cruise": cruise}
                car |= {"length": sprite.shape[1], "gap": rng.uniform(5, 12), "side": rng.uniform(-1.5, 1.5)}
                lane.append(car | {"sprite": np.ascontiguousarray(np.rot90(sprite, turn))})
            green = (time + offset + turn % 2 * _PHASE) % (2 * _PHASE) < _PHASE - _AMBER
            for car in lane:
                room, to_line = obstacle - car["gap"] - car["front"], stop_line - car["front"]
                if not green and to_line > car["speed"] ** 2 / 200 - 1:
                    room = min(room, to_line)
                safe = min(math.sqrt(120 * max(room, 0)), 3 * max(room, 0))
                car["speed"] = min(car["speed"] + 45 / _FPS, car["cruise"], safe)
                car["front"] += car["speed"] / _FPS
                obstacle = car["front"] - car["length"]
                middle, aside = car["front"] - car["length"] / 2, _LANE + car["side"]
                x = round((_WIDTH - car["sprite"].shape[1]) / 2 + dx * middle - dy * aside)
                y = round((_HEIGHT - car["sprite"].shape[0]) / 2 + dy * middle + dx * aside)
                if index >= 0:
                    traffic[index].append(_Placed(car["id"], x, y, car["sprite"]))
            lane = [car for car in lane if car["front"] - car["length"] < edge + 20]
    return [sorted(vehicles, key=lambda vehicle: vehicle.sprite.size) for vehicles in traffic]


def _overlap(shape: tuple[int, ...], x: int, y: int) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """The part of the picture that a sprite at (x, y) covers, and the part of the sprite that covers it."""
    top, bottom = (min(max(edge, 0), _HEIGHT) for edge in (y, y + shape[0]))
    left, right = (min(max(edge, 0), _WIDTH) for edge in (x, x + shape[1]))
    return np.s_[top:bottom, left:right], np.s_[top - y : bottom - y, left - x : right - x]


def _paste(image: np.ndarray, sprite: np.ndarray, alpha: np.ndarray, x: int, y: int) -> None:
    there, part = _overlap(sprite.shape, x, y)
    if image[there].size:
        cv2.copyTo(sprite[part], alpha[part], image[there])
