"""The browser as one HTML file that needs no server and no network."""

import base64
import hashlib
import json
import os
from pathlib import Path
from urllib.parse import quote

from vidmixlib.storage import PathLike, atomic_path
from vidmixlib.summary import Summary
from vidmixlib.view.browser.payload import keyed_names, payload
from vidmixlib.view.scripts import BASE_STYLE, linked

SCRIPTS = Path(__file__).with_name("script")
STYLE = BASE_STYLE + Path(__file__).with_name("browser.css").read_text("utf-8")

_HEAD = """<!doctype html>
<html lang="en" class="vm-page">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{digest}'; \
style-src 'unsafe-inline'; img-src data:; media-src 'self' file: blob:; base-uri 'none'">
<link rel="icon" href="data:,">
<title>Video browser</title>
<style>{style}</style>
<body>
<noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="header">{header}</script>
"""


def write_page(summary: Summary, path: PathLike, folder: PathLike | None = None) -> None:
    """Write the browser to `path`. It finds each video relative to `folder`, where the page will lie."""
    home = Path(Path(path).parent if folder is None else folder).expanduser().resolve()
    header, buffers = payload(summary)
    for entry, video in zip(header["videos"], summary.videos, strict=True):
        entry["urls"] = _urls(video.path, home)
    header["names"] = keyed_names(summary.names)
    # Names given in the page are kept in the reader's browser under this key.
    identity = buffers["view"] + buffers["hierarchy"] + buffers["x"] + json.dumps(header["names"]).encode()
    header["id"] = hashlib.sha256(identity).hexdigest()[:16]
    script = linked(SCRIPTS / "page.js")
    head = _HEAD.format(
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=STYLE,
        header=json.dumps(header, separators=(",", ":")).replace("<", "\\u003c"),
    )
    with atomic_path(path) as staged, staged.open("wb") as file:
        file.write(head.encode())
        for name, buffer in buffers.items():
            opening = f'<div hidden data-buffer="{name}">'.encode()
            file.writelines([opening, base64.b64encode(buffer), b"</div>\n"])
        file.write(f'<script type="module">{script}</script>\n'.encode())


def _urls(source: str, home: Path) -> list[str]:
    """Where to look for a video file: where it is now, then beside the page. None for any other source."""
    if not source or Path(source).is_dir():
        return []
    video = Path(source).parent.resolve() / Path(source).name
    places = [os.path.relpath(video, home)] if video.anchor == home.anchor else []
    return [quote(os.fsencode(Path(place).as_posix())) for place in dict.fromkeys([*places, video.name])]
