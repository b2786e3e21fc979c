"""COLMAP's models, as text or binary: the cameras, and which image has which."""

import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple

from sphere_normals.io.files import reading
from sphere_normals.io.text import is_number

CAMERA_FILES = ("cameras.txt", "cameras.bin")
IMAGE_FILES = ("images.txt", "images.bin")
# In the order of their numbers, with their parameters.
MODELS = {
    "SIMPLE_PINHOLE": "f cx cy",
    "PINHOLE": "fx fy cx cy",
    "SIMPLE_RADIAL": "f cx cy k1",
    "RADIAL": "f cx cy k1 k2",
    "OPENCV": "fx fy cx cy k1 k2 p1 p2",
    "OPENCV_FISHEYE": "fx fy cx cy k1 k2 k3 k4",
    "FULL_OPENCV": "fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6",
    "FOV": "fx fy cx cy omega",
    "SIMPLE_RADIAL_FISHEYE": "f cx cy k1",
    "RADIAL_FISHEYE": "f cx cy k1 k2",
    "THIN_PRISM_FISHEYE": "fx fy cx cy k1 k2 p1 p2 k3 k4 sx1 sy1",
}
_POINT_BYTES = 24  # Two coordinates and an id.
_LONGEST_NAME = 4096
_FAULTS = (struct.error, LookupError, OverflowError)


class ModelCamera(NamedTuple):
    model: str
    size: tuple[int, int]
    parameters: dict[str, float]


class Image(NamedTuple):
    name: str
    camera: int
    camera_from_world: tuple[float, ...]  # A quaternion wxyz, and a translation.


def _unpack(file: BinaryIO, form: str) -> tuple:
    return struct.unpack(form, file.read(struct.calcsize(form)))


def _camera(model: str, width: int, height: int, values: tuple[float, ...]) -> ModelCamera:
    if len(values) != len(names := MODELS[model].split()):
        raise ValueError(f"{model} has {len(names)} parameters, not {len(values)}")
    return ModelCamera(model, (width, height), dict(zip(names, values, strict=True)))


def text_cameras(lines: list[list[str]]) -> dict[int, ModelCamera]:
    """Those lines that are an id, a model, a size and its parameters."""
    rows = [line for line in lines if len(line) > 4 and line[0].isdecimal() and line[1] in MODELS]
    return {int(n): _camera(model, int(w), int(h), tuple(map(float, rest))) for n, model, w, h, *rest in rows}


def binary_cameras(path: Path) -> dict[int, ModelCamera]:
    cameras = {}
    with reading(path, "COLMAP's cameras", *_FAULTS), path.open("rb") as file:
        for _ in range(*_unpack(file, "<Q")):
            number, model_number, width, height = _unpack(file, "<2I2Q")
            model = list(MODELS)[model_number]
            cameras[number] = _camera(model, width, height, _unpack(file, f"<{len(MODELS[model].split())}d"))
    return cameras


def _binary_image(file: BinaryIO) -> Image:
    _, *pose, camera = _unpack(file, "<I7dI")
    start = file.tell()
    name = file.read(_LONGEST_NAME).partition(b"\0")[0]
    file.seek(start + len(name) + 1)
    file.seek(_POINT_BYTES * _unpack(file, "<Q")[0], 1)
    return Image(name.decode(), camera, tuple(pose))


def read_images(path: Path) -> list[Image]:
    """As text, each image has a second line, of points, which may be empty and has no name in it."""
    with reading(path, "COLMAP's images", *_FAULTS):
        if path.suffix == ".bin":
            with path.open("rb") as file:
                return [_binary_image(file) for _ in range(*_unpack(file, "<Q"))]
        with path.open(encoding="utf-8-sig") as lines:
            rows = (line.strip().split(maxsplit=9) for line in lines if not line.startswith("#"))
            named = (row for row in rows if len(row) == 10 and not is_number(row[9].rpartition(" ")[2]))
            return [Image(row[9], int(row[8]), tuple(map(float, row[1:8]))) for row in named]
