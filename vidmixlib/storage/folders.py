"""Output folders that can be written again and again, and in which only our own files are ever touched."""

import json
import os
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from vidmixlib.errors import InputError
from vidmixlib.storage.digests import file_digest
from vidmixlib.storage.staging import PathLike, atomic_path, scratch_folder, user_path

_Record = dict[str, list[str]]  # for each file that a job wrote, the digests that it may have


@contextmanager
def output_folder(
    path: PathLike, job: str, names: Iterable[str] = (), inputs: Iterable[PathLike] = ()
) -> Iterator[Path]:
    """Yield an empty scratch folder whose files move into `path`, all or none, once the block has finished.

    A record of each file's hash tells this job's earlier results, which are replaced or removed, from
    anything else, which is never touched. Nor are `inputs`, the files and folders of frames that the run
    reads. `names` are what it will write, or patterns for that: they are checked before the work begins.
    """
    folder = user_path(path)
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"{folder}: not a folder")
    record = _record_of(folder, job)
    read = [source for source in map(user_path, inputs) if source.exists()]
    new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with scratch_folder(folder, folder, job) as scratch:
            names = list(names)
            names += [file.relative_to(folder).as_posix() for name in names for file in folder.glob(name)]
            _check_free(folder, names, _read_record(record), read)
            yield scratch
            _publish(scratch, folder, record, read)
    finally:
        if new and not record.exists():
            with suppress(OSError):
                folder.rmdir()


def claim(folder: Path, job: str, digests: dict[str, str]) -> None:
    """Let a job replace files while they have these digests: it has read them, and keeps what they hold."""
    known = _read_record(record := _record_of(folder, job))
    if fresh := {name: [digest] for name, digest in digests.items() if digest not in known.get(name, [])}:
        _write_record(record, known | fresh)


def written_by(folder: Path, job: str) -> list[str]:
    """The files that a job last wrote into a folder."""
    return list(_read_record(_record_of(folder, job)))


def _record_of(folder: Path, job: str) -> Path:
    return folder / f".vidmix-{job}.json"


def _publish(scratch: Path, folder: Path, record: Path, inputs: list[Path]) -> None:
    files = sorted(file for file in scratch.rglob("*") if file.is_file())
    fresh = {file.relative_to(scratch).as_posix(): [file_digest(file)] for file in files}
    earlier = _read_record(record)
    _check_free(folder, fresh, earlier, inputs)
    others = [name for name in earlier if name not in fresh and _is_ours(folder, name, earlier)]
    spared = {name: earlier[name] for name in others if _is_input(folder, name, inputs)}
    stale = [name for name in others if name not in spared]
    with _uninterrupted():
        # Claim both generations first, so that a kill during the moves leaves every file recognisable.
        _write_record(record, earlier | {name: earlier.get(name, []) + new for name, new in fresh.items()})
        _swap(folder, dict(zip(fresh, files, strict=True)) | dict.fromkeys(stale), scratch.parent)
        for parent in sorted({parent for name in stale for parent in Path(name).parents[:-1]}, reverse=True):
            with suppress(OSError):  # it still holds something
                (folder / parent).rmdir()
        _write_record(record, fresh | spared)


def _swap(folder: Path, changes: dict[str, Path | None], backups: Path) -> None:
    """Replace each named file or, for None, remove it. If one of them fails, put back all the others."""
    with ExitStack() as undo:
        for number, (name, new) in enumerate(changes.items()):
            target, backup = folder / name, backups / str(number)
            target.parent.mkdir(parents=True, exist_ok=True)
            if existed := target.exists():
                try:
                    backup.hardlink_to(target)
                except OSError:  # memory cards have no links
                    shutil.copy2(target, backup)
            try:
                new.replace(target) if new else target.unlink()
            except OSError as error:
                raise _in_use(target, error) from error
            undo.callback(backup.replace, target) if existed else undo.callback(target.unlink)
        undo.pop_all()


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


def _is_input(folder: Path, name: str, inputs: list[Path]) -> bool:
    """Whether the run reads this file: by itself, or as one of a folder of frames below `folder`."""
    places = [folder / name, (folder / name).parent] if "/" in name else [folder / name]
    return any(place.samefile(source) for place in places for source in inputs)


def _check_free(folder: Path, names: Iterable[str], record: _Record, inputs: list[Path]) -> None:
    """Refuse unless each name is unused, or is an earlier result that can be replaced."""
    names = list(dict.fromkeys(names))
    parents = {folder / parent for name in names for parent in Path(name).parents[:-1]}
    blocked = [path for path in parents if path.is_symlink() or (path.exists() and not path.is_dir())]
    taken = [name for name in names if os.path.lexists(folder / name)]
    blocked += [folder / name for name in taken if not _is_ours(folder, name, record)]
    if blocked:
        raise InputError(
            f"{blocked[0]}: vidmix did not write this file, or it was changed since; "
            "move it or choose another output folder"
        )
    for name in taken:
        if _is_input(folder, name, inputs):
            raise InputError(f"{folder / name}: the run would replace its own input; choose another folder")
        try:
            (folder / name).rename(folder / name)  # changes nothing, but Windows refuses if it is held open
        except PermissionError as error:
            raise _in_use(folder / name, error) from error


def _in_use(path: Path, error: OSError) -> OSError:
    hint = "; close any program that has it open" if isinstance(error, PermissionError) else ""
    return OSError(error.errno, f"{error.strerror}{hint}. The earlier results are unchanged", str(path))


def _read_record(path: Path) -> _Record:
    try:
        stored = json.loads(path.read_text("utf-8")) if path.is_file() else {}
        return {name: list(digests) for name, digests in stored.items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: damaged; choose another output folder") from error


def _write_record(path: Path, record: _Record) -> None:
    with atomic_path(path) as staged:
        staged.write_text(json.dumps(record), "utf-8")
