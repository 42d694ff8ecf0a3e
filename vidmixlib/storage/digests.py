"""Telling whether a file is still the one that it was."""

import hashlib
import os
import zlib
from pathlib import Path

_BLOCKS, _BLOCK_BYTES = 16, 1 << 16  # saved summaries and the page's script depend on these


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's contents, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(path: Path) -> str:
    """A file's length and the CRC-32 of 16 blocks spread from its start to its end, as "1234567-89abcdef".

    It tells one recording from another for the price of reading a megabyte. A web page can work out a CRC
    wherever it is served from, which is not so for SHA-256.
    """
    with path.open("rb") as file:
        length, checksum = file.seek(0, os.SEEK_END), 0
        for block in range(_BLOCKS):
            file.seek(block * max(length - _BLOCK_BYTES, 0) // (_BLOCKS - 1))
            checksum = zlib.crc32(file.read(_BLOCK_BYTES), checksum)
    return f"{length}-{checksum:08x}"
