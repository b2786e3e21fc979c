"""The one exception that users are meant to see."""


class InputError(ValueError):
    """A file, array or option cannot be used. The message is one line that names it and the cause."""
