"""Setting the bulk of each piece aside in a file, so that memory does not grow with its pixels."""

import threading
from collections.abc import Callable
from functools import partial
from typing import IO, NamedTuple, TypeVar

import numpy as np

from vidmixlib.pipeline.pieces import Piece
from vidmixlib.scenes.views import FirstPass, KeptFrame, View

Reader = Callable[[], bytes]
Described = TypeVar("Described", View, KeptFrame)


class Shelved(NamedTuple):
    """A piece whose statistics, pictures and previews are read on demand. The last two are keyed by frame."""

    first_pass: FirstPass
    pictures: dict[int, tuple[Reader, np.ndarray]]
    previews: dict[int, Reader]
    losses: tuple[str, ...]


class Shelf:
    """Holds bytes in a file until they are wanted. Most never are."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, threading.Lock()

    def shelve(self, piece: Piece) -> Shelved:
        views = [
            self._lighten(view)._replace(
                kept={frame: self._lighten(kept) for frame, kept in view.kept.items()}
            )
            for view in piece.first_pass.views
        ]
        pictures = {frame: (self._put(data), visible) for frame, data, visible in piece.pictures}
        previews = {row: self._put(data) for row, data in piece.previews}
        return Shelved(piece.first_pass._replace(views=views), pictures, previews, piece.losses)

    def _lighten(self, item: Described) -> Described:
        return item._replace(statistics=item.statistics._replace(read=self._put(item.statistics.read())))

    def _put(self, data: bytes) -> Reader:
        return partial(self._read, self._file.seek(0, 2), self._file.write(data))

    def _read(self, offset: int, length: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(length)
