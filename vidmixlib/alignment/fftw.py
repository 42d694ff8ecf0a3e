"""pyFFTW, imported without waiting for its stand-ins for SciPy and Dask, which take half a second."""

import sys
from importlib.machinery import PathFinder
from importlib.util import LazyLoader, find_spec, module_from_spec
from typing import Any


def _import_without_interfaces() -> None:
    """`pyfftw.interfaces` is left to load itself on first use, so other users of pyFFTW lose nothing."""
    spec: Any = find_spec("pyfftw")
    lazy: Any = PathFinder.find_spec("pyfftw.interfaces", spec.submodule_search_locations)
    lazy.loader = LazyLoader(lazy.loader)
    package: Any = module_from_spec(spec)
    package.interfaces = module_from_spec(lazy)
    lazy.loader.exec_module(package.interfaces)
    sys.modules.update({spec.name: package, lazy.name: package.interfaces})
    spec.loader.exec_module(package)


if "pyfftw" not in sys.modules:
    _import_without_interfaces()

from pyfftw import FFTW, empty_aligned  # noqa: E402

__all__ = ["FFTW", "empty_aligned"]
