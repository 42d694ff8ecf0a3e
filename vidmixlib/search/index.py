"""The corners of some minutes of video, as one record in an .npy file that is mapped rather than read."""

import mmap
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from vidmixlib.search.features import PLACE_UNIT, codes, describe, spectra
from vidmixlib.search.key_frames import KeyFrame
from vidmixlib.search.overlays import Overlay, touching
from vidmixlib.storage import atomic_path

VERSION = 2  # part of each file's name. Raise it with any change to the key frames, the codes or the record
CORNERS = 1000  # in a key frame, at most

Reel = np.ndarray  # of no dimensions, with the fields of `_layout`


def _layout(frames: int, corners: int) -> np.dtype:
    return np.dtype(
        [
            ("codes", "<u8", (corners, 2)),  # key frame after key frame
            ("start", "<f8", (frames,)),  # seconds, as in KeyFrame
            ("time", "<f8", (frames,)),
            ("end", "<i8", (frames,)),  # where its corners end
            ("places", "<i2", (corners, 3)),  # in PLACE_UNIT
            ("checksum", "<u4"),  # CRC-32 of all the above
        ]
    )


def make_reel(key_frames: Iterable[KeyFrame]) -> Reel:
    """Describe each key frame in turn, and keep none of their pixels."""
    overlay, entries = Overlay(), []
    for start, time, image in key_frames:
        overlay.add(image)
        places, cells = describe(image, CORNERS)
        entries.append((start, time, places, codes(spectra(cells))))
    if (mask := overlay.mask()) is not None:
        for number, (start, time, places, own_codes) in enumerate(entries):
            kept = ~touching(mask, places)
            entries[number] = start, time, places[kept], own_codes[kept]
    return reel_of(entries)


def reel_of(entries: Sequence[tuple[float, float, np.ndarray, np.ndarray]]) -> Reel:
    """From each key frame's start, time, places and codes."""
    counts = [len(entry[-1]) for entry in entries]
    reel = np.zeros((), _layout(len(counts), sum(counts)))
    if entries:
        reel["start"], reel["time"], places, all_codes = zip(*entries, strict=True)
        reel["codes"], reel["end"] = np.concatenate(all_codes), np.cumsum(counts)
        reel["places"] = np.rint(np.concatenate(places) / PLACE_UNIT)
    reel["checksum"] = _checksum(reel)
    return reel


def corners_of(reel: Reel, key_frame: int) -> tuple[np.ndarray, np.ndarray]:
    """Its places (n, 3) and codes (n, 2)."""
    own = slice(reel["end"][key_frame - 1] if key_frame else 0, reel["end"][key_frame])
    return reel["places"][own] * np.float32(PLACE_UNIT), reel["codes"][own]


def save_reel(reel: Reel, path: Path) -> None:
    with atomic_path(path) as staged:
        np.save(staged, reel, allow_pickle=False)


def checked_reel(path: Path) -> Reel | None:
    """The file's reel if it is whole, and such as the compiled loops can trust. No code in it is run."""
    try:
        reel = map_reel(path, np.lib.format.open_memmap(path, "r").dtype)
        frames, corners = len(reel["end"]), len(reel["codes"])
    except Exception:  # NumPy's header parser alone raises half a dozen kinds
        return None
    if reel.dtype != _layout(frames, corners) or reel["checksum"] != _checksum(reel):
        return None
    counts = np.diff(reel["end"], prepend=0)
    return reel if ((counts >= 0) & (counts <= CORNERS)).all() and counts.sum() == corners else None


def map_reel(path: Path, layout: np.dtype) -> Reel:
    """A checked file again. Parsing its header would take as long as searching a short clip."""
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return np.frombuffer(mapped, layout, 1, len(mapped) - layout.itemsize).reshape(())


def _checksum(reel: Reel) -> int:
    return zlib.crc32(reel.reshape(1).view(np.uint8)[:-4].data)
