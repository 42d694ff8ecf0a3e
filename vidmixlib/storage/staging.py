"""Scratch folders beside their targets, where files are finished before they take their real names."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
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
        if real.exists():
            with suppress(OSError):
                scratch.chmod(0o700)  # what it replaces may be private
        staged = scratch / target.name
        yield staged
        with staged.open("r+b") as file:
            os.fsync(file.fileno())
        if real.exists():
            shutil.copymode(real, staged)
        staged.replace(real)


@contextmanager
def scratch_folder(parent: Path, target: Path, job: str = "") -> Iterator[Path]:
    """An empty folder below `parent` that goes when the block ends or, after a kill, at the next use.

    A full disk or a folder that cannot be written is reported against `target`, the name the user knows.
    Only one block at a time can have a folder there for a named `job`.
    """
    # Not mkdtemp: on Windows its owner-only permissions would follow the files out of the folder.
    scratch = parent.absolute() / f"{_PREFIX}{job}-{secrets.token_hex(6)}"
    with writing_to(target, scratch), ExitStack() as stack:
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        scratch.mkdir()
        lock = stack.enter_context((scratch / _LOCK).open("wb", buffering=0))
        with suppress(OSError):  # on a disk without locks it stays unmarked, and is never swept
            _hold(lock)
            lock.write(b"1")
        others = [path.parent for path in parent.glob(f"{_PREFIX}*/{_LOCK}")]
        in_use = [other.name for other in others if other.name != scratch.name and not _sweep(other)]
        if job and any(name.startswith(f"{_PREFIX}{job}-") for name in in_use):
            raise InputError(f"{target}: another run is writing there; wait for it or choose another folder")
        (scratch / "files").mkdir()
        yield scratch / "files"


@contextmanager
def writing_to(target: PathLike, scratch: Path | None = None) -> Iterator[None]:
    """Name `target` in errors that name no file although a disk is full, or that name a file in `scratch`."""
    try:
        yield
    except OSError as error:
        unnamed = error.filename is None and error.errno in _WRITE_FAILURES
        if error.errno and (unnamed or (scratch and scratch.name in str(error.filename))):
            raise OSError(error.errno, os.strerror(error.errno), os.fspath(target)) from error
        raise


def _sweep(scratch: Path) -> bool:
    """Remove a scratch folder whose owner has died. False if its owner still holds it."""
    with suppress(OSError):
        with (scratch / _LOCK).open("r+b") as lock:
            try:
                _hold(lock)
            except (BlockingIOError, PermissionError):
                return False
            marked = lock.read(1)  # an unmarked folder's owner may be about to lock it
        if marked:
            shutil.rmtree(scratch)
    return True


def _hold(file: BinaryIO) -> None:
    """Lock a file until it is closed or the process dies. Raises OSError if another has it."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
