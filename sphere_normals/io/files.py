"""Reading that fails with the file's name, and writing that leaves a file whole or untouched."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from sphere_normals.errors import InputError


@contextlib.contextmanager
def reading(path: Path, what: str, *faults: type[Exception]) -> Iterator[None]:
    """Turns a failure to read or parse `path` into an `InputError`."""
    if not path.is_file():
        raise InputError(f"{path}: {'a folder, not a file' if path.is_dir() else 'no such file'}")
    faults += (OSError, ValueError)
    try:
        yield
    except InputError:
        raise
    except faults as error:
        raise InputError(f"{path}: cannot be read as {what}: {' '.join(str(error).split())}") from error


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A hidden file to write to, which takes the place of `path` once that has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes | bytearray) -> None:
    with whole_file(path) as partial:
        partial.write_bytes(content)


def write_json(path: Path, record: object) -> None:
    write_whole(path, (json.dumps(record, indent=2) + "\n").encode())
