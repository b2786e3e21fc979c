"""Reading that fails with the file's name, and writing that leaves a file whole or untouched."""

import contextlib
import json
import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from sphere_normals.errors import InputError, one_line

PARTIAL = ".partial"  # Ends the hidden name of a file that is still being written.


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
        raise InputError(f"{path}: cannot be read as {what}: {one_line(error)}") from error


def read_json(path: Path) -> Any:
    with reading(path, "JSON"):
        return json.loads(path.read_bytes())


@contextlib.contextmanager
def writing(path: object) -> Iterator[None]:
    """Gives a failure to write, such as a full disk, the name of what was being written."""
    try:
        yield
    except OSError as error:
        raise OSError(f"{path}: cannot be written: {error.strerror or error}") from error


def write_together(contents: Mapping[Path, bytes | bytearray]) -> None:
    """Replaces the files only once all are on the disk. Even after a kill, no old one lies beside a new one."""
    partials = {path: path.with_name(f".{path.name}.{secrets.token_hex(4)}{PARTIAL}") for path in contents}
    try:
        for path, partial in partials.items():
            with writing(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                partial.write_bytes(contents[path])
        for path in list(partials)[1:]:
            path.unlink(missing_ok=True)
        for path, partial in partials.items():
            with writing(path):
                partial.replace(path)
    finally:
        for partial in partials.values():
            with contextlib.suppress(OSError):  # It has taken its place, or was never made.
                partial.unlink()


def write_whole(path: Path, content: bytes | bytearray) -> None:
    write_together({path: content})


def encode_json(record: object) -> bytes:
    return (json.dumps(record, indent=2) + "\n").encode()


def write_json(path: Path, record: object) -> None:
    write_whole(path, encode_json(record))


def as_json(record: object) -> Any:
    """What `record` would be after a trip through a JSON file, and so what to compare a stored one with."""
    return json.loads(json.dumps(record, default=str))
