"""0.1.0 tied names to the numbers of views, in summary.npz and in the reader's web browser, and knew no
fingerprints. This turns both into edits."""

import hashlib
import json
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any

from vidmixlib.errors import InputError
from vidmixlib.summary.editing.anchors import Anchors
from vidmixlib.summary.editing.log import Edit
from vidmixlib.summary.shots import shot_rows
from vidmixlib.summary.sources import open_source

if TYPE_CHECKING:
    from vidmixlib.summary.result import Summary

# What a later page needs to read the names that a page of 0.1.0 stored. It is handed on from run to run.
#   ids: for each id that the page may have had, the names that were built into it
#   videos: [fingerprint, name] of each;  runs: [video, start, end, view];  hierarchy;  defaultLevel
FormerPage = dict[str, Any]
_ANOTHER = "unknown"  # the fingerprint of a video whose name a different one has taken


def page_id(summary: "Summary", names: dict[str, str]) -> str:
    """What tells one summary's page from another's, worked out as 0.1.0 did."""
    arrays = (
        summary.frames["view"].astype("<i4"),
        summary.hierarchy.astype("<i4"),
        summary.frames["x"].astype("<f4"),
    )
    return hashlib.sha256(
        b"".join(array.tobytes() for array in arrays) + json.dumps(names).encode()
    ).hexdigest()[:16]


def checked_page(page: Any) -> FormerPage:
    """Raises ValueError or TypeError unless it has all that Python reads of one."""
    return page | {
        "ids": dict(page["ids"]),
        "videos": [[str(known), str(name)] for known, name in page["videos"]],
    }


def upgrade(summary: "Summary", stored_names: list[Any]) -> None:
    """Give a summary that was just loaded its names, which are [first view, number of views, name]."""
    names = {f"{view}:{count}": str(name) for view, count, name in stored_names}
    plain, anchors = page_id(summary, {}), Anchors(summary)
    runs = [
        [int(first["video"]), *anchors.stretch(rows)[2:], int(first["view"])]
        for rows in shot_rows(summary, summary.frames["view"])
        if (first := summary.frames[rows.start])["view"] >= 0
    ]
    page = {
        "ids": {plain: {}, page_id(summary, names): names},
        "videos": [[video.fingerprint, video.name] for video in summary.videos],
        "runs": runs,
        "hierarchy": summary.hierarchy.tolist(),
        "defaultLevel": summary.default_level,
    }
    summary.former_pages = [page]
    levels = range(summary.n_levels if names else 0)
    clusters = {"{}:{}".format(*scene._identity): scene for at in levels for scene in summary.scenes(at)}
    named = [(key, name) for key, name in names.items() if key in clusters]
    summary.add_edits(
        [replace(clusters[key]._naming(name), id=f"{plain} {key} {name}") for key, name in named]
    )


def fingerprinted(earlier: "Summary", later: "Summary") -> tuple[list[Edit], list[FormerPage]]:
    """An earlier summary's edits and former pages, with what fingerprints can now be had."""
    lacking = [index for index, video in enumerate(earlier.videos) if video.path and not video.fingerprint]
    found = {earlier.videos[index].name: _fingerprint(earlier, index, later) for index in lacking}

    def known(fingerprint: str, name: str) -> str:
        return fingerprint or found.get(name, "")

    edits = [
        replace(
            edit,
            subjects=tuple(
                tuple(s._replace(fingerprint=known(*s[:2])) for s in own) for own in edit.subjects
            ),
        )
        for edit in earlier.edits
    ]
    return edits, [
        page | {"videos": [[known(*v), v[1]] for v in page["videos"]]} for page in earlier.former_pages
    ]


def _fingerprint(earlier: "Summary", index: int, later: "Summary") -> str:
    """Of the file that shows a video's previews: where it was, or among the later summary's."""
    video, videos = earlier.videos[index], list(earlier.videos)
    others = [other for other in later.videos if other.path and other.fps == video.fps]
    others.sort(key=lambda other: PureWindowsPath(other.path).name != PureWindowsPath(video.path).name)
    for path in [video.path, *(other.path for other in others)]:
        videos[index] = video._replace(path=path)
        try:
            return open_source(replace(earlier, videos=videos), index).fingerprint
        except InputError:
            continue
    return _ANOTHER if any(other.name == video.name for other in later.videos) else ""
