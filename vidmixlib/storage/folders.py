"""Output folders that can be written again and again, and in which only our own files are ever touched."""

import hashlib
import json
import os
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vidmixlib.errors import InputError
from vidmixlib.storage.staging import PathLike, atomic_path, scratch_folder, user_path

_Record = dict[str, list[str]]  # for each file that a job wrote, the digests that it may have


@contextmanager
def output_folder(path: PathLike, job: str, names: Iterable[str] = ()) -> Iterator[Path]:
    """Yield an empty scratch folder whose files move into `path` once the block has finished.

    A record of each file's hash tells this job's earlier results, which are replaced or removed, from
    anything else, which is never touched. `names` are checked at once, before the work begins.
    """
    folder = user_path(path)
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"{folder}: not a folder")
    record = folder / f".vidmix-{job}.json"
    _refuse_foreign(folder, names, _read_record(record))
    new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with scratch_folder(folder, folder) as scratch:
            yield scratch
            _publish(scratch, folder, record)
    finally:
        if new and not record.exists():
            with suppress(OSError):
                folder.rmdir()


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's contents, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _publish(scratch: Path, folder: Path, record: Path) -> None:
    files = sorted(file for file in scratch.rglob("*") if file.is_file())
    fresh = {file.relative_to(scratch).as_posix(): [file_digest(file)] for file in files}
    earlier = _read_record(record)
    _refuse_foreign(folder, fresh, earlier)
    stale = [Path(name) for name in earlier.keys() - fresh.keys() if _is_ours(folder, name, earlier)]
    with _uninterrupted():
        # Claim both generations first, so that a kill during the moves leaves every file recognisable.
        _write_record(record, earlier | {name: earlier.get(name, []) + new for name, new in fresh.items()})
        for parent in {(folder / name).parent for name in fresh}:
            parent.mkdir(parents=True, exist_ok=True)
        for name, file in zip(fresh, files, strict=True):
            file.replace(folder / name)
        for file in stale:
            (folder / file).unlink()
        for parent in sorted({parent for file in stale for parent in file.parents[:-1]}, reverse=True):
            with suppress(OSError):  # it still holds something
                (folder / parent).rmdir()
        _write_record(record, fresh)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and a polite kill until the block has finished."""
    in_main = threading.current_thread() is threading.main_thread()  # no other thread may set handlers
    numbers = [n for n in (signal.SIGINT, signal.SIGTERM) if in_main and signal.getsignal(n) is not None]
    received: list[int] = []
    handlers = [signal.signal(number, lambda number, _: received.append(number)) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, handlers, strict=True):
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])


def _is_ours(folder: Path, name: str, record: _Record) -> bool:
    path = folder / name
    plain = path.resolve() == folder.resolve() / name and path.resolve().is_relative_to(folder.resolve())
    return plain and path.is_file() and file_digest(path) in record.get(name, [])


def _refuse_foreign(folder: Path, names: Iterable[str], record: _Record) -> None:
    names = list(names)
    parents = {folder / parent for name in names for parent in Path(name).parents[:-1]}
    blocked = [path for path in parents if path.is_symlink() or (path.exists() and not path.is_dir())]
    taken = (name for name in names if os.path.lexists(folder / name))
    blocked += [folder / name for name in taken if not _is_ours(folder, name, record)]
    if blocked:
        raise InputError(
            f"{blocked[0]}: vidmix did not write this file, or it was changed since; "
            "move it or choose another output folder"
        )


def _read_record(path: Path) -> _Record:
    try:
        stored = json.loads(path.read_text("utf-8")) if path.is_file() else {}
        return {name: list(digests) for name, digests in stored.items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: damaged; choose another output folder") from error


def _write_record(path: Path, record: _Record) -> None:
    with atomic_path(path) as staged:
        staged.write_text(json.dumps(record), "utf-8")
