"""The one error that the library raises about what it was given."""

import re
import sys


class InputError(ValueError):
    """A file, folder or array cannot be used. The message is one line that names the cause."""


def missing_extra(needs: str, extra: str) -> InputError:
    """Names the extra's own requirements, which install the same way wherever vidmixlib came from."""
    from importlib.metadata import requires

    lines = [line.partition(";") for line in requires("vidmixlib") or []]
    wanted = [name.strip() for name, _, marker in lines if marker.strip() == f"extra == '{extra}'"]
    # Double quotes, which Windows' shells know too.
    words = [sys.executable, "-m", "pip", "install", *wanted]
    command = " ".join(f'"{word}"' if re.search(r"[\s<>\[]", word) else word for word in words)
    return InputError(f"{needs} the {extra} extra, which this installs: {command}")
