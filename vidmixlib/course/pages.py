"""Executed notebooks, and the manual, as pages that read without a kernel or a network."""

import copy
import re
from collections.abc import Callable, Mapping, Sequence
from html import escape
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import nbformat
from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from pygments.formatters import HtmlFormatter

from vidmixlib.view.stills import WIDGET_TYPE

_MATHS_FONT = Path(str(distribution("ziamath").locate_file("ziamath/fonts/STIXTwoMath-Regular.ttf")))
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 58rem; margin: 2rem auto; padding: 0 1rem }}
@font-face {{ font-family: maths; src: url(maths.ttf) }}
math {{ font-family: maths, math }}
img {{ max-width: 100% }}
pre {{ font-size: 13px; overflow-x: auto; margin: 0.5rem 0; padding: 0.5rem }}
math[display="block"] {{ margin: 0.7rem 0; padding: 0.3rem 0; overflow: auto hidden }}
table {{ border: 0; border-collapse: collapse }}
td, th {{ border: solid #ddd; border-width: 0 0 1px; padding: 0.3rem 0.6rem }}
td, th {{ text-align: left; vertical-align: top }}
.input_prompt {{ font: 11px monospace; color: #777; margin-top: 1rem }}
.output_prompt {{ display: none }}
{code_colours}
</style>
{body}
</html>
"""


class _Renderer(IPythonRenderer):
    """Writes MathML, which browsers draw themselves, and only links that lead somewhere."""

    def __init__(self, site: "Site", source: Path) -> None:
        super().__init__(escape=False, embed_images=True, path=str(source.parent))
        self._site, self._source = site, source

    def inline_math(self, body: str) -> str:
        return _mathml(body, "inline")

    def block_math(self, body: str) -> str:
        return _mathml(body, "block")

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        anchor = re.sub(r"<[^>]*>|&#?\w+;|[^\w\- ]", "", text).lower().replace(" ", "-")  # as on GitHub
        return f'<h{level} id="{anchor}">{text}</h{level}>\n'

    def link(self, text: str, url: str, title: str | None = None) -> str:
        parts = urlsplit(url)
        if parts.scheme or not parts.path:
            return super().link(text, url, title)
        page = self._site.pages.get((self._source.parent / unquote(parts.path)).resolve())
        if page is None:
            return f'<span title="Not part of this run">{text}</span>'
        return super().link(text, parts._replace(path=quote(page)).geturl(), title)


class Site:
    """The pages of one run, side by side in `folder`: the notebooks that it runs, and the manual."""

    def __init__(self, folder: Path, notebooks: Sequence[Path]) -> None:
        self._folder = folder
        manual = {page.resolve() for path in notebooks for page in path.parents[1].glob("docs/*.md")}
        self.pages = {path.resolve(): f"{path.stem}.html" for path in notebooks}
        self.pages |= {path: f"manual_{path.stem}.html" for path in manual}
        # Without a font made for it, a browser sets subscripts on the baseline. Few systems have one.
        (folder / "maths.ttf").write_bytes(_MATHS_FONT.read_bytes())
        for path in manual:
            self._write(path, self._markdown(path)(path.read_text("utf-8")))

    def add(self, source: Path, executed: nbformat.NotebookNode) -> None:
        exporter = HTMLExporter(template_name="basic", filters={"markdown2html": self._markdown(source)})
        exporter.log.setLevel("ERROR")  # or it remarks on every figure that has no alt text
        self._write(source, exporter.from_notebook_node(without_widgets(executed))[0])

    def _markdown(self, source: Path) -> Callable[[str], str]:
        return MarkdownWithMath(renderer=_Renderer(self, source)).render

    def _write(self, source: Path, body: str) -> None:
        page = self._folder / self.pages[source.resolve()]
        _write_html(page, source.stem, f'<a href="index.html">All notebooks</a>{body}')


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
    title = f"The {manifest['profile']} profile: {manifest['status']}"
    about = f'<p>Started {manifest["started"]}. Details are in the <a href="manifest.json">manifest</a>.'
    _write_html(
        path,
        title,
        f"<h1>{escape(title)}</h1>{about}<table><tr><th>Notebook<th>Seconds<th>Results{rows}</table>",
    )


def _mathml(tex: str, display: str) -> str:
    try:
        markup = convert(tex, display=display)
    except Exception:  # the converter's errors share no base class, and a typo must not cost the run
        return f"<code>{escape(tex)}</code>"
    return re.sub(
        r"<mi>(log|ln|exp)</mi>", r'<mo lspace="0.17em" rspace="0.17em">\1</mo>', markup
    )  # as in TeX


def _write_html(path: Path, title: str, body: str) -> None:
    colours = HtmlFormatter().get_style_defs(".highlight")
    path.write_text(_PAGE.format(title=escape(title), code_colours=colours, body=body), "utf-8")
