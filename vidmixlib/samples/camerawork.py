"""What the virtual camera does: which places it visits, how it moves there and how the visits join."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from vidmixlib.video import Size

BLANK, SWIPE = -1, -2
TRUTH = np.dtype([("scene", "i4"), ("shot", "i4"), ("x", "f8"), ("y", "f8"), ("zoom", "f8"), ("angle", "f8")])
# A frame shows its photograph at its pose, `gain` times as bright. A frame of a swipe or a
# dissolve is `mix` of the way from frame `before` to frame `after`.
SCRIPT = np.dtype(TRUTH.descr + [("gain", "f8"), ("mix", "f8"), ("before", "i8"), ("after", "i8")])

PAN = "wall"  # the scene that is several frames wide
# Where each photograph's subject is (x, y) and the most that one frame takes in, as shares of its size.
_SUBJECTS = {
    "wall": (0.5, 0.3, 0.32),
    "eiffel": (0.55, 0.5, 0.8),
    "temple": (0.45, 0.43, 0.78),
    "park": (0.5, 0.35, 0.7),
}
_ANY_SUBJECT = (0.5, 0.45, 0.76)
_JOINS = ("cut", "cut", "swipe", "cut", "dissolve", "cut", "cut", "blank", "cut", "swipe", "cut", "cut")
_JOIN_SECONDS = {"cut": 0.0, "swipe": 0.3, "dissolve": 0.6, "blank": 0.8}
_LONGEST_MEAN_VISIT = 12.0  # seconds
_PAN_SPEED = 0.6  # frame widths a second
_ROLL, _SHAKE = 2.0, 0.02  # the most: degrees, and frame widths


def write_script(
    places: Sequence[tuple[str, Size]], count: int, size: Size, fps: float, rng: np.random.Generator
) -> np.ndarray:
    """`count` rows of `SCRIPT` that visit each (photograph's name, its size) in turn, round after round."""
    rounds = max(3, round(count / fps / _LONGEST_MEAN_VISIT / len(places)))
    order = _itinerary(len(places), rounds, rng)
    shares = rng.uniform(0.6, 1.4, len(order)) * [1.7 if places[scene][0] == PAN else 1 for scene in order]
    edges = np.round(np.append(0, shares.cumsum()) / shares.sum() * count).astype(int)
    script = np.zeros(count, SCRIPT)
    shot = -1
    for visit, (scene, start, stop) in enumerate(zip(order, edges[:-1], edges[1:], strict=True)):
        join = _JOINS[visit % len(_JOINS)]
        length = min(round(_JOIN_SECONDS[join] * fps), (stop - start) // 4)
        gap, rows = script[start : start + length], script[start + length : stop]
        gap["scene"] = SWIPE if join == "swipe" else BLANK
        gap[["x", "y", "zoom", "angle"]] = np.nan
        if join == "blank":
            shot += length > 0
            gap["shot"] = shot
        else:
            gap["mix"] = np.arange(1, length + 1) / (length + 1)
            gap["before"], gap["after"] = start - 1, start + length
            gap["shot"] = shot + (gap["mix"] > 0.5) * (join == "dissolve")
        shot += not (join == "swipe" and length)
        rows["scene"], rows["shot"] = scene, shot
        _film(rows, *places[scene], size, fps, rng)
        if visit % 10 == 5 and len(rows) > 4:
            rows["gain"][len(rows) // 2] *= 2.2  # someone's flash
    return script


def _itinerary(scenes: int, rounds: int, rng: np.random.Generator) -> list[int]:
    """Every scene once a round, first in order, and never twice running unless there is only one."""
    order = list(range(scenes))
    for _ in range(rounds - 1):
        shuffled = rng.permutation(scenes).tolist()
        order += shuffled[::-1] if shuffled[0] == order[-1] else shuffled
    return order


def _film(rows: np.ndarray, name: str, photo: Size, size: Size, fps: float, rng: np.random.Generator) -> None:
    """Fill in the poses and exposure of one visit, keeping every frame inside the photograph."""
    count, seconds = len(rows), len(rows) / fps
    *subject, share = _SUBJECTS.get(name, _ANY_SUBJECT)
    widest = max(size[0] / (share * photo[0]), size[1] / (0.8 * photo[1]))
    moves = max(1, round(seconds / 5))
    zooms = rng.uniform(1, 1.12, moves + 1)
    if name != PAN and rng.random() < 0.4:
        zooms[rng.integers(moves + 1)] = rng.uniform(1.25, 1.45)
    rows["zoom"] = widest * _glide(zooms, count)
    rows["angle"] = _ROLL * (rng.uniform(-0.5, 0.5) + 0.5 * _wobble(count, 0.6 * fps, rng))
    rows["gain"] = rng.uniform(0.85, 1.12) + 0.03 * _wobble(count, fps, rng)
    for axis, field in enumerate("xy"):
        reach = (0.2, 0.17)[axis] * size[axis] / widest
        stops = rng.uniform(0.5, 1, moves + 1) * rng.choice([-1, 1]) * (-1) ** np.arange(moves + 1)
        if name == PAN and field == "x":
            reach, stops = _PAN_SPEED * seconds / moves * size[0] / widest / 2, np.sign(stops)
        tremor = _SHAKE * size[0] / rows["zoom"]
        half = (size[axis] + size[1 - axis] * math.sin(math.radians(_ROLL))) / 2 / rows["zoom"] + tremor
        aim = subject[axis] * photo[axis]
        low, high = (np.clip(aim + side * reach, half, photo[axis] - 1 - half) for side in (-1, 1))
        shake = 0.8 * _wobble(count, 0.4 * fps, rng) + 0.2 * _wobble(count, 0.08 * fps, rng)
        rows[field] = low + (high - low) * (_glide(stops, count) + 1) / 2 + tremor * shake


def _glide(stops: np.ndarray, count: int) -> np.ndarray:
    """(count,) values that ease from each of `stops` to the next."""
    move, along = np.divmod(np.linspace(0, len(stops) - 1, count), 1)
    return np.interp(move + along**2 * (3 - 2 * along), np.arange(len(stops)), stops)


def _wobble(count: int, frames: float, rng: np.random.Generator) -> np.ndarray:
    """(count,) noise between -1 and 1 that is smooth over about `frames` frames."""
    margin = math.ceil(4 * frames)
    noise = gaussian_filter1d(rng.standard_normal(count + 2 * margin), frames)
    return np.tanh(noise[margin:-margin] * math.sqrt(frames))
