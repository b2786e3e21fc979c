"""Output folders, which replace only what an earlier run of the same command wrote."""

import contextlib
import json
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from sphere_normals.errors import InputError
from sphere_normals.io.conventions import axes_of
from sphere_normals.io.files import reading, whole_file, write_whole
from sphere_normals.io.images import write_png

FORMAT_VERSION = 1
_DIRECTIONS = (("left", "right"), ("up", "down"), ("backward", "forward"))


def describe_convention(name: str = "opencv") -> str:
    ways = (_DIRECTIONS[np.abs(row).argmax()][int(row.sum() > 0)] for row in axes_of(name))
    return "{}: x {}, y {}, z {}; normals face the camera".format(name, *ways)


def write_array(path: Path, content: np.ndarray | bytes) -> None:
    """An array as PNG or `.npy`, by the suffix."""
    if isinstance(content, bytes):
        write_whole(path, content)
    elif path.suffix == ".png":
        write_png(path, content)
    else:
        with whole_file(path) as partial, partial.open("wb") as file:
            np.save(file, content)


def claim_folder(folder: Path, command: str, names: Iterable[str], record: str = "meta.json") -> dict[str, Any]:
    """Refuses a folder that holds any of `names`, unless the command itself made it. Returns its `record` so far."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: a file, not a folder; choose another --out")
    meta, header = folder / record, {"written_by": f"sphere-normals {command}", "format_version": FORMAT_VERSION}
    if meta.exists():
        with reading(meta, "JSON"):
            stored = json.loads(meta.read_bytes())
        if isinstance(stored, dict) and all(stored.get(key) == value for key, value in header.items()):
            return stored
    for path in (meta, *(folder / name for name in sorted(names))):
        if path.is_file() or any(path.glob("*")):
            raise InputError(f"{path}: exists, and is not from `sphere-normals {command}`; choose another --out")
    return header | {"convention": describe_convention()}


class Journal:
    """What a run has finished so far, a line each. It outlives a run only if that was stopped."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._earlier: dict[str, Any] = {}
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with contextlib.suppress(ValueError):  # A kill may cut a line.
                self._earlier |= json.loads(line)

    def get(self, key: str) -> Any:
        return self._earlier.get(key)

    def add(self, key: str, entry: object) -> None:
        with self._lock, self._path.open("a") as file:
            file.write(f"\n{json.dumps({key: entry})}")

    def finish(self) -> None:
        self._path.unlink(missing_ok=True)
