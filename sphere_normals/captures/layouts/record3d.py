"""Record3D: .r3d archives, packed or unpacked, and its export as EXR and JPEG."""

import functools
import json
import math
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from sphere_normals.captures.calibration.stated import Calibration
from sphere_normals.captures.capture import Capture
from sphere_normals.captures.layouts.frame_folder import images_in, pair_up
from sphere_normals.captures.poses import from_opengl, from_parts
from sphere_normals.captures.shot import Shot
from sphere_normals.io.checks import MAX_PIXELS
from sphere_normals.io.files import reading
from sphere_normals.io.images import Packed
from sphere_normals.io.names import counting_order

_FAULTS = (KeyError, TypeError, IndexError, zipfile.BadZipFile)


def _from_archive(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).file_size > 8 * MAX_PIXELS:
        raise ValueError(f"{name} claims to be larger than any frame")
    return archive.read(name)


def _grid(load: Callable[[], bytes], dtype: str, aspect: float) -> np.ndarray:
    """The files are bare LZFSE streams, whose shape follows from their length and the picture's aspect."""
    import lzfse

    try:
        values = np.frombuffer(lzfse.decompress(load()), dtype)
    except lzfse.error as fault:
        raise ValueError("broken LZFSE data") from fault
    return values.reshape(round(math.sqrt(values.size / aspect)), -1)


def _described(shots: list[Shot], name: str, metadata: dict) -> list[Shot]:
    camera = Calibration(name, np.array(metadata["K"], float).reshape(3, 3).T, (int(metadata["w"]), int(metadata["h"])))
    poses = {str(n): from_opengl(from_parts(row[:4], row[4:])) for n, row in enumerate(metadata.get("poses", ()))}
    return [
        replace(shot, intrinsics=camera, units_per_metre=1000, world_from_camera=poses.get(shot.stem)) for shot in shots
    ]


def _packed(path: Path, names: set[str], member: Callable[[str], Packed]) -> Capture:
    root = min((PurePosixPath(name) for name in names if PurePosixPath(name).name == "metadata"), default=None)
    if root is None:
        raise ValueError("it has no metadata")
    metadata = json.loads(member(str(root)).load())  # type: ignore[arg-type]

    def grid(name: str, dtype: str) -> Packed:
        packed = member(name)
        return packed._replace(load=functools.partial(_grid, packed.load, dtype, metadata["w"] / metadata["h"]))  # type: ignore[arg-type]

    shots = []
    for name in sorted(names, key=counting_order):
        base, stem = name.removesuffix(".depth"), PurePosixPath(name).stem
        if name.endswith(".depth") and stem.isdecimal():
            level = grid(f"{base}.conf", "u1") if f"{base}.conf" in names else None
            shots.append(Shot(stem, member(f"{base}.jpg"), grid(name, "<f4"), confidence=level))
    return Capture("Record3D", _described(shots, str(path), metadata))


def record3d(path: Path) -> Capture | None:
    if path.suffix.lower() == ".r3d" and path.is_file():
        with reading(path, "a Record3D archive", ZeroDivisionError, *_FAULTS):
            archive = zipfile.ZipFile(path)
            unpack = functools.partial(functools.partial, _from_archive, archive)
            return _packed(path, set(archive.namelist()), lambda name: Packed(path, name, unpack(name)))
    if (path / "rgbd").is_dir() and (path / "metadata").is_file():
        with reading(path / "metadata", "Record3D's metadata", ZeroDivisionError, *_FAULTS):
            names = {"metadata", *(f"rgbd/{entry.name}" for entry in (path / "rgbd").iterdir())}
            return _packed(path, names, lambda name: Packed(path / name, "data", (path / name).read_bytes))
    if (record := path / "metadata.json").is_file() and any(path.glob("depth/*.exr")):
        with reading(record, "Record3D's metadata", *_FAULTS):
            if {"K", "w", "h"} <= set(metadata := json.loads(record.read_bytes())):
                capture = pair_up(images_in(path / "rgb"), images_in(path / "depth"), "Record3D")
                return replace(capture, shots=_described(list(capture.shots), str(record), metadata))
    return None
