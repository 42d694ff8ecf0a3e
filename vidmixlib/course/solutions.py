"""Proving a notebook's exercises in the kernel that is already running it, so that nothing runs twice."""

import ast
import io
import re
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from typing import Any, NamedTuple

import nbformat

from vidmixlib.course.exercises import CORRECT, UNSOLVED


class Exercise(NamedTuple):
    """The source of an exercise's three parts."""

    stub: str
    check: str
    solution: str

    def proof(self) -> str:
        """Code for the notebook's kernel, to run just after the check. It leaves no name behind."""
        return f"__import__('importlib').import_module({__name__!r}).prove(*{tuple(self)!r}, globals())"


def exercises(notebook: nbformat.NotebookNode) -> Iterator[Exercise]:
    """Each cell tagged `exercise`, with the cell tagged `check` and the hidden solution that follow it."""
    for index, cell in enumerate(notebook.cells):
        if "exercise" in cell.metadata.get("tags", []):
            check, answer = notebook.cells[index + 1 : index + 3]
            solution = re.search(r"<details>.*?```python\n(.*?)```.*</details>", answer.source, re.DOTALL)
            if "check" not in check.metadata.get("tags", []) or not solution:
                raise ValueError(f"a check and a hidden solution must follow {cell.source.splitlines()[0]}")
            yield Exercise(cell.source, check.source, solution[1])


def prove(stub: str, check: str, solution: str, namespace: dict[str, Any]) -> None:
    """Assert that the check refuses the stub and a function that does nothing, and accepts the solution."""
    name = next(node.name for node in ast.parse(stub).body if isinstance(node, ast.FunctionDef))

    def verdict(answer: str) -> str:
        with redirect_stdout(io.StringIO()) as printed:
            exec(f"{answer}\n{check}", dict(namespace))
        return printed.getvalue().strip()

    assert (said := verdict(stub)).endswith(UNSOLVED), f"{name}: the stub gets {said!r}"
    assert (said := verdict(solution)).endswith(CORRECT), f"{name}: the solution gets {said!r}"
    with suppress(TypeError, AttributeError, IndexError, ValueError):  # to trip over None is to refuse it
        assert not verdict(f"def {name}(*_, **__): pass").endswith(CORRECT), f"{name}: any answer passes"
