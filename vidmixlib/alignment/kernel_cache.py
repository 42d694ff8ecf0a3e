"""A disk cache of compiled loops that cannot go stale.

Numba compiles the helpers and constants that a loop uses into it, but looks only at the loop's own file to
see whether its cache still holds. Here all of them are part of the key, wherever they are defined.
"""

import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import is_jitted


class IngredientCache(FunctionCache):
    """Numba's cache, with a digest of everything that goes into a compiled function added to its key."""

    def __init__(self, compiled: Any) -> None:
        super().__init__(compiled.py_func)
        self._compiled = compiled

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        found = super().load_overload(sig, target_context)
        if found is None:
            _announce()
        return found

    def _index_key(self, sig: Any, codegen: Any) -> tuple:
        digest = hashlib.sha256("\n".join(_ingredients(self._compiled, set())).encode()).hexdigest()
        return *super()._index_key(sig, codegen), digest


@cache
def _announce() -> None:
    """Once in a process, and only to a terminal, whose user would otherwise wait in silence."""
    if sys.stderr is not None and sys.stderr.isatty():
        print("vidmix: compiling its inner loops, which only the first run waits for", file=sys.stderr)


def _ingredients(value: Any, seen: set[Any]) -> Iterator[str]:
    """Text that is the same in every process, and differs whenever `value` would compile differently."""
    if is_jitted(value):
        if value not in seen:
            seen.add(value)
            function = value.py_func
            cells = [cell.cell_contents for cell in function.__closure__ or ()]
            names = _names(function.__code__)
            used = [function.__globals__.get(name) for name in names]
            modules = [vars(module) for module in used if isinstance(module, ModuleType)]
            used += [module[name] for module in modules for name in names if name in module]
            options = sorted(value.targetoptions.items())
            yield from _ingredients((function.__code__, function.__defaults__, options, cells, used), seen)
    elif isinstance(value, CodeType):
        yield from _ingredients((value.co_code, value.co_names, value.co_consts), seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    elif isinstance(value, (tuple, list, set, frozenset)):
        yield f"{len(value)} {getattr(value, '_fields', '')}"
        for item in value if isinstance(value, (tuple, list)) else sorted(value, key=repr):
            yield from _ingredients(item, seen)
    elif callable(value) or isinstance(value, ModuleType):
        yield f"{getattr(value, '__name__', '')} {getattr(value, '_fields', '')}"
    else:
        yield repr(value)


def _names(code: CodeType) -> list[str]:
    """The globals and attributes that some code names, in its comprehensions and inner functions too."""
    inner = [name for part in code.co_consts if isinstance(part, CodeType) for name in _names(part)]
    return [*code.co_names, *inner]
