"""Finding cameras in calibration files, among whatever else they hold."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sphere_normals.captures.calibration.stated import Calibration, pinhole
from sphere_normals.errors import InputError
from sphere_normals.io.documents import Tree, branches, read_document
from sphere_normals.io.names import COLOR_WORDS, Role, role_of, tokens

_FORMS = "a 3x3 or 4x4 matrix, or fx fy cx cy"
_FILLERS = {"m", "camera", "cam", "image", "img", "calibration", "the", "in", "px", "pixels", "np", "array", "depth"}
_SPELLINGS = {
    "fx": "fx flx focalx focallengthx",
    "fy": "fy fly focaly focallengthy",
    "cx": "cx ppx u0 principalpointx",
    "cy": "cy ppy v0 principalpointy",
    "focal": "f focal focallength",
    "centre": "principalpoint",
    "width": "width w xres resolutionx",
    "height": "height h yres resolutiony",
    "size": "size resolution",
    "matrix": "k kmatrix matrixk matrix mtx intrinsic intrinsics intrins intrinsicmatrix intrinsicsmatrix",
    "lens": "d dist distcoeff distcoeffs distortion distortioncoeffs distortioncoefficients coeffs",
    "model": "model distortionmodel distorsion",
    "scale": "scale shift factor mapfactor unit units integerscale pngscale",
}
_FIELDS = {spelling: field for field, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_LENS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
_INHERITED = ("width", "height", "size", "scale")

type Fields = Mapping[str, Tree]


def _fields(branch: dict[str, Tree]) -> dict[Role | None, dict[str, Tree]]:
    """A branch's entries under standard names, sorted by the camera that they name: `fx_rgb` is colour's `fx`."""
    found: dict[Role | None, dict[str, Tree]] = defaultdict(dict, {None: {}})
    for key, value in branch.items():
        parts, role = tokens(key), role_of(key)
        if len(parts) > 1 and parts[-1] in ("d", "ir"):
            parts, role = parts[:-1], "depth"
        name = "".join(str(part) for part in parts if part not in _FILLERS | COLOR_WORDS)
        field = _FIELDS.get(name, name)
        if field == "scale" and role != "depth":
            continue
        if field == "lens" and isinstance(value, str):
            field = "model"
        if key == "IntrinsicMatrix" and isinstance(value, np.ndarray) and value.shape == (3, 3):
            value = value - [[0, 0, 0], [0, 0, 0], [1, 1, 0]] * (value[2] != 0)  # MATLAB counts pixels from 1.
        if not (isinstance(value, np.ndarray) and value.size == 0):
            found[None if field == "scale" else role].setdefault(field, value)
    return found


def _numbers(fields: Fields, *names: str) -> list[float]:
    """All the numbers under the names, or none if one of them is missing."""
    values = [fields.get(name) for name in names]
    arrays = [value.ravel() for value in values if isinstance(value, np.ndarray)]
    return np.concatenate(arrays).tolist() if len(arrays) == len(names) else []


def _from_numbers(name: str, numbers: Sequence[float]) -> Calibration | None:
    """A column-major matrix is told by where its zeros are."""
    match len(numbers):
        case 4:
            return Calibration(name, pinhole(*numbers))
        case 6 if numbers[0] % 1 == numbers[1] % 1 == 0 and min(numbers) > 0:
            return Calibration(name, pinhole(*numbers[2:]), (int(numbers[0]), int(numbers[1])))
        case 9 | 12 | 16:
            matrix = np.reshape(numbers, (4 if len(numbers) == 16 else 3, -1))[:3, :3]
            return Calibration(name, matrix.T if matrix[2, :2].any() and not matrix[:2, 2].any() else matrix)
    return None


def _lens(name: str, fields: Fields) -> np.ndarray | None:
    """RealSense's three Brown-Conrady models all project as OpenCV's does, but for a small tangential term."""
    lens = np.array(_numbers(fields, "lens") or [sum(_numbers(fields, term)) for term in _LENS])
    model = str(fields.get("model", ""))
    if re.search("fisheye|equidist|equirect|kannala|theta|omni", model, re.IGNORECASE) or lens[8:].any():
        raise InputError(f"{name}: the lens model {model[:40]!r} is not supported; undistort the images first")
    return np.pad(lens[:8], (0, 8 - len(lens[:8]))) if lens.any() else None


def _units_per_metre(scale: float) -> float | None:
    """A "depth scale" is units a metre (Open3D), metres a unit (RealSense) or millimetres a unit (BOP)."""
    return None if not 1e-6 < scale < 1e6 else scale if scale >= 100 else (1 if scale <= 0.01 else 1000) / scale


def _camera(name: str, fields: Fields) -> Calibration | None:
    focal = _numbers(fields, "fx", "fy") or (2 * _numbers(fields, "focal"))[:2]
    centre = _numbers(fields, "cx", "cy") or _numbers(fields, "centre")
    named = focal + centre if len(focal) == len(centre) == 2 else []
    camera = _from_numbers(name, _numbers(fields, "matrix") or named or _numbers(fields, ""))
    if camera is None:
        return None
    size = _numbers(fields, "width", "height") or _numbers(fields, "size")
    region = fields.get("roi")
    roi = _numbers(region, "x_offset", "y_offset", "width", "height") if isinstance(region, dict) else []
    if len(roi) == 4 and roi[2]:  # ROS calibrates the whole sensor, and may send a part.
        camera, size = camera.shifted(-roi[0], -roi[1]), roi[2:]
    if len(size) == 2 and all(1 <= side < 1e6 for side in size):
        camera = replace(camera, size=(round(size[0]), round(size[1])))
    return replace(
        camera, distortion=_lens(name, fields), units_per_metre=_units_per_metre(sum(_numbers(fields, "scale")))
    )


def cameras_in(name: str, tree: dict[str, Tree]) -> Iterator[Calibration]:
    """Every camera in a tree. `name` is for messages."""
    inherited: dict[tuple[str, ...], dict[str, Tree]] = {}
    for trail, branch in branches(tree):
        fields = _fields(branch)
        shared = inherited.get(trail[:-1], {}) | fields[None]
        inherited[trail] = {key: shared[key] for key in _INHERITED if key in shared}
        place = next(filter(None, map(role_of, reversed(trail))), None)
        for role, own in fields.items():
            if camera := _camera(name, inherited[trail] | own):
                yield replace(camera, role=role or place)


def read_cameras(path: Path) -> list[Calibration]:
    """The cameras of a file, or of the four numbers fx,fy,cx,cy written in place of a path."""
    if not path.exists() and re.fullmatch(r"(\d+\.?\d*[ ,]+){3}\d+\.?\d*", str(path)):
        return [Calibration("--intrinsics", pinhole(*map(float, re.split("[ ,]+", str(path)))))]
    tree = read_document(path, "intrinsics")
    cameras = list(cameras_in(str(path), tree))
    groups = [
        value.ravel() for _, branch in branches(tree) for value in branch.values() if isinstance(value, np.ndarray)
    ]
    if not cameras:  # One matrix under a name that says nothing, or under a title.
        matrices = filter(None, (_from_numbers(str(path), group.tolist()) for group in groups if len(group) > 6))
        lone = [group for group in groups if len(group) > 1]
        cameras = [camera for camera in matrices if camera.matrix[0, 0] > 2 and camera.matrix[2, 2] == 1]
        if len(lone) == 1 and not cameras and (camera := _from_numbers(str(path), lone[0].tolist())):
            cameras = [camera]
    if not cameras:
        for fields in (own for _, branch in branches(tree) for own in _fields(branch).values()):
            if 0 < len(missing := [name for name in ("fx", "fy", "cx", "cy") if not _numbers(fields, name)]) < 4:
                raise InputError(f"{path}: has no number for {' and '.join(missing)}")
        raise InputError(f"{path}: holds {sum(map(len, groups))} numbers, but no camera; expected {_FORMS}")
    return [replace(camera, role=camera.role or role_of(path.stem)) for camera in cameras]


def choose_camera(cameras: Sequence[Calibration], role: Role) -> Calibration:
    """The camera named for the role; else one named for none; else the other's."""
    rank = {role: 0, None: 1}
    best = min(rank.get(camera.role, 2) for camera in cameras)
    first, *rest = (camera for camera in cameras if rank.get(camera.role, 2) == best)
    for other in rest:
        if not np.allclose(other.matrix, first.matrix, rtol=2e-3, equal_nan=True):
            names = " and ".join(dict.fromkeys((first.name, other.name)))
            raise InputError(f"{names}: several cameras, and no telling which is meant; pass one with --intrinsics")
    return first
