"""Azure Kinect's calibration.json, whose numbers are shares of the whole sensor's sides."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sphere_normals.captures.calibration.stated import Calibration, pinhole
from sphere_normals.captures.poses import from_parts
from sphere_normals.frames.frame import Pose
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.documents import Tree, branches
from sphere_normals.io.names import Role


class Mode(NamedTuple):
    """The sensor is binned, and the image cut from that."""

    binned: tuple[int, int]
    corner: tuple[int, int]
    size: Size


_ROLES: dict[str, Role] = {"CALIBRATION_CameraPurposeDepth": "depth", "CALIBRATION_CameraPurposePhotoVideo": "color"}
_DEPTH_MODES = (
    Mode((512, 512), (96, 90), Size(320, 288)),
    Mode((1024, 1024), (192, 180), Size(640, 576)),
    Mode((512, 512), (0, 0), Size(512, 512)),
    Mode((1024, 1024), (0, 0), Size(1024, 1024)),
)
_COLOR_SIZES = ((1280, 720), (1920, 1080), (2560, 1440), (2048, 1536), (3840, 2160), (4096, 3072))


def _entries(tree: dict[str, Tree]) -> Iterator[tuple[Role, Any]]:
    for _, branch in branches(tree):
        if (role := _ROLES.get(str(branch.get("Purpose")))) and "Intrinsics" in branch:
            yield role, branch


def _color_modes(sensor_aspect: float) -> Iterator[Mode]:
    """Each has the sensor's whole width, and is cut about the middle."""
    for width, height in _COLOR_SIZES:
        binned_height = round(width / sensor_aspect)
        yield Mode((width, binned_height), (0, (binned_height - height) // 2), Size(width, height))


def _in_mode(name: str, role: Role, intrinsics: Any, mode: Mode) -> Calibration:
    cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, _, _, p2, p1 = intrinsics["ModelParameters"][:14]
    (width, height), (left, top) = mode.binned, mode.corner
    matrix = pinhole(fx * width, fy * height, cx * width - left - 0.5, cy * height - top - 0.5)
    model = str(intrinsics.get("ModelType", "BrownConrady"))
    fault = "" if model.endswith("BrownConrady") else f"the lens model {model[:60]!r}"
    lens = np.array([k1, k2, p1, p2, k3, k4, k5, k6])
    return Calibration(name, matrix, mode.size, lens, 1000, role, form="Azure Kinect's calibration", lens_fault=fault)


def cameras(name: str, tree: dict[str, Tree]) -> list[Calibration]:
    """One for each mode of each camera. The images' sizes tell which were recorded."""
    return [
        _in_mode(name, role, entry["Intrinsics"], mode)
        for role, entry in _entries(tree)
        for mode in (_DEPTH_MODES if role == "depth" else _color_modes(entry["SensorWidth"] / entry["SensorHeight"]))
    ]


def color_from_depth(tree: dict[str, Tree]) -> Pose | None:
    steps = (entry["Rt"] for role, entry in _entries(tree) if role == "color")
    return next((from_parts(step["Rotation"], step["Translation"]) for step in steps), None)
