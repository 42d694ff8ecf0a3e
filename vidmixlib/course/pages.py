"""What reads without a kernel: a notebook's still pictures, and the index of a run."""

import copy
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nbformat

from vidmixlib.view.stills import WIDGET_TYPE

_INDEX = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 58rem; margin: 2rem auto; padding: 0 1rem }}
table {{ border-collapse: collapse }}
td, th {{ border-bottom: 1px solid #ddd; padding: 0.3rem 0.6rem; text-align: left; vertical-align: top }}
</style>
<h1>{title}</h1>
<p>Started {started}. Details are in the <a href="manifest.json">manifest</a>.
<table><tr><th>Notebook<th>Seconds<th>Results{rows}</table>
</html>
"""


def without_widgets(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """A copy in which each widget is its still picture."""
    notebook = copy.deepcopy(notebook)
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            output.get("data", {}).pop(WIDGET_TYPE, None)
    return notebook


def write_index(manifest: Mapping[str, Any], path: Path) -> None:
    """A row for each notebook, with its results or its error."""
    rows = ""
    for record in manifest["notebooks"]:
        lines = [record["error"]] if record["error"] else [f"{k}: {v}" for k, v in record["results"].items()]
        link = f'<a href="{quote(record["name"])}.html">{escape(record["name"])}</a>'
        rows += f"<tr><td>{link}<td>{record['seconds']}<td>{'<br>'.join(map(escape, lines))}"
    title = escape(f"The {manifest['profile']} profile: {manifest['status']}")
    path.write_text(_INDEX.format(title=title, started=manifest["started"], rows=rows), "utf-8")
