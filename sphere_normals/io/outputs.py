"""Output folders, which replace only what an earlier run of the same command wrote."""

import io
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from sphere_normals.errors import InputError
from sphere_normals.io.files import reading, write_whole
from sphere_normals.io.images import write_png

FORMAT_VERSION = 1
CONVENTION = "opencv: x right, y down, z forward; normals face the camera"


def write_array(path: Path, array: np.ndarray) -> None:
    """As PNG or `.npy`, by the suffix."""
    if path.suffix == ".png":
        return write_png(path, array)
    np.save(buffer := io.BytesIO(), array)
    write_whole(path, buffer.getbuffer())


def claim_folder(folder: Path, command: str, names: Iterable[str]) -> dict[str, Any]:
    """Refuses a folder that holds any of `names`, unless the command itself made it. Returns its `meta.json` so far."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: a file, not a folder; choose another --out")
    meta, header = folder / "meta.json", {"written_by": f"sphere-normals {command}", "format_version": FORMAT_VERSION}
    if meta.exists():
        with reading(meta, "JSON"):
            record = json.loads(meta.read_bytes())
        if isinstance(record, dict) and all(record.get(key) == value for key, value in header.items()):
            return record
    for path in (meta, *(folder / name for name in names)):
        if path.is_file() or any(path.glob("*")):
            raise InputError(f"{path}: exists, and is not from `sphere-normals {command}`; choose another --out")
    return header | {"convention": CONVENTION}
