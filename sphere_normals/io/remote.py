"""Folders in Google Cloud Storage. They are worked on as local copies, so that every reader and writer sees files."""

import shutil
from collections.abc import Collection
from pathlib import Path

import platformdirs
from etils import epath
from filelock import FileLock

from sphere_normals.errors import InputError, one_line

_CHUNK_BYTES = 2**24  # Each is one request.


def is_remote(path: Path) -> bool:
    if (remote := path.parts[:1] == ("gs:",)) and (len(path.parts) < 2 or ".." in path.parts):
        raise InputError(f"{path}: expected gs://BUCKET/NAME")
    return remote


def address(path: Path) -> epath.Path:
    """`pathlib` drops one slash of gs://."""
    return epath.Path("gs://" + "/".join(path.parts[1:]) if is_remote(path) else path)


def local_copy(path: Path) -> Path:
    return platformdirs.user_cache_path("sphere-normals").joinpath("gs", *path.parts[1:]) if is_remote(path) else path


def _copy_file(source: epath.Path, target: epath.Path) -> None:
    if not is_remote(Path(target)):  # A bucket has no folders.
        target.parent.mkdir(parents=True, exist_ok=True)
    size = source.stat().length
    with source.open("rb") as reader, target.open("wb") as writer:
        shutil.copyfileobj(reader, writer, _CHUNK_BYTES)
        if reader.tell() < size:
            raise OSError(f"it was cut off after {reader.tell():,} of {size:,} bytes")


def copy_tree(source: epath.Path, target: epath.Path, last: Collection[str] = ()) -> None:
    """Files named in `last` go after the rest of their folder, so that their presence marks it whole."""
    if source.is_dir():
        for child in sorted(source.iterdir(), key=lambda child: child.name in last):
            copy_tree(child, target / child.name, last)
        return
    try:
        _copy_file(source, target)
    except Exception as error:  # The cloud's libraries have errors of their own, with no common base.
        raise OSError(f"{source}: cannot be copied to {target}: {one_line(error)}") from error


def _is_current(copy: Path, source: epath.Path, mark: str) -> bool:
    """Sizes tell of a file that was cut or removed after it came."""
    if not ((copy / mark).exists() and (source / mark).exists()):
        return False
    if (copy / mark).read_bytes() != (source / mark).read_bytes():
        return False
    files = ((file, copy / file.name) for file in source.iterdir() if not file.is_dir())
    return all(ours.is_file() and ours.stat().st_size == theirs.stat().length for theirs, ours in files)


def fetch(path: Path, mark: str | None = None) -> Path:
    """The path itself, or its local copy. A folder's copy is kept for as long as its file named `mark` is the same."""
    if not is_remote(path):
        return path
    source = address(path)
    copy = local_copy(path)
    if not source.exists():
        raise FileNotFoundError(f"{source}: no such file or folder")
    copy.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(copy.with_name(f".{copy.name}.lock")):  # A host may run a process for each GPU.
        if not (mark and _is_current(copy, source, mark)):
            shutil.rmtree(copy, ignore_errors=True)
            copy_tree(source, epath.Path(copy), [mark] if mark else [])
    return copy
