"""Finding cameras in a calibration file. Each form is a reader that recognises its input or passes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sphere_normals.captures.calibration import azure_kinect, colmap, isaac, named
from sphere_normals.captures.calibration.fields import fields_by_role, numbers
from sphere_normals.captures.calibration.stated import Calibration, pinhole
from sphere_normals.errors import InputError
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.documents import Tree, branches, read_document
from sphere_normals.io.names import Role, role_of, says_aligned

_FORMS: tuple[Callable[[str, dict[str, Tree]], list[Calibration]], ...] = (
    azure_kinect.cameras,
    isaac.cameras,
    named.named_cameras,
    named.untitled_cameras,
)
_FOUR_NUMBERS = re.compile(r"(\d+\.?\d*[ ,]+){3}\d+\.?\d*")
_ROUNDING = 2e-3  # Between two statements of one camera.


def cameras_in(name: str, tree: dict[str, Tree]) -> list[Calibration]:
    """Those of the first form that finds any. `name` is for messages."""
    try:
        with np.errstate(all="ignore"):  # What is not finite is refused when the camera is used.
            return next(filter(None, (form(name, tree) for form in _FORMS)), [])
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as fault:
        raise InputError(f"{name}: cannot be read as intrinsics: {fault}") from fault


def _why_no_camera(tree: dict[str, Tree]) -> str:
    for fields in (own for _, branch in branches(tree) for own in fields_by_role(branch).values()):
        if 0 < len(missing := [name for name in ("fx", "fy", "cx", "cy") if len(numbers(fields, name)) != 1]) < 4:
            return f"has no number for {' and '.join(missing)}"
    count = sum(map(len, named.groups_of_numbers(tree)))
    return f"holds {count} numbers, but no camera; expected a 3x3 or 4x4 matrix, or fx fy cx cy"


def read_cameras(path: Path) -> list[Calibration]:
    """The cameras of a file, or of the four numbers fx,fy,cx,cy written in place of a path."""
    if _FOUR_NUMBERS.fullmatch(str(path)) and not path.exists():
        return [Calibration("--intrinsics", pinhole(*map(float, re.split("[ ,]+", str(path)))), form="four numbers")]
    if not (cameras := list(colmap.read_cameras(path).values())):
        tree = read_document(path, "intrinsics")
        if not (cameras := cameras_in(str(path), tree)):
            raise InputError(f"{path}: {_why_no_camera(tree)}")
    role = None if says_aligned(path.stem) else role_of(path.stem)  # Aligned depth has no camera of its own.
    return [replace(camera, role=camera.role or role) for camera in cameras]


def _are_one(first: Calibration, other: Calibration) -> bool:
    lenses = [camera.distortion for camera in (first, other) if camera.distortion is not None]
    same_lens = len(lenses) < 2 or np.allclose(lenses[0], lenses[1], atol=_ROUNDING, equal_nan=True)
    return same_lens and np.allclose(other.matrix, first.matrix, rtol=_ROUNDING, equal_nan=True)


def choose_camera(cameras: Sequence[Calibration], role: Role, size: Size | None = None) -> Calibration:
    """The camera named for the role; else one named for none; else the other's. Of several, that for the size."""
    rank = {role: 0, None: 1}
    best = min(rank.get(camera.role, 2) for camera in cameras)
    offers = [camera for camera in cameras if rank.get(camera.role, 2) == best]
    offers = [camera for camera in offers if size and camera.may_be_for(size)] or offers
    first, *rest = offers
    for other in rest:
        if not _are_one(first, other):
            names = " and ".join(dict.fromkeys((first.name, other.name)))
            raise InputError(f"{names}: several cameras, and no telling which is meant; pass one with --intrinsics")
    return max(offers, key=lambda camera: camera.rectifying_matters)  # The statement that says most.
