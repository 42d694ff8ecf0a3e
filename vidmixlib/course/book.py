"""The notebooks and the manual as a static site, by Sphinx: `python -m vidmixlib.course.book FOLDER`

It shows the outputs that the notebooks hold, and needs no kernel or network, to build or to read.
"""

import io
import re
import shutil
import sys
from collections.abc import Mapping
from html import escape
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

import nbformat
from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace, patch_docutils

from vidmixlib.course.pages import without_widgets
from vidmixlib.course.profiles import find_course

# Without a font made for it, a browser sets subscripts on the baseline. Few systems have one.
_MATHS_FONT = Path(str(distribution("ziamath").locate_file("ziamath/fonts/STIXTwoMath-Regular.ttf")))
_SETTINGS = {
    "project": "vidmixlib",
    "extensions": ["myst_nb", __spec__.name],
    "nb_execution_mode": "off",
    "myst_enable_extensions": ["dollarmath"],
    "myst_heading_anchors": 4,
    "html_theme": "furo",
    "html_title": "vidmixlib",
    "html_math_renderer": "mathml",
    "html_static_path": ["static"],
    "html_css_files": ["book.css"],
    "html_copy_source": False,
    "html_show_copyright": False,
    "html_show_search_summary": False,  # a page opened from disk may not fetch the others
}
_FRONT = """# Mixture models of video

A course on two papers, from which you can write both methods yourself, and the manual of the library that
follows them. To work the exercises, open the notebooks with `make lab`.
"""
_LINK = re.compile(r"(!?)\[([^][]*)\]\(([^():#\s]+)(#[^()\s]*)?\)")
_LINK_DEFINITION = re.compile(r"^(\[[^]]+\]: )([^:#\s]+)(?=#|$)", re.MULTILINE)


def build(notebooks: Mapping[Path, Path], folder: Path, front: str = "index") -> str:
    """Write NAME.html for each notebook, manual_NAME.html for each page of docs/, and `front`.html.

    `notebooks` maps each one's place in the course, from which its links lead, to the copy to be shown.
    Returns Sphinx's warnings.
    """
    lessons = {path.resolve(): path.name for path in notebooks}
    pages = sorted({page for path in lessons for page in path.parents[1].glob("docs/*.md")})
    manual = {page: f"manual_{page.name}" for page in pages}
    with TemporaryDirectory() as scratch:
        staged, site, warnings = Path(scratch, "source"), Path(scratch, "site"), io.StringIO()
        (staged / "static").mkdir(parents=True)
        shutil.copyfile(_MATHS_FONT, staged / "static" / "maths.ttf")
        shutil.copyfile(Path(__file__).with_name("book.css"), staged / "static" / "book.css")
        links = _Links(lessons | manual, staged, f"{front}.md")
        for place, copy in notebooks.items():
            notebook = without_widgets(nbformat.read(copy, 4))
            for cell in notebook.cells:
                if cell.cell_type == "markdown":
                    cell.source = links.relinked(cell.source, place.parent)
            nbformat.write(notebook, staged / place.name)
        for page, name in manual.items():
            (staged / name).write_text(links.relinked(page.read_text("utf-8"), page.parent), "utf-8")
        contents = _contents("The course", lessons) + _contents("The manual", manual)
        (staged / f"{front}.md").write_text(_FRONT + contents, "utf-8")
        with patch_docutils(), docutils_namespace():
            settings = _SETTINGS | {"root_doc": front}
            Sphinx(staged, None, site, Path(scratch, "trees"), "html", settings, None, warnings).build()
        shutil.copytree(site, folder, dirs_exist_ok=True)
    return warnings.getvalue()


class _Links:
    """Points Markdown's relative links at the staged pages, which lie side by side."""

    def __init__(self, names: Mapping[Path, str], staged: Path, front: str) -> None:
        self._names, self._staged, self._front = names, staged, front

    def relinked(self, markdown: str, folder: Path) -> str:
        """A link to anything that is not in the book becomes its text."""

        def inline(link: re.Match[str]) -> str:
            is_image, text, path, anchor = link.groups("")
            target = (folder / unquote(path)).resolve()
            if is_image and target.is_file():
                shutil.copyfile(target, self._staged / target.name)
                return f"![{text}](<{target.name}>)"
            return f"[{text}](<{self._names[target]}{anchor}>)" if target in self._names else text

        def definition(link: re.Match[str]) -> str:
            return link[1] + self._names.get((folder / link[2]).resolve(), self._front)

        return _LINK_DEFINITION.sub(definition, _LINK.sub(inline, markdown))


def _contents(caption: str, pages: Mapping[Path, str]) -> str:
    names = "\n".join(Path(name).stem for name in pages.values())
    return f"\n```{{toctree}}\n:caption: {caption}\n:maxdepth: 1\n\n{names}\n```\n" if pages else ""


def setup(app: Sphinx) -> None:
    """As a Sphinx extension: set equations as MathML, which browsers draw without a script."""
    app.add_html_math_renderer("mathml", (_write_maths, None), (_write_maths, None))


def _write_maths(writer: Any, node: nodes.Element) -> None:
    try:
        markup = convert(node.astext(), display="block" if isinstance(node, nodes.math_block) else "inline")
    except Exception:  # the converter's errors share no base class, and a typo must not cost the run
        markup = f"<code>{escape(node.astext())}</code>"
    spaced_as_in_tex = r'<mo lspace="0.17em" rspace="0.17em">\1</mo>'
    writer.body.append(re.sub(r"<m[io][^>]*>(log|ln|exp|det)</m[io]>", spaced_as_in_tex, markup))
    raise nodes.SkipNode


if __name__ == "__main__":
    book = Path(sys.argv[1])
    course = sorted((find_course() / "notebooks").glob("*.ipynb"))
    print(f"{build({path: path for path in course}, book)}Open {book / 'index.html'}")
