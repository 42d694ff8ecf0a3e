"""What every notebook and profile of the course promises, checked without running them."""

import re
import tomllib
from pathlib import Path

import nbformat
import pytest
from latex2mathml.converter import convert

from vidmixlib.course import profiles, runs
from vidmixlib.course.solutions import exercises

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_is_stored_small_and_run_from_top_to_bottom(path):
    """nbval compares nothing in a notebook that was stripped of its outputs."""
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert path.stat().st_size < 1_500_000
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert sum("parameters" in cell.metadata.get("tags", []) for cell in code) == 1
    assert runs.key_results(notebook)
    stored = path.read_text("utf-8")
    assert "vnd.jupyter.widget" not in stored and "<style id=" not in stored, "run `make notebooks`"
    assert len(list(exercises(notebook))) >= (0 if path.stem == "00_start_here" else 2)
    for link in re.findall(r"\]\(([^):#]+)[)#]", prose):
        assert (path.parent / link).exists()
    for formula in re.findall(r"\$([^$]+)\$", prose.replace("$$", "$")):
        assert "\\" not in convert(formula), "the pages would show this command as text"


@pytest.mark.parametrize("name", ["quick", "full"])
def test_a_profile_fits_the_notebooks(name):
    lessons = profiles.plan(ROOT, profiles.find_profile(ROOT, name))
    assert [lesson.path for lesson in lessons] == sorted(ROOT.glob("notebooks/*.ipynb"))


def test_the_pins_and_the_conda_environment_cover_the_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras, pins = project["optional-dependencies"], (ROOT / "constraints.txt").read_text()
    for requirement in project["dependencies"] + sum(extras.values(), []):
        name = re.match(r"[\w-]+", requirement)[0]
        assert name == project["name"] or f"\n{name}==" in pins, "run `make pins`"
    assert "://" not in pins
    conda = (ROOT / "environment.yml").read_text().replace("matplotlib-base", "matplotlib")
    for requirement in project["dependencies"] + extras["notebooks"]:
        from_wheels = requirement.startswith(("av>", "opencv", "pillow-heif", "pyfftw")) or ";" in requirement
        assert from_wheels or f"- {requirement}\n" in conda
