"""Work kept from one run to the next. It lies in the user's cache, so that results stay light to send."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

_KEPT_SECONDS = 30 * 24 * 3600  # after its last use: long enough to come back to an archive
_OWNER = "output-folder"  # a file that names it, once a run has finished


@contextmanager
def work_folder(output: Path) -> Iterator[Path]:
    """The folder, closed to other users, that goes with an output folder.

    Those of other output folders are removed if the results have been deleted, or after 30 days without use.
    """
    root, owner = user_cache_path("vidmixlib") / "work", os.fsencode(output.resolve())
    root.mkdir(0o700, parents=True, exist_ok=True)
    folder = root / hashlib.sha256(owner).hexdigest()[:32]
    for other in root.iterdir():
        with suppress(OSError):  # another run is clearing up too
            if other != folder and _is_abandoned(other):
                shutil.rmtree(other)
    folder.mkdir(exist_ok=True)
    os.utime(folder)
    yield folder
    with suppress(FileNotFoundError):  # the user may empty the cache at any time
        (folder / _OWNER).write_bytes(owner)


def _is_abandoned(folder: Path) -> bool:
    if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
        return True
    return (folder / _OWNER).exists() and not Path(os.fsdecode((folder / _OWNER).read_bytes())).exists()
