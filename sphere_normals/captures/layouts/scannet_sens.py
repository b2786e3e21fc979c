"""ScanNet's .sens files."""

import functools
import os
import struct
import zlib
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from sphere_normals.captures.calibration.stated import Calibration
from sphere_normals.captures.capture import Capture
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.poses import NotRigid, from_matrix
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.checks import check_size
from sphere_normals.io.files import reading
from sphere_normals.io.images import Packed

_START = struct.Struct("<IQ")  # The version, and the length of the sensor's name, which follows.
# K and extrinsics of both cameras, two codecs, two sizes, the unit and the count.
_HEADER = struct.Struct("<16f64x64x64x2i4IfQ")
_FRAME = struct.Struct("<16f16x2Q")  # The pose, two times, and the lengths of the colour and the depth that follow.
_RAW = 0
_ZLIB = 1
_COLOR_CODECS = (_RAW, 1, 2)  # The others are PNG and JPEG.
_VERSION = 4
# Beyond these, a number in the file is damage.
_MAX_NAME = 1024
_MAX_BLOB = 2**27
_MAX_UNITS_PER_METRE = 1e6


class _Stream(NamedTuple):
    size: Size
    codec: int


class _Header(NamedTuple):
    calibration: Calibration
    color: _Stream
    depth: _Stream
    units_per_metre: float
    frames: int


def _unpack(form: struct.Struct, file: BinaryIO) -> tuple:
    return form.unpack(file.read(form.size))


def _blob(path: Path, start: int, length: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(length)


def _color(path: Path, start: int, length: int, stream: _Stream) -> np.ndarray | bytes:
    blob = _blob(path, start, length)
    return np.frombuffer(blob, np.uint8).reshape(*stream.size.shape, 3) if stream.codec == _RAW else blob


def _depth(path: Path, start: int, length: int, stream: _Stream) -> np.ndarray:
    blob = _blob(path, start, length)
    if stream.codec == _ZLIB:
        inflater = zlib.decompressobj()
        blob = inflater.decompress(blob, 2 * stream.size.pixels + 2)
        if not inflater.eof:
            raise ValueError("a depth map is cut, or larger than the header says")
    return np.frombuffer(blob, "<u2").reshape(stream.size.shape)


def _posed(shot: Shot, path: Path, pose: list[float]) -> Shot:
    try:
        return replace(shot, world_from_camera=from_matrix(pose))
    except NotRigid:
        return replace(shot, faults=(f"{path}: the pose of frame {shot.stem} is not a rotation and a translation",))


def _read_header(path: Path, file: BinaryIO) -> _Header:
    version, name_length = _unpack(_START, file)
    if version != _VERSION or name_length > _MAX_NAME:
        raise InputError(f"{path}: not a .sens file of version {_VERSION}")
    file.seek(name_length, os.SEEK_CUR)
    *matrix, color_codec, depth_codec, width, height, depth_width, depth_height, units, frames = _unpack(_HEADER, file)
    color = _Stream(Size(width, height), color_codec)
    depth = _Stream(Size(depth_width, depth_height), depth_codec)
    check_size(path, color.size)
    check_size(path, depth.size)
    if color_codec not in _COLOR_CODECS or depth_codec not in (_RAW, _ZLIB) or not 1 <= units <= _MAX_UNITS_PER_METRE:
        raise InputError(f"{path}: unsupported codecs {color_codec} and {depth_codec}, or depth unit {units:g}")
    calibration = Calibration(str(path), np.reshape(matrix, (4, 4))[:3, :3], color.size, form="its header")
    return _Header(calibration, color, depth, units, frames)


def _read_shots(path: Path, file: BinaryIO, header: _Header) -> list[Shot]:
    end = path.stat().st_size
    shots: list[Shot] = []
    while len(shots) < header.frames and file.tell() + _FRAME.size <= end:
        *pose, color_length, depth_length = _unpack(_FRAME, file)
        start = file.tell()
        is_damaged = depth_length == 0 or max(color_length, depth_length) >= _MAX_BLOB
        if is_damaged or start + color_length + depth_length > end:
            break
        file.seek(color_length + depth_length, os.SEEK_CUR)
        stem = str(len(shots))
        color = Packed(path, f"color/{stem}", functools.partial(_color, path, start, color_length, header.color))
        load_depth = functools.partial(_depth, path, start + color_length, depth_length, header.depth)
        depth = Packed(path, f"depth/{stem}", load_depth)
        shot = Shot(stem, color, depth, header.calibration, units_per_metre=header.units_per_metre)
        shots.append(_posed(shot, path, pose))
    return shots


def read(path: Path, options: ReadOptions) -> Capture | None:
    """Reads the frames' headers only. A file that was cut gives the frames before the cut."""
    if path.suffix.lower() != ".sens":
        return None
    with reading(path, "a .sens file", struct.error), path.open("rb") as file:
        header = _read_header(path, file)
        shots = _read_shots(path, file, header)
    is_cut = len(shots) < header.frames
    faults = [f"{path}: cut short after {len(shots)} of its {header.frames} frames"] if is_cut else []
    return Capture("ScanNet .sens", shots, faults)
