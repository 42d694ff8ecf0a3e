"""Pictures of results, and the scenery of the notebooks."""

from functools import partial

from vidmixlib.lazy import lazy_submodule

__getattr__ = partial(lazy_submodule, __name__)
