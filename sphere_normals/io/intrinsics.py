"""Files of intrinsics."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float

from sphere_normals.errors import InputError
from sphere_normals.geometry.camera import Camera
from sphere_normals.io.checks import check_camera, suits
from sphere_normals.io.files import reading, write_whole

_FORMS = "a 3x3 or 4x4 matrix, or fx fy cx cy"
_MAX_BYTES = 2**16


def _numbers(path: Path) -> list[float]:
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path}: too large to be {_FORMS}")
    if path.suffix.lower() == ".npy":
        return np.load(path).astype(float).ravel().tolist()
    numbers = []
    for row, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        line = line.partition("#")[0]
        if re.search(r"\d,\d", line) and re.search(r"\d[\s;]+\d", line):
            raise InputError(f"{path}: line {row} seems to have decimal commas; write numbers as 525.5")
        for word in re.findall(r"[^\s,;\[\]\"]+", line):
            try:
                numbers.append(float(word))
            except ValueError:
                raise InputError(f"{path}: line {row} has {word[:20]!r} among the numbers; expected {_FORMS}") from None
    return numbers


def read_matrix(path: Path) -> Float[np.ndarray, "3 3"]:
    """K from text or `.npy`. A column-major matrix is told by where its zeros are."""
    with reading(path, f"intrinsics ({_FORMS})", EOFError):
        numbers = _numbers(path)
    match len(numbers):
        case 4:
            fx, fy, cx, cy = numbers
            return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], np.float32)
        case 9 | 12 | 16:
            matrix = np.array(numbers, np.float32).reshape(4 if len(numbers) == 16 else 3, -1)[:3, :3]
            return matrix.T if matrix[2, :2].any() and not matrix[:2, 2].any() else matrix
    raise InputError(f"{path}: holds {len(numbers)} numbers; expected {_FORMS}")


def read_camera(path: Path, shapes: Sequence[tuple[int, ...]]) -> Camera:
    """The file's camera, for the first of the image shapes that it suits; for a crop, which suits none, the first."""
    matrix = read_matrix(path)
    height, width = next((shape for shape in shapes if suits(matrix, shape)), shapes[0])
    camera = Camera(matrix, width, height)
    check_camera(path, camera)
    # A crop moves the principal point anywhere, but a resize scales both its coordinates alike.
    across, down = (2 * matrix[:2, 2] + 1) / (width, height)
    if min(width, height) >= 64 and not 0.8 < across < 1.25 and abs(across - down) < 0.15 * across:
        raise InputError(
            f"{path}: the principal point suits an image about {across * width:.0f} wide, not {width}; "
            "scale fx, fy, cx and cy to the image"
        )
    return camera


def write_matrix(path: Path, matrix: Float[np.ndarray, "3 3"]) -> None:
    write_whole(path, "".join(" ".join(f"{value:.6f}" for value in row) + "\n" for row in matrix).encode())
