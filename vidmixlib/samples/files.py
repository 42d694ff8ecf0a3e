"""The photographs and clips that ship with the package."""

from pathlib import Path

import imageio.v3 as iio
import numpy as np

from vidmixlib.errors import InputError

_MEDIA = Path(__file__).with_name("media")
PHOTOS = (
    *("eiffel", "wall", "temple", "tulips", "building", "coffee", "park", "church"),
    *("lab", "campus", "cat", "street", "dahlia", "courtyard", "rocket"),
)


def photo(name: str) -> np.ndarray:
    """One of `PHOTOS`, as (height, width, 3) uint8 RGB."""
    if name not in PHOTOS:
        raise InputError(f"no photograph is called {name!r}; choose from {', '.join(PHOTOS)}")
    return iio.imread(_MEDIA / f"{name}.jpg", mode="RGB")


def bikes() -> Path:
    """Ten seconds of edited street footage, with cuts at frames 30, 76, 137, 187 and 242."""
    return _MEDIA / "bikes.mp4"


def windowsill() -> Path:
    """One second of a windowsill, while a hand-held camera rolls through about 18 degrees."""
    return _MEDIA / "windowsill.mp4"


def city() -> Path:
    """Eight seconds of towers by night, with a cut at frame 116. The first shot slowly draws back."""
    return _MEDIA / "city.mp4"


def cockatoo() -> Path:
    """Fourteen hand-held seconds in one room, in which a cockatoo comes up to the lens and backs away."""
    return _MEDIA / "cockatoo.mp4"


def traffic() -> Path:
    """Twelve seconds of a road junction from a fixed camera, in grey."""
    return _MEDIA / "traffic_sequence.mp4"
