"""The one error that the library raises about what it was given."""


class InputError(ValueError):
    """A file, folder or array cannot be used. The message is one line that names the cause."""
