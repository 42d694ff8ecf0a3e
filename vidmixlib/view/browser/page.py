"""The browser as one HTML file that needs no server and no network."""

import base64
import hashlib
import json
from pathlib import Path
from typing import Any

from vidmixlib.storage import PathLike, atomic_path, user_path
from vidmixlib.summary import Summary
from vidmixlib.summary.editing.version_1 import page_id
from vidmixlib.view.browser.footage import footage
from vidmixlib.view.browser.payload import payload
from vidmixlib.view.scripts import BASE_STYLE, linked

SCRIPTS = Path(__file__).with_name("script")
STYLE = BASE_STYLE + Path(__file__).with_name("browser.css").read_text("utf-8")

_HEAD = """<!doctype html>
<html lang="en" class="vm-page">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{digest}'; \
style-src 'unsafe-inline'; img-src data:; media-src 'self' file: blob:; connect-src 'self'; base-uri 'none'">
<link rel="icon" href="data:,">
<title>Video browser</title>
<style>{style}</style>
<body>
<noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="header">{header}</script>
"""


def write_page(
    summary: Summary, path: PathLike, folder: PathLike | None = None, convert: bool = True
) -> None:
    """Write the browser to `path`. It finds each video relative to `folder`, where the page will lie.

    With `convert`, each video that web browsers cannot play gets a small copy in `playable/`, beside `path`.
    One that is already there, or in `folder`, is not made again.
    """
    beside = user_path(path).parent
    home = (beside if folder is None else user_path(folder)).resolve()
    with atomic_path(path) as staged:
        header, buffers = payload(summary)
        for index, entry in enumerate(header["videos"]):
            entry |= footage(summary, index, range(*entry["rows"]), beside, home, convert)
        header |= {"id": page_id(summary._found, {}), "formerPages": summary.former_pages}
        _write(staged, header | {"edits": [edit.plain() for edit in summary.edits]}, buffers)


def _write(path: Path, header: dict[str, Any], buffers: dict[str, bytes]) -> None:
    script = linked(SCRIPTS / "page.js")
    head = _HEAD.format(
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=STYLE,
        header=json.dumps(header, separators=(",", ":")).replace("<", "\\u003c"),
    )
    with path.open("wb") as file:
        file.write(head.encode())
        for name, buffer in buffers.items():
            tag = f'<div hidden data-buffer="{name}">'.encode()
            file.writelines([tag, base64.b64encode(buffer), b"</div>\n"])
        file.write(f'<script type="module">{script}</script>\n'.encode())
