"""Edits, and edits.json. A log only grows, so any two copies of it can be joined and nothing is lost."""

import json
import secrets
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from vidmixlib.errors import InputError
from vidmixlib.storage import PathLike, atomic_path

SCENE_NAME, PART_NAME, GROUP_NAME = NAMINGS = "name", "name part", "name group"
MERGE, MOVE_OUT, ADD_CUT, REMOVE_CUT = CORRECTIONS = "merge", "move out", "add cut", "remove cut"
_FORMAT, _VERSION = "vidmixlib edits", 1
_MOST_BYTES = 256 << 20  # of a file: over a million stretches


class Stretch(NamedTuple):
    """Seconds of one video, which is known by its fingerprint or, if that is empty, by its name."""

    fingerprint: str
    video: str
    start: float
    end: float


Footage = tuple[Stretch, ...]


@dataclass(frozen=True)
class Edit:
    """One name or correction. It holds no number of a scene, shot or row, since those change."""

    kind: str  # one of NAMINGS or CORRECTIONS
    subjects: tuple[Footage, ...] = field(repr=False)  # several for a merge; for a cut, one empty stretch
    name: str = ""
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    undone: bool = False

    def plain(self) -> dict[str, Any]:
        """As JSON holds it."""
        return asdict(self) | {"subjects": [list(map(list, footage)) for footage in self.subjects]}

    @classmethod
    def of(cls, plain: Any) -> "Edit":
        """The reverse of `plain`. Raises ValueError for anything else."""
        match plain:
            case {
                "kind": kind,
                "subjects": [_, *_],
                "name": str(name),
                "id": str(key),
                "undone": bool(undone),
            }:
                subjects = tuple(tuple(map(_stretch, footage)) for footage in plain["subjects"])
                if kind in NAMINGS + CORRECTIONS and all(subjects):
                    return cls(kind, subjects, name, key, undone)
        raise ValueError(f"{plain!r:.80} is not an edit")


def _stretch(plain: Any) -> Stretch:
    match plain:
        case [str(known), str(video), int() | float() as start, int() | float() as end]:
            if -1e9 < start <= end < 1e9:
                return Stretch(known, video, float(start), float(end))
    raise ValueError(f"{plain!r:.80} is not a fingerprint, a video's name, a start and an end")


def joined(*logs: Iterable[Edit]) -> tuple[Edit, ...]:
    """Each edit once, where it first appears: undone if any log says so, and has the last one's name."""
    found: dict[str, Edit] = {}
    for edit in (edit for log in logs for edit in log):
        first = found.setdefault(edit.id, edit)
        found[edit.id] = replace(first, name=edit.name, undone=first.undone or edit.undone)
    return tuple(found.values())


def write_edits(edits: Iterable[Edit], path: PathLike) -> None:
    """One edit to a line, as the page writes them."""
    lines = ",\n".join(json.dumps(edit.plain()) for edit in edits)
    with atomic_path(path) as staged:
        staged.write_text(
            f'{{"format": "{_FORMAT}", "version": {_VERSION}, "edits": [\n{lines}\n]}}\n', "utf-8"
        )


def read_edits(path: Path) -> list[Edit]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path}: it is past the limit of {_MOST_BYTES >> 20} MiB for a file of edits")
    try:
        stored = json.loads(path.read_bytes())
        if not isinstance(stored, dict) or stored.get("format") != _FORMAT:
            raise ValueError("it holds something else")
        if stored["version"] <= _VERSION:
            return [Edit.of(plain) for plain in stored["edits"]]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: not a file of edits, or a damaged one: {error}") from error
    raise InputError(f"{path}: its format is newer than this vidmixlib reads; upgrade it")
