"""Writing results so that a failure leaves nothing half done and harms nothing that was there."""

import hashlib
import json
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from vidmixlib.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has finished without error."""
    target = Path(path).expanduser()
    if not target.parent.is_dir():
        raise InputError(f"{target}: the folder {target.parent} does not exist")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".vidmix-") as scratch:
        staged = Path(scratch, target.name)
        yield staged
        staged.replace(target)


def save_arrays(path: PathLike, kind: str, version: int, arrays: Mapping[str, Any]) -> None:
    """Write named arrays as an .npz file marked with what it holds and its format version."""
    with atomic_path(path) as staged, staged.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, format_kind=kind, format_version=version, **arrays)
        file.flush()
        os.fsync(file.fileno())


def load_arrays(path: PathLike, kind: str, version: int) -> dict[str, np.ndarray]:
    """Read what `save_arrays` wrote, refusing other kinds of file and versions newer than `version`."""
    source = Path(path).expanduser()
    if not source.is_file():
        raise InputError(f"{source}: no such file")
    try:
        with source.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
            arrays = dict(stored)
        found_kind, found_version = str(arrays.pop("format_kind")), int(arrays.pop("format_version"))
    except (ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{source}: not a saved {kind}, or a damaged one") from error
    if found_kind != kind:
        raise InputError(f"{source}: holds a saved {found_kind}, not a {kind}")
    if found_version > version:
        raise InputError(f"{source}: format {found_version} is newer than this vidmixlib reads; upgrade it")
    return arrays


@contextmanager
def output_folder(path: PathLike, job: str, names: Iterable[str] = ()) -> Iterator[Path]:
    """Yield an empty scratch folder whose files move into `path` once the block has finished.

    A record of each file's hash tells this job's earlier results, which are replaced or removed, from
    anything else, which is never touched. `names` are checked at once, before the work begins.
    """
    folder = Path(path).expanduser()
    record = folder / f".vidmix-{job}.json"
    earlier = _read_record(record)
    _refuse_foreign(folder, names, earlier)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".vidmix-") as scratch:
        yield Path(scratch)
        files = sorted(file for file in Path(scratch).rglob("*") if file.is_file())
        fresh = {file.relative_to(scratch).as_posix(): [file_digest(file)] for file in files}
        _refuse_foreign(folder, fresh, earlier)
        # Claim both generations first, so that a kill during the moves leaves every file recognisable.
        _write_record(record, earlier | {name: earlier.get(name, []) + new for name, new in fresh.items()})
        for name, file in zip(fresh, files, strict=True):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            file.replace(folder / name)
    for name in earlier.keys() - fresh.keys():
        if _is_ours(folder, name, earlier):
            (folder / name).unlink()
    _write_record(record, fresh)


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's contents, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_ours(folder: Path, name: str, record: Mapping[str, list[str]]) -> bool:
    path = folder / name
    inside = path.resolve().is_relative_to(folder.resolve())
    return inside and path.is_file() and file_digest(path) in record.get(name, [])


def _refuse_foreign(folder: Path, names: Iterable[str], record: Mapping[str, list[str]]) -> None:
    for name in names:
        if (folder / name).exists() and not _is_ours(folder, name, record):
            raise InputError(
                f"{folder / name}: vidmix did not write this file, or it was changed since; "
                "move it or choose another output folder"
            )


def _read_record(path: Path) -> dict[str, list[str]]:
    try:
        return dict(json.loads(path.read_text("utf-8"))) if path.is_file() else {}
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: damaged; choose another output folder") from error


def _write_record(path: Path, record: Mapping[str, list[str]]) -> None:
    with atomic_path(path) as staged:
        staged.write_text(json.dumps(record), "utf-8")
