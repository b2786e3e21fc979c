"""Record3D: .r3d archives, packed or unpacked, and its export as EXR and JPEG."""

import functools
import json
import math
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from sphere_normals.captures.calibration.stated import Calibration, pinhole
from sphere_normals.captures.capture import ARKIT_UP, Capture
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.pairing import pair_up
from sphere_normals.captures.poses import FLIP_Y_AND_Z, from_quaternions, known
from sphere_normals.captures.shot import Shot
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.checks import MAX_PIXELS
from sphere_normals.io.files import reading
from sphere_normals.io.images import Packed, images_in
from sphere_normals.io.names import counting_order

_IDENTITY = (0, 0, 0, 1, 0, 0, 0)  # A quaternion xyzw, and a position.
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


def _described(capture: Capture, path: Path, metadata: dict) -> Capture:
    """The lists of the metadata have an entry for each frame, by its number."""
    size = Size(int(metadata["w"]), int(metadata["h"]))
    shared = Calibration(str(path), np.array(metadata["K"], float).reshape(3, 3).T, size, form="Record3D's metadata")
    matrices = (pinhole(*row) for row in metadata.get("perFrameIntrinsicCoeffs", ()))
    cameras = {str(number): replace(shared, matrix=matrix) for number, matrix in enumerate(matrices)}
    rows = np.array(metadata.get("poses", ()), float).reshape(-1, 7)
    if len(rows) and (rows == _IDENTITY).all():  # The front camera tracks nothing, and says it so.
        capture = capture.adding(notes=["the poses are all the identity, which means unknown"])
        rows = rows[:0]
    stack = from_quaternions(rows[:, 4:], rows[:, :4]) @ FLIP_Y_AND_Z if len(rows) else ()
    poses = {str(number): known(pose) for number, pose in enumerate(stack)}
    shots = (
        replace(
            shot,
            calibration=cameras.get(shot.stem, shared),
            units_per_metre=1000,
            world_from_camera=poses.get(shot.stem),
        )
        for shot in capture.shots
    )
    return replace(capture, shots=list(shots), up=ARKIT_UP).adding(used={path: "Record3D's cameras and poses"})


def _packed(names: set[str], member: Callable[[str], Packed]) -> Capture:
    root = min((PurePosixPath(name) for name in names if PurePosixPath(name).name == "metadata"), default=None)
    if root is None:
        raise ValueError("it has no metadata")
    metadata = json.loads(member(str(root)).load())  # type: ignore[arg-type]

    def grid(name: str, dtype: str) -> Packed:
        packed = member(name)
        return packed._replace(load=functools.partial(_grid, packed.load, dtype, metadata["w"] / metadata["h"]))  # type: ignore[arg-type]

    shots = []
    for name in sorted(names, key=counting_order):
        base = name.removesuffix(".depth")
        stem = PurePosixPath(name).stem
        if name.endswith(".depth") and stem.isdecimal():
            level = grid(f"{base}.conf", "u1") if f"{base}.conf" in names else None
            shots.append(Shot(stem, member(f"{base}.jpg"), grid(name, "<f4"), confidence=level))
    return _described(Capture("Record3D", shots), member(str(root)).container, metadata)


def read(path: Path, options: ReadOptions) -> Capture | None:
    if path.suffix.lower() == ".r3d" and path.is_file():
        with reading(path, "a Record3D archive", ZeroDivisionError, *_FAULTS):
            archive = zipfile.ZipFile(path)
            unpack = functools.partial(functools.partial, _from_archive, archive)
            return _packed(set(archive.namelist()), lambda name: Packed(path, name, unpack(name)))
    if (path / "rgbd").is_dir() and (path / "metadata").is_file():
        with reading(path / "metadata", "Record3D's metadata", ZeroDivisionError, *_FAULTS):
            names = {"metadata", *(f"rgbd/{entry.name}" for entry in (path / "rgbd").iterdir())}
            return _packed(names, lambda name: Packed(path / name, "data", (path / name).read_bytes))
    if (record := path / "metadata.json").is_file() and any(path.glob("depth/*.exr")):
        with reading(record, "Record3D's metadata", *_FAULTS):
            if {"K", "w", "h"} <= set(metadata := json.loads(record.read_bytes())):
                capture = pair_up("Record3D", images_in(path / "rgb"), images_in(path / "depth"))
                return _described(capture, record, metadata)
    return None
