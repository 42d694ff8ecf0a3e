"""Writing results so that a failure leaves nothing half done and harms nothing that was there."""

from vidmixlib.storage.arrays import load_arrays, save_arrays
from vidmixlib.storage.folders import file_digest, output_folder
from vidmixlib.storage.staging import PathLike, atomic_path, user_path

__all__ = [
    "PathLike",
    "atomic_path",
    "file_digest",
    "load_arrays",
    "output_folder",
    "save_arrays",
    "user_path",
]
