"""The exception that users are meant to see."""

import contextlib
from collections.abc import Iterator


class InputError(ValueError):
    """A file, array or option cannot be used. The message is one line that names it and the cause."""


def one_line(error: BaseException) -> str:
    """A library's message, to go into one of ours."""
    return " ".join(str(error).split()) or type(error).__name__


def counted(count: int, noun: str) -> str:
    """For a message: "1 frame", or "2 frames"."""
    return f"{count} {noun}s" if count > 1 else f"{count} {noun}"


def require_range(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InputError(f"{name} must be from {least:,} to {most:,}, not {value}")


@contextlib.contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around imports that the plain install lacks."""
    try:
        yield
    except ImportError as error:
        raise InputError(f'{error}; this needs pip install "sphere-normals[{extra}]"') from error
