"""Writing results so that a failure leaves nothing half done and harms nothing that was there."""

from vidmixlib.storage.arrays import load_arrays, save_arrays
from vidmixlib.storage.digests import file_digest, fingerprint
from vidmixlib.storage.folders import output_folder
from vidmixlib.storage.staging import PathLike, atomic_path, user_path, writing_to
from vidmixlib.storage.work import work_folder

__all__ = [
    "PathLike",
    "atomic_path",
    "file_digest",
    "fingerprint",
    "load_arrays",
    "output_folder",
    "save_arrays",
    "user_path",
    "work_folder",
    "writing_to",
]
