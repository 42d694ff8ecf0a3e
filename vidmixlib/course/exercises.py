"""Checking a reader's answer to an exercise, and saying what is wrong with it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

UNSOLVED = "Not solved yet: fill in the function above, run its cell, then run this one."
CORRECT = "Correct."


@contextmanager
def check() -> Iterator[None]:
    """Print a verdict on the assertions inside. Neither a stub nor a wrong answer stops the notebook."""
    try:
        yield
    except NotImplementedError:
        print(UNSOLVED)
    except AssertionError as error:
        print(f"Not right yet. {error}")
    else:
        print(CORRECT)


def expect(
    got: Any,
    wanted: ArrayLike,
    hint: str = "",
    mistakes: Mapping[str, ArrayLike] | None = None,
    tolerance: float = 1e-6,
) -> None:
    """Assert that `got` is `wanted`, to within `tolerance` times one plus its size.

    `mistakes` maps the explanation of each likely slip to the value that the slip gives.
    """
    assert got is not None, "Your function returned None. Is a `return` missing?"
    target = np.asarray(wanted, float)
    try:
        answer = np.asarray(got, float)
    except (TypeError, ValueError):
        raise AssertionError(f"Expected numbers of shape {target.shape}, not {got!r:.60}.") from None

    def equals(value: ArrayLike) -> bool:
        return answer.shape == np.shape(value) and np.allclose(answer, value, tolerance, tolerance)

    if equals(target):
        return
    for explanation, value in (mistakes or {}).items():
        assert not equals(value), explanation
    raise AssertionError(f"{_difference(answer, target)} {hint}".strip())


def _difference(answer: np.ndarray, target: np.ndarray) -> str:
    if answer.shape != target.shape:
        return f"The shape is {answer.shape}, and should be {target.shape}."
    if not np.isfinite(answer[np.isfinite(target)]).all():
        return "The result holds NaN or infinity."
    worst = np.unravel_index(np.nanargmax(abs(answer - target)), target.shape)
    where = f"Entry {[int(index) for index in worst]}" if worst else "The result"
    return f"{where} is {answer[worst]:.6g}, and should be {target[worst]:.6g}."
