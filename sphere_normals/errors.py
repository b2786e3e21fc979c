"""The exception that users are meant to see."""


class InputError(ValueError):
    """A file, array or option cannot be used. The message is one line that names it and the cause."""


def require_range(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InputError(f"{name} must be from {least:,} to {most:,}, not {value}")
