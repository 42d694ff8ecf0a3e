"""One run of the course: a new folder of executed notebooks, figures, pages and a manifest."""

import ast
import base64
import hashlib
import itertools
import json
import platform
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

import vidmixlib
from vidmixlib.course import book
from vidmixlib.course.pages import write_index
from vidmixlib.course.profiles import Lesson, literal
from vidmixlib.storage import atomic_path, file_digest

MANIFEST_VERSION = 1
Record = dict[str, Any]


class OwnKernel(AsyncKernelManager):
    """Starts this Python, whose versions the manifest records, whatever other kernels are registered."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
        self.transport_encryption = "auto"


def new_folder(parent: Path, profile: Path) -> Path:
    """A folder that no other run has, even one that started in the same second."""
    parent = parent.expanduser().resolve()
    parent.mkdir(parents=True, exist_ok=True)
    name = f"{datetime.now():%Y-%m-%d_%H%M%S}_{profile.stem}"
    for attempt in itertools.count(1):
        folder = parent / (name if attempt == 1 else f"{name}_{attempt}")
        try:
            folder.mkdir()
            break
        except FileExistsError:
            continue
    return folder


def run(lessons: Sequence[Lesson], profile: Path, folder: Path) -> Iterator[Record]:
    """Run each notebook and yield its record. The manifest on disk is true at every moment."""
    library = Path(vidmixlib.__file__).parent
    manifest: Record = {
        "format_version": MANIFEST_VERSION,
        "profile": profile.stem,
        "status": "unfinished",
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "platform": platform.platform(),
        "versions": {"python": platform.python_version(), **_installed_versions()},
        "sha256": {
            "profile": file_digest(profile),
            "library": _joint_digest(library.rglob("*.py")),
            "samples": _joint_digest((library / "samples" / "media").iterdir()),
        },
        "notebooks": [],
    }
    records = manifest["notebooks"]
    _save(manifest, folder)
    try:
        for lesson in lessons:
            records.append(_execute(lesson, folder))
            if len(records) == len(lessons):
                manifest["status"] = "failed" if any(record["error"] for record in records) else "passed"
            _save(manifest, folder)
            yield records[-1]
    finally:  # a run that is stopped still gets the pages that its index links to
        if done := lessons[: len(records)]:
            book.build({lesson.path: folder / lesson.path.name for lesson in done}, folder, "contents")


def key_results(notebook: nbformat.NotebookNode) -> Record:
    """The dict that the last code cell displays. Raises ValueError if it is not one of plain values."""
    outputs = [cell.outputs for cell in notebook.cells if cell.cell_type == "code" and cell.source][-1:]
    shown = [
        out.data["text/plain"] for out in itertools.chain(*outputs) if out.output_type == "execute_result"
    ]
    try:
        return json.loads(json.dumps({**ast.literal_eval(shown[-1])}))
    except (IndexError, SyntaxError, TypeError, ValueError) as error:
        raise ValueError("the last cell must display its results as a dict of plain values") from error


def _execute(lesson: Lesson, folder: Path) -> Record:
    digests = {"notebook": file_digest(lesson.path)}
    if video := lesson.parameters.get("video"):
        path = Path(video)
        digests["video"] = _joint_digest(path.iterdir()) if path.is_dir() else file_digest(path)
    target, start, error, results = folder / lesson.path.name, time.perf_counter(), None, {}
    try:
        papermill.execute_notebook(
            literal(lesson.path),
            literal(target),
            lesson.parameters,
            kernel_name="python3",
            kernel_manager_class=OwnKernel,
            # A kernel that has finished is interrupted on its way out, and may log that as an error.
            extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
            progress_bar=False,
            cwd=folder,
        )
    except (papermill.PapermillExecutionError, DeadKernelError) as failure:
        error = _describe(failure, nbformat.read(target, 4))
    seconds, notebook = time.perf_counter() - start, nbformat.read(target, 4)
    if not error:
        try:
            results = key_results(notebook)
        except ValueError as failure:
            error = str(failure)
    return {
        "name": lesson.path.stem,
        "parameters": {name: _value(source) for name, source in lesson.defaults.items()} | lesson.parameters,
        "sha256": digests,
        "seconds": round(seconds, 1),
        "error": error,
        "results": results,
        "figures": list(_save_figures(notebook, folder, lesson.path.stem)),
    }


def _describe(failure: Exception, notebook: nbformat.NotebookNode) -> str:
    """One line that names the cell, by the count beside it in the executed notebook and by its first line."""
    code = [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]
    count, cell = [pair for pair in enumerate(code, 1) if pair[1].metadata.papermill["start_time"]][-1]
    cause = "the kernel died"
    if isinstance(failure, papermill.PapermillExecutionError):
        cause = f"{failure.ename}: {failure.evalue}"
    return f"cell In [{count}] `{cell.source.strip().splitlines()[0]}`: {' '.join(cause.split()).rstrip(':')}"


def _value(source: str) -> Any:
    try:
        return ast.literal_eval(source)
    except (SyntaxError, ValueError):
        return source


def _save_figures(notebook: nbformat.NotebookNode, folder: Path, name: str) -> Iterator[str]:
    (folder / "figures").mkdir(exist_ok=True)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    images = [
        (kind, data[f"image/{kind}"]) for data in shown for kind in ("png", "jpeg") if f"image/{kind}" in data
    ]
    for number, (kind, encoded) in enumerate(images, 1):
        figure = f"figures/{name}_{number:02}.{kind}"
        (folder / figure).write_bytes(base64.b64decode(encoded))
        yield figure


def _installed_versions() -> dict[str, str]:
    return dict(
        sorted((package.name.lower(), package.version) for package in distributions() if package.name)
    )


def _joint_digest(paths: Iterable[Path]) -> str:
    return hashlib.sha256(
        "".join(file_digest(path) for path in sorted(paths) if path.is_file()).encode()
    ).hexdigest()


def _save(manifest: Record, folder: Path) -> None:
    with atomic_path(folder / "manifest.json") as staged:
        staged.write_text(json.dumps(manifest, indent=2, default=str), "utf-8")
    write_index(manifest, folder / "index.html")
