"""Gaussian-mixture models of video: recurring scenes, panoramas, foreground masks and tracks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vidmixlib.caches import ensure_cache_folder
from vidmixlib.lazy import lazy_submodule

if TYPE_CHECKING:
    from vidmixlib.errors import InputError as InputError
    from vidmixlib.pipeline.summarize import summarize as summarize
    from vidmixlib.scenes.settings import Settings as Settings
    from vidmixlib.summary import Summary as Summary
    from vidmixlib.summary import load as load
    from vidmixlib.video import open_video as open_video

ensure_cache_folder()

# Each public name is imported on first use, so `import vidmixlib` and `vidmix --help` start at once.
_HOMES = {
    "InputError": "errors",
    "open_video": "video",
    "summarize": "pipeline.summarize",
    "Settings": "scenes.settings",
    **dict.fromkeys(("Summary", "load"), "summary"),
    "Segmenter": "foreground",
    **dict.fromkeys(("Ground", "Tracks", "segment", "track"), "tracking"),
    **dict.fromkeys(("Mixture", "kl_bounds", "kl_divergence", "reduce_mixture"), "mixtures"),
}
__all__ = [*_HOMES, "samples"]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"vidmixlib.{_HOMES[name]}"), name)
    return lazy_submodule(__name__, name)


def __dir__() -> list[str]:
    return __all__
