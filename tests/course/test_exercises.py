"""What a check tells the reader, and that a faulty exercise cannot be proved."""

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from vidmixlib.course.exercises import check, expect
from vidmixlib.course.refresh import refresh
from vidmixlib.course.solutions import prove

STUB = "def double(x):\n    raise NotImplementedError"
CHECK = "with check():\n    expect(double(3), 6)"
SOLUTION = "def double(x):\n    return 2 * x\n"


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ([1, 2 + 1e-9], "Correct."),
        (None, "Is a `return` missing?"),
        ("two", "Expected numbers of shape (2,), not 'two'."),
        ([[1, 2]], "The shape is (1, 2), and should be (2,). Count."),
        ([1, np.nan], "NaN"),
        ([2, 1], "Not right yet. Backwards."),
        ([1, 5], "Entry [1] is 5, and should be 2. Count."),
    ],
)
def test_a_check_says_what_is_wrong(answer, verdict, capsys):
    with check():
        expect(answer, [1, 2], "Count.", mistakes={"Backwards.": [2, 1]})
    assert verdict in capsys.readouterr().out


@pytest.mark.parametrize(
    ("parts", "fault"),
    [
        ((SOLUTION, CHECK, SOLUTION), "the stub gets 'Correct.'"),
        ((STUB, CHECK, SOLUTION.replace("2", "3")), "the solution gets 'Not right yet"),
        ((STUB, "with check():\n    double(3)", SOLUTION), "any answer passes"),
    ],
)
def test_a_faulty_exercise_is_not_proved(parts, fault):
    namespace = {"check": check, "expect": expect}
    prove(STUB, CHECK, SOLUTION, namespace)
    assert "double" not in namespace
    with pytest.raises(AssertionError, match=fault):
        prove(*parts, namespace)


def test_a_notebook_with_a_wrong_solution_is_not_stored(tmp_path):
    cells = [
        new_code_cell("from vidmixlib.course.exercises import check, expect"),
        new_code_cell(STUB, metadata={"tags": ["exercise"]}),
        new_code_cell(CHECK, metadata={"tags": ["check"]}),
        new_markdown_cell(f"<details>\n\n```python\n{SOLUTION.replace('2', '3')}```\n</details>"),
    ]
    nbformat.write(new_notebook(cells=cells), path := tmp_path / "wrong.ipynb")
    before = path.read_bytes()
    with pytest.raises(AssertionError, match="The result is 9, and should be 6"):
        refresh(path)
    assert path.read_bytes() == before
