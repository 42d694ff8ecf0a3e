"""The video browser: one script that runs as a notebook widget and as a page of its own."""

from typing import TYPE_CHECKING, Any

from vidmixlib.view.browser.page import write_page

if TYPE_CHECKING:
    from vidmixlib.view.browser.widget import Browser

__all__ = ["Browser", "write_page"]


def __getattr__(name: str) -> Any:
    """Writing a page must not wait for the widget libraries to load."""
    if name != "Browser":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from vidmixlib.view.browser.widget import Browser

    return Browser
