"""Running notebooks in place, to store them as they ship: `python -m vidmixlib.course.refresh NOTEBOOK...`"""

import sys
from pathlib import Path
from typing import cast

import nbformat
from jupyter_client.asynchronous import AsyncKernelClient
from nbclient import NotebookClient

from vidmixlib.course.pages import without_widgets
from vidmixlib.course.runs import OwnKernel
from vidmixlib.course.solutions import exercises
from vidmixlib.storage import atomic_path


def refresh(path: Path) -> None:
    """Store a notebook's outputs afresh, with each widget as its picture, and prove its exercises.

    A failure leaves it as it was.
    """
    notebook = nbformat.read(path, 4)
    proofs = {exercise.check: exercise.proof() for exercise in exercises(notebook)}

    async def prove(cell: nbformat.NotebookNode, **_: object) -> None:
        if cell.source in proofs:
            kernel = cast(AsyncKernelClient, client.kc)
            reply = await kernel.execute(proofs[cell.source], silent=True, reply=True)
            if reply["content"]["status"] != "ok":
                raise AssertionError(f"{path}: {reply['content']['ename']}: {reply['content']['evalue']}")

    client = NotebookClient(
        notebook, kernel_manager_class=OwnKernel, record_timing=False, coalesce_streams=True
    )
    client.on_cell_executed = prove
    client.execute(cwd=str(path.parent))
    notebook.metadata.language_info = {"name": "python"}  # the rest differs from one machine to the next
    with atomic_path(path) as staged:
        nbformat.write(without_widgets(notebook), staged)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        refresh(Path(name))
