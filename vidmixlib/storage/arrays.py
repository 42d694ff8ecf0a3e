"""Saved files: named arrays in an .npz, marked with their kind and version, and safe to open."""

import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.storage.staging import PathLike, atomic_path, user_path

MAX_BYTES = 16 << 30  # of all the arrays in one file
_ALWAYS_ALLOWED, _MOST_EXPANSION = 64 << 20, 100  # a larger file may unpack to this many times its size


def save_arrays(
    path: PathLike, kind: str, version: int, arrays: Mapping[str, Any], compress: bool = True
) -> None:
    """Write named arrays as an .npz file marked with what it holds and its format version."""
    if sum(np.asarray(array).nbytes for array in arrays.values()) > MAX_BYTES - _ALWAYS_ALLOWED:
        raise InputError(f"{path}: this {kind} is past the limit of {MAX_BYTES >> 30} GiB for a saved file")
    with atomic_path(path) as staged:
        # What packs too well would be refused when loaded.
        for save in (np.savez_compressed, np.savez) if compress else (np.savez,):
            with staged.open("wb") as file:
                save(file, allow_pickle=False, format_kind=kind, format_version=version, **arrays)
            with zipfile.ZipFile(staged) as archive:
                if _unpacked_bytes(archive) <= _allowance(staged):
                    return


def load_arrays(path: PathLike, kind: str, version: int) -> dict[str, np.ndarray]:
    """Read what `save_arrays` wrote, refusing other kinds of file and versions newer than `version`."""
    source = user_path(path)
    if not source.is_file():
        raise InputError(f"{source.absolute()}: no such file")
    with source.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(source, archive, kind, version)
        except InputError:
            raise
        except MemoryError as error:
            raise InputError(f"{source}: there is not enough memory to load it") from error
        except Exception as error:  # zipfile, zlib and NumPy's header parser raise a dozen kinds between them
            raise InputError(f"{source}: not a saved {kind}, or a damaged one") from error


def _read(source: Path, archive: zipfile.ZipFile, kind: str, version: int) -> dict[str, np.ndarray]:
    size, allowance = _unpacked_bytes(archive), _allowance(source)
    if size > allowance:
        raise InputError(
            f"{source}: it would unpack to {size >> 20:,} MiB, past the limit of {allowance >> 20:,} MiB "
            "for a file of its size"
        )
    members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
    found_kind = _read_array(archive, members.pop("format_kind")).item()
    found_version = _read_array(archive, members.pop("format_version")).item()
    if found_kind != kind:
        raise InputError(f"{source}: holds a saved {found_kind!r:.40}, not a {kind}")
    if found_version > version:
        raise InputError(f"{source}: format {found_version} is newer than this vidmixlib reads; upgrade it")
    return {name: _read_array(archive, member) for name, member in members.items()}


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("other methods unpack without regard to the stated size")
    with archive.open(member) as file:
        if np.lib.format.read_magic(file) != (1, 0):
            raise ValueError("not the version that NumPy writes for plain arrays")
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        # NumPy allocates what the header claims before it reads anything.
        claimed = math.prod(shape) * dtype.itemsize
        if claimed != member.file_size - file.tell() or not dtype.itemsize:
            raise ValueError("the header does not match the data")
        if not claimed and max(shape) > 1 << 20:
            raise ValueError("an empty array with a vast number of rows")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


def _unpacked_bytes(archive: zipfile.ZipFile) -> int:
    return sum(member.file_size for member in archive.infolist())


def _allowance(path: Path) -> int:
    return min(max(_ALWAYS_ALLOWED, _MOST_EXPANSION * path.stat().st_size), MAX_BYTES)
