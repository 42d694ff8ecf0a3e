"""The manual's examples run, its links lead somewhere, and imports run one way."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import vidmixlib as vm

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted((ROOT / "docs").glob("*.md"))]
API = (ROOT / "docs/api.md").read_text("utf-8")


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    exec(compile("\n".join(examples(page)), page.name, "exec"), {})


def test_links_lead_to_files():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\(([^):#]+)[)#]", page.read_text("utf-8"))
    ]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []


def test_every_public_name_loads_and_is_in_the_manual():
    assert [name for name in vm.__all__ if not getattr(vm, name).__doc__ or f"`{name}`" not in API] == []


def test_folders_import_only_from_those_listed_above_them():
    order = re.findall(r"^\| `(\w+)/`", API, re.M)
    assert sorted(order) == sorted(path.parent.name for path in ROOT.glob("vidmixlib/*/__init__.py"))
    for rank, folder in enumerate(order):
        for path in (ROOT / "vidmixlib" / folder).rglob("*.py"):
            tree = ast.parse(path.read_text("utf-8"))
            for node in ast.walk(tree):
                if isinstance(node, ast.ImportFrom) and node.module.startswith("vidmixlib."):
                    used = node.module.split(".")[1]
                    assert used not in order[rank + 1 :] or (used == "view" and node not in tree.body), path


RELEASED_NAMES = """foreground.Tracker mixtures.fit_reduction mixtures.kl_monte_carlo
mixtures.recursive.RecursiveMixture summary.exports.timeline video.write_clips video.clip_bytes video.frame_at
view.browser.write_page view.segmentation.SegmentationViewer view.sliders.Sliders"""


def test_the_manuals_dotted_names_need_only_the_one_import():
    lines = [f"vidmixlib.{name}" for name in RELEASED_NAMES.split()]
    subprocess.run([sys.executable, "-c", "; ".join(["import vidmixlib", *lines])], check=True)
