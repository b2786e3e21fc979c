"""Cameras as named values or as bare numbers, among whatever else a file holds. ROS's CameraInfo is one of these."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sphere_normals.captures.calibration.fields import Fields, fields_by_role, numbers
from sphere_normals.captures.calibration.lenses import lens_of
from sphere_normals.captures.calibration.stated import Calibration, pinhole
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.documents import Tree, branches
from sphere_normals.io.names import role_of, says_aligned

BARE = "bare numbers"
_INHERITED = ("width", "height", "size", "scale", "lens", "model", "lensmodel")
_UNIT_NAMES = {"mm": 1000.0, "millimet": 1000.0, "cm": 100.0, "centimet": 100.0}
_LARGEST_SIDE = 1e6


def from_numbers(name: str, values: Sequence[float], form: str = BARE) -> Calibration | None:
    """fx fy cx cy, perhaps after a size; or a matrix. A column-major one is told by where its zeros are."""
    match len(values):
        case 4:
            return Calibration(name, pinhole(*values), form=form)
        case 6 if values[0] % 1 == values[1] % 1 == 0 and min(values) > 0:
            return Calibration(name, pinhole(*values[2:]), Size(int(values[0]), int(values[1])), form=form)
        case 9 | 12 | 16:
            matrix = np.reshape(values, (4 if len(values) == 16 else 3, -1))[:3, :3]
            return Calibration(name, matrix.T if matrix[2, :2].any() and not matrix[:2, 2].any() else matrix, form=form)
    return None


def stated_units(fields: Fields) -> float | None:
    """A "depth scale" is units a metre (Open3D), metres a unit (RealSense) or millimetres a unit (BOP)."""
    if isinstance(unit := fields.get("scale"), str):
        return next((units for name, units in _UNIT_NAMES.items() if unit.lower().startswith(name)), None)
    scale = sum(numbers(fields, "scale"))
    if not 1e-6 < scale < 1e6:  # No unit of length is further from a metre; 0 stands for none.
        return None
    if scale >= 100:  # Units a metre, from centimetres up.
        return scale
    if scale <= 0.01:  # Metres a unit, from centimetres down.
        return 1 / scale
    return 1000 / scale


def _with_projection(raw: Calibration | None, name: str, projection: list[float]) -> Calibration:
    """ROS states the raw images' K and D, and the rectified images' P. An empty K leaves P alone."""
    rectified = np.reshape(projection, (3, 4))[:, :3]
    if raw is None or not raw.matrix[0, 0]:
        return Calibration(name, rectified, form="ROS's P")
    differs = not np.array_equal(rectified, raw.matrix)
    return replace(raw, rectified=rectified if differs or raw.lens_fault else None, form="ROS's K, D and P")


def _sized(camera: Calibration, fields: Fields) -> Calibration:
    size = numbers(fields, "width", "height") or numbers(fields, "size")
    region = fields.get("roi")
    roi = numbers(region, "x_offset", "y_offset", "width", "height") if isinstance(region, dict) else []
    if len(roi) == 4 and roi[2]:  # ROS calibrates the whole sensor, and may send a part.
        camera = camera.shifted(-roi[0], -roi[1])
        size = roi[2:]
    if len(size) == 2 and all(1 <= side < _LARGEST_SIDE for side in size):
        camera = replace(camera, size=Size(round(size[0]), round(size[1])))
    return camera


def camera_of(name: str, fields: Fields) -> Calibration | None:
    """From fields under their standard names."""
    focal = numbers(fields, "fx", "fy") or (2 * numbers(fields, "focal"))[:2]
    centre = numbers(fields, "cx", "cy") or numbers(fields, "centre")
    named = numbers(fields, "matrix") or (focal + centre if len(focal) == len(centre) == 2 else [])
    camera = from_numbers(name, named, "named values") if named else from_numbers(name, numbers(fields, ""))
    if camera:
        lens = lens_of(fields)
        camera = replace(camera, distortion=lens.distortion, lens_fault=lens.fault)
    if len(projection := numbers(fields, "projection")) == 12 and projection[0]:
        camera = _with_projection(camera, name, projection)
    return camera and replace(_sized(camera, fields), units_per_metre=stated_units(fields))


def _cameras(name: str, tree: dict[str, Tree]) -> Iterator[Calibration]:
    inherited: dict[tuple[str, ...], dict[str, Tree]] = {}
    for trail, branch in branches(tree):
        fields = fields_by_role(branch)
        shared = inherited.get(trail[:-1], {}) | fields[None]
        inherited[trail] = {key: shared[key] for key in _INHERITED if key in shared}
        place = next(filter(None, map(role_of, reversed(trail))), None)
        for role, own in fields.items():
            if camera := camera_of(name, inherited[trail] | own):
                yield replace(camera, role=None if says_aligned(" ".join(trail)) else role or place)


def named_cameras(name: str, tree: dict[str, Tree]) -> list[Calibration]:
    return list(_cameras(name, tree))


def groups_of_numbers(tree: dict[str, Tree]) -> list[list[float]]:
    values = (value for _, branch in branches(tree) for value in branch.values())
    return [value.ravel().tolist() for value in values if isinstance(value, np.ndarray)]


def untitled_cameras(name: str, tree: dict[str, Tree]) -> list[Calibration]:
    """A camera matrix under a name that says nothing; or the file's only group of numbers, under a title."""
    groups = [group for group in groups_of_numbers(tree) if len(group) > 1]
    matrices = filter(None, (from_numbers(name, group) for group in groups if len(group) > 6))
    cameras = [camera for camera in matrices if camera.matrix[0, 0] > 2 and camera.matrix[2, 2] == 1]
    fields = fields_by_role(tree)[None]
    if not cameras and len(groups) == 1 and not fields.keys() & {"fx", "fy", "cx", "cy", "lens"}:
        cameras = list(filter(None, [from_numbers(name, groups[0])]))
    lens = lens_of(fields)
    return [replace(_sized(camera, fields), distortion=lens.distortion, lens_fault=lens.fault) for camera in cameras]
