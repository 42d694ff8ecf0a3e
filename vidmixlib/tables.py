"""Writing tables as CSV that a spreadsheet opens safely."""

import csv
from collections.abc import Mapping
from typing import Any

import numpy as np

from vidmixlib.storage import PathLike, atomic_path


def write_csv(path: PathLike, columns: Mapping[str, Any], encoding: str = "utf-8") -> None:
    """Write equally long columns. NaN is left empty, and text cannot be taken for a formula."""
    with (
        atomic_path(path) as staged,
        staged.open("w", encoding=encoding, errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(zip(*(_cells(np.asarray(values)) for values in columns.values()), strict=True))


def _cells(values: np.ndarray) -> list[Any]:
    if values.dtype.kind == "f":
        return [value if value == value else "" for value in (values.astype(float).round(6) + 0).tolist()]
    if values.dtype.kind in "OU":
        return ["'" + text if text.lstrip().startswith(tuple("=+-@")) else text for text in values.tolist()]
    return values.tolist()
