"""Tables of numbers as people and spreadsheets save them."""

import csv
import math
from array import array
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.storage import PathLike, user_path

_PREAMBLE = 20  # lines in which the header, and so the separator, is looked for


def read_columns(
    path: PathLike, names: Sequence[str], extras: Sequence[str] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """The numbers under these headers, then under `extras` if it has them all, and their rows in the file."""
    rows, missing = _rows(path), list(names)
    for _, cells in islice(rows, _PREAMBLE):
        headers = [cell.lower() for cell in cells]
        missing = min(missing, [name for name in names if name not in headers], key=len)
        if twice := [name for name in names if headers.count(name) > 1 and not missing]:
            raise InputError(f"{path}: two columns are called {twice[0]!r}")
        if not missing:
            names = [*names, *extras] if set(extras) <= set(headers) else names
            return _numbers(path, rows, {name: headers.index(name) for name in names})
    raise InputError(f"{path}: not a table of tracks: it has no column called {missing[0]!r}")


def read_leading(path: PathLike, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The same for the first columns of a file that needs no header."""
    rows = ((row, cells) for row, cells in _rows(path) if row > 1 or not cells[0][:1].isalpha())
    return _numbers(path, rows, {name: column for column, name in enumerate(names)})


def refuse_rows(path: PathLike, rows: np.ndarray, wrong: np.ndarray | np.bool_, problem: str) -> None:
    """Name the first of the `rows` that is `wrong`, if any is."""
    if wrong.any():
        raise InputError(f"{path}, row {rows[wrong].min()}: {problem}")


def _rows(path: PathLike) -> Iterator[tuple[int, list[str]]]:
    """The number and cells of each row that holds something. Beside another separator, commas are decimal."""
    with user_path(path).open(newline="", encoding="utf-8-sig", errors="replace") as file:
        start = "".join(islice(file, _PREAMBLE))
        if "\0" in start:
            raise InputError(f"{path}: not UTF-8 text; save it as CSV")
        separator = next((mark for mark in "\t;|," if start.count(mark) >= 6), "," if "," in start else " ")
        file.seek(0)
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                cells = [
                    cell.strip() if separator == "," else cell.strip().replace(",", ".") for cell in cells
                ]
                if any(cells) and not cells[0].startswith("# "):
                    yield reader.line_num, cells
        except csv.Error as error:
            raise InputError(f"{path}, row {reader.line_num}: {error}") from error


def _numbers(
    path: PathLike, rows: Iterator[tuple[int, list[str]]], columns: dict[str, int]
) -> tuple[np.ndarray, np.ndarray]:
    values = array("d")
    for row, cells in rows:
        values.append(row)
        for name, column in columns.items():
            text = cells[column] if column < len(cells) else ""
            try:
                values.append(float(text))
            except ValueError:
                values.append(math.nan)
            if not abs(values[-1]) < 2**53:
                found = repr(text[:40]) if text else "missing"
                raise InputError(f"{path}, row {row}: {name} is {found}, and must be a number")
    table = np.array(values).reshape(-1, 1 + len(columns))
    return table[:, 1:], table[:, 0].astype(int)
