"""Loading parts of the package when they are first named, so that importing it is quick."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


def lazy_submodule(package: str, name: str) -> ModuleType:
    """For a package's `__getattr__`: `vidmixlib.view.browser` then needs only `import vidmixlib`."""
    if not name.isidentifier() or name.startswith("_") or find_spec(f"{package}.{name}") is None:
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return import_module(f"{package}.{name}")
