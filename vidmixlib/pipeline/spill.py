"""Setting the pieces' pictures aside in a file, so that memory does not grow with their pixels."""

import threading
from typing import IO

from vidmixlib.pipeline.pieces import Piece


class Spill:
    """Holds JPEGs in a file until they are wanted. Most never are."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, threading.Lock()

    def lighten(self, piece: Piece) -> Piece:
        """The piece with a ticket for `read` in place of each JPEG."""
        pictures = [picture._replace(jpeg=self._put(picture.jpeg)) for picture in piece.pictures]
        previews = [preview._replace(jpeg=self._put(preview.jpeg)) for preview in piece.previews]
        return piece._replace(pictures=pictures, previews=previews)

    def read(self, ticket: bytes) -> bytes:
        offset, length = map(int, ticket.split())
        with self._lock:
            self._file.seek(offset)
            return self._file.read(length)

    def _put(self, data: bytes) -> bytes:
        return b"%d %d" % (self._file.seek(0, 2), self._file.write(data))
