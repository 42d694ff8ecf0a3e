"""Executed notebooks as pages that read without a kernel or a network."""

import copy
import re
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nbformat
from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from pygments.formatters import HtmlFormatter

from vidmixlib.view.stills import WIDGET_TYPE

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 58rem; margin: 2rem auto; padding: 0 1rem }}
img {{ max-width: 100% }}
pre {{ font-size: 13px; overflow-x: auto; margin: 0.5rem 0; padding: 0.5rem }}
math[display="block"] {{ margin: 0.7rem 0; padding: 0.3rem 0; overflow: auto hidden }}
table {{ border: 0; border-collapse: collapse }}
td, th {{ border: solid #ddd; border-width: 0 0 1px; padding: 0.3rem 0.6rem }}
td, th {{ text-align: left; vertical-align: top }}
.input_prompt {{ font: 11px monospace; color: #777; margin-top: 1rem }}
.output_prompt, .anchor-link {{ display: none }}
{code_colours}
</style>
{body}
</html>
"""


class _Renderer(IPythonRenderer):
    """Writes MathML, which browsers draw themselves, and points links between notebooks at their pages."""

    def inline_math(self, body: str) -> str:
        return _mathml(body, "inline")

    def block_math(self, body: str) -> str:
        return _mathml(body, "block")

    def link(self, text: str, url: str, title: str | None = None) -> str:
        return super().link(text, re.sub(r"^(\w+)\.ipynb", r"\1.html", url), title)


def without_widgets(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """A copy in which each widget is its still picture."""
    notebook = copy.deepcopy(notebook)
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            output.get("data", {}).pop(WIDGET_TYPE, None)
    return notebook


def write_page(notebook: nbformat.NotebookNode, path: Path) -> None:
    notebook = without_widgets(notebook)
    markdown = MarkdownWithMath(renderer=_Renderer(escape=False))
    exporter = HTMLExporter(template_name="basic", filters={"markdown2html": markdown.render})
    exporter.log.setLevel("ERROR")  # or it remarks on every figure that has no alt text
    _write(
        path, path.stem, '<a href="index.html">All notebooks</a>' + exporter.from_notebook_node(notebook)[0]
    )


def write_index(manifest: Mapping[str, Any], path: Path) -> None:
    """A row for each notebook, with its results or its error."""
    rows = ""
    for record in manifest["notebooks"]:
        lines = [record["error"]] if record["error"] else [f"{k}: {v}" for k, v in record["results"].items()]
        link = f'<a href="{quote(record["name"])}.html">{escape(record["name"])}</a>'
        rows += f"<tr><td>{link}<td>{record['seconds']}<td>{'<br>'.join(map(escape, lines))}"
    title = f"The {manifest['profile']} profile: {manifest['status']}"
    about = f'<p>Started {manifest["started"]}. Details are in the <a href="manifest.json">manifest</a>.'
    _write(
        path,
        title,
        f"<h1>{escape(title)}</h1>{about}<table><tr><th>Notebook<th>Seconds<th>Results{rows}</table>",
    )


def _mathml(tex: str, display: str) -> str:
    try:
        return convert(tex, display=display)
    except Exception:  # the converter's errors share no base class, and a typo must not cost the run
        return f"<code>{escape(tex)}</code>"


def _write(path: Path, title: str, body: str) -> None:
    colours = HtmlFormatter().get_style_defs(".highlight")
    path.write_text(_PAGE.format(title=escape(title), code_colours=colours, body=body), "utf-8")
