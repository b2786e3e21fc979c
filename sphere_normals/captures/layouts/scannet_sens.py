"""ScanNet's .sens files."""

import functools
import struct
import zlib
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from sphere_normals.captures.calibration.stated import Calibration
from sphere_normals.captures.capture import Capture
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.poses import NotRigid, from_matrix
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError
from sphere_normals.io.checks import check_size
from sphere_normals.io.files import reading
from sphere_normals.io.images import Packed

# After the version and the sensor's name: K and extrinsics of both cameras, two codecs, two sizes, the unit, the count.
_START, _HEADER = struct.Struct("<IQ"), struct.Struct("<16f64x64x64x2i4IfQ")
_FRAME = struct.Struct("<16f16x2Q")  # The pose, two times, and the lengths of the colour and the depth that follow.
_RAW, _ZLIB = 0, 1
_MAX_BLOB = 2**27


def _unpack(form: struct.Struct, file: BinaryIO) -> tuple:
    return form.unpack(file.read(form.size))


def _blob(path: Path, start: int, length: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(length)


def _color(path: Path, start: int, length: int, shape: tuple[int, int], codec: int) -> np.ndarray | bytes:
    blob = _blob(path, start, length)
    return np.frombuffer(blob, np.uint8).reshape(*shape, 3) if codec == _RAW else blob


def _depth(path: Path, start: int, length: int, shape: tuple[int, int], codec: int) -> np.ndarray:
    blob = _blob(path, start, length)
    if codec == _ZLIB:
        inflater = zlib.decompressobj()
        blob = inflater.decompress(blob, 2 * shape[0] * shape[1] + 2)
        if not inflater.eof:
            raise ValueError("a depth map is cut, or larger than the header says")
    return np.frombuffer(blob, "<u2").reshape(shape)


def _posed(shot: Shot, path: Path, pose: list[float]) -> Shot:
    try:
        return replace(shot, world_from_camera=from_matrix(pose))
    except NotRigid:
        return replace(shot, faults=(f"{path}: the pose of frame {shot.stem} is not a rotation and a translation",))


def read(path: Path, options: ReadOptions) -> Capture | None:
    """Reads the frames' headers only. A file that was cut gives the frames before the cut."""
    if path.suffix.lower() != ".sens":
        return None
    with reading(path, "a .sens file", struct.error), path.open("rb") as file:
        end = path.stat().st_size
        version, name_length = _unpack(_START, file)
        if version != 4 or name_length > 1024:
            raise InputError(f"{path}: not a .sens file of version 4")
        file.seek(name_length, 1)
        *matrix, color_codec, depth_codec, width, height, depth_width, depth_height, units, count = _unpack(
            _HEADER, file
        )
        check_size(path, height, width)
        check_size(path, depth_height, depth_width)
        if color_codec not in (0, 1, 2) or depth_codec not in (_RAW, _ZLIB) or not 1 <= units <= 1e6:
            raise InputError(f"{path}: unsupported codecs {color_codec} and {depth_codec}, or depth unit {units:g}")
        camera = Calibration(str(path), np.reshape(matrix, (4, 4))[:3, :3], (width, height), form="its header")

        shots: list[Shot] = []
        while len(shots) < count and file.tell() + _FRAME.size <= end:
            *pose, color_length, depth_length = _unpack(_FRAME, file)
            start, stem = file.tell(), str(len(shots))
            if start + color_length + depth_length > end or not 0 < depth_length < _MAX_BLOB > color_length:
                break
            file.seek(color_length + depth_length, 1)
            color = functools.partial(_color, path, start, color_length, (height, width), color_codec)
            depth = functools.partial(
                _depth, path, start + color_length, depth_length, (depth_height, depth_width), depth_codec
            )
            sources = Packed(path, f"color/{stem}", color), Packed(path, f"depth/{stem}", depth)
            shots.append(_posed(Shot(stem, *sources, camera, units_per_metre=units), path, pose))
    faults = [f"{path}: cut short after {len(shots)} of its {count} frames"] if len(shots) < count else []
    return Capture("ScanNet .sens", shots, faults)
