"""A list that grows by a line at a time, and so outlives a kill."""

import contextlib
import json
import threading
from pathlib import Path
from typing import Any

from sphere_normals.io.files import writing


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._appending = threading.Lock()

    def read(self) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            with contextlib.suppress(ValueError):  # A kill or a full disk may cut a line.
                entries |= json.loads(line)
        return entries

    def add(self, key: str, entry: object) -> None:
        with self._appending, writing(self._path), self._path.open("a") as file:
            file.write(f"\n{json.dumps({key: entry})}")

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
