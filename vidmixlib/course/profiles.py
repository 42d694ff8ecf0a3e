"""Finding the notebooks, and the parameters that a profile gives each."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import papermill

from vidmixlib.errors import InputError

RUNS = "papermill_runs"  # holds the profiles, and by default the runs


class Lesson(NamedTuple):
    """A notebook of the course, with the parameters to run it with."""

    path: Path
    parameters: dict[str, Any]  # those that the profile sets
    defaults: dict[str, str]  # every parameter, with the source text of its default


def find_course() -> Path:
    """Where the notebooks and profiles are: the current folder, else the one that came with the library."""
    here = Path(__file__).parent
    for folder in (Path.cwd(), here, here.parents[1]):
        if (folder / "notebooks").is_dir() and any((folder / RUNS).glob("*.toml")):
            return folder
    raise InputError("the notebooks were not found; run this from the top of a checkout of vidmixlib")


def find_profile(course: Path, name: str) -> Path:
    """One of the course's profiles by name, or any other by its path."""
    known = {path.stem: path for path in sorted((course / RUNS).glob("*.toml"))}
    path = known.get(name, Path(name).expanduser())
    if not path.is_file():
        raise InputError(f"{name}: no such profile; choose from {', '.join(known)}, or name a .toml file")
    return path


def plan(course: Path, profile: Path, prefixes: Sequence[str] = ()) -> list[Lesson]:
    """The notebooks whose names start with one of `prefixes`, or all. Mistakes are found before any runs."""
    try:
        tables = tomllib.loads(profile.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{profile}: not a TOML profile: {error}") from error
    notebooks = {path.stem: path for path in sorted((course / "notebooks").glob("*.ipynb"))}
    for name, table in tables.items():
        if name not in notebooks or not isinstance(table, dict):
            raise InputError(f"{profile}: expected a table named after a notebook, not {name!r}")
    for prefix in prefixes or [""]:
        if not any(name.startswith(prefix) for name in notebooks):
            raise InputError(f"no notebook in {course / 'notebooks'} has a name that starts with {prefix!r}")
    chosen = [path for name, path in notebooks.items() if name.startswith(tuple(prefixes) or "")]
    return [_lesson(path, profile, tables.get(path.stem, {})) for path in chosen]


def literal(path: Path) -> str:
    """`path` for papermill, which reads it as a format string."""
    return str(path).replace("{", "{{").replace("}", "}}")


def _lesson(path: Path, profile: Path, table: dict[str, Any]) -> Lesson:
    try:
        nbformat.read(path, 4)
    except (ValueError, nbformat.ValidationError) as error:
        raise InputError(f"{path}: not a notebook, or a damaged one") from error
    defaults = {
        name: found["default"] for name, found in papermill.inspect_notebook(literal(path), {}).items()
    }
    for name in sorted(table.keys() - defaults.keys()):
        raise InputError(f"{profile}: {path.stem} has no parameter {name!r}, only {', '.join(defaults)}")
    for name, value in table.items():
        if isinstance(value, str) and defaults[name][:1].isdigit():
            raise InputError(
                f"{profile}: {path.stem}'s {name} must be a number, without quotes, not {value!r}"
            )
    if table.get("video"):  # the notebook runs in another folder
        video = profile.parent / Path(str(table["video"])).expanduser()
        if not video.exists():
            raise InputError(f"{profile}: {video}: no such file or folder")
        table = table | {"video": str(video.resolve())}
    return Lesson(path, table, defaults)
