"""Somewhere to keep compiled loops and sample videos, even for a user who has no home folder."""

import atexit
import os
import shutil
import tempfile
from contextlib import suppress

from platformdirs import user_cache_path


def ensure_cache_folder() -> None:
    """If the user's cache folder cannot be written, as in many containers, use a temporary one.

    In a read-only installation numba falls back on that folder, and without it refuses to define a kernel.
    """
    wanted = user_cache_path()
    nearest = next(filter(os.path.exists, [wanted, *wanted.parents]), wanted)
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        with suppress(OSError):  # the parts of the library that compile nothing still work
            os.environ["XDG_CACHE_HOME"] = folder = tempfile.mkdtemp(prefix="vidmixlib-")
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
