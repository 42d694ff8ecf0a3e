"""Scratch folders beside their targets, where files are finished before they take their real names."""

import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from vidmixlib.errors import InputError

PathLike = str | os.PathLike[str]

_PREFIX, _LOCK = ".vidmix-scratch-", "in-use"
_WRITE_FAILURES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def user_path(path: PathLike) -> Path:
    """`path` with a leading ~ expanded, unless something really has that name."""
    if os.fspath(path) == "":
        raise InputError("the path is empty")
    # Path.expanduser would raise for a name such as ~draft.mp4.
    return Path(path if os.path.lexists(path) else os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has finished without error."""
    target = user_path(path)
    if not target.parent.is_dir():
        raise InputError(f"{target}: the folder {target.parent} does not exist")
    if target.exists() and not target.is_file():
        raise InputError(f"{target}: not a regular file, so it cannot be replaced")
    real = target.resolve()
    with scratch_folder(real.parent, target) as scratch:
        staged = scratch / target.name
        yield staged
        with staged.open("r+b") as file:
            os.fsync(file.fileno())
        if real.exists():
            shutil.copymode(real, staged)
        staged.replace(real)


@contextmanager
def scratch_folder(parent: Path, target: Path) -> Iterator[Path]:
    """An empty folder below `parent` that goes when the block ends or, after a kill, at the next use.

    A full disk or a folder that cannot be written is reported against `target`, the name the user knows.
    """
    _remove_abandoned(parent)
    ready = False
    try:
        with (
            tempfile.TemporaryDirectory(dir=parent, prefix=_PREFIX, ignore_cleanup_errors=True) as scratch,
            Path(scratch, _LOCK).open("wb", buffering=0) as lock,
        ):
            with suppress(OSError):  # on a disk without locks it stays unmarked, and is never swept
                _hold(lock)
                lock.write(b"1")
            Path(scratch, "files").mkdir()
            ready = True
            yield Path(scratch, "files").absolute()
    except OSError as error:
        if error.errno is None or (ready and error.errno not in _WRITE_FAILURES):
            raise
        raise OSError(error.errno, os.strerror(error.errno), str(target)) from error


def _remove_abandoned(parent: Path) -> None:
    for path in parent.glob(f"{_PREFIX}*/{_LOCK}"):
        with suppress(OSError):
            with path.open("r+b") as lock:
                _hold(lock)
                marked = lock.read(1)  # an unmarked folder's owner may be about to lock it
            if marked:
                shutil.rmtree(path.parent)


def _hold(file: BinaryIO) -> None:
    """Lock a file until it is closed or the process dies. Raises OSError if another has it."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
