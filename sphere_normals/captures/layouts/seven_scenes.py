"""7-Scenes, whose depth is neither aligned nor calibrated; and 3DMatch, which borrows its file names."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from sphere_normals.captures.calibration.finding import named_calibrations, with_found_cameras
from sphere_normals.captures.calibration.stated import Calibration, pinhole
from sphere_normals.captures.capture import Capture
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.pairing import (
    pair_up,
)
from sphere_normals.captures.posing import with_found_poses
from sphere_normals.captures.shot import Rig, Shot
from sphere_normals.captures.sorting import loose_images
from sphere_normals.geometry.sizes import Size

_DEPTH = Calibration(
    "7-Scenes' usual calibration", pinhole(585, 585, 320, 240), Size(640, 480), form="published values"
)
_COLOR = replace(_DEPTH, matrix=pinhole(525, 525, 320, 240))
_COLOR_FROM_DEPTH = np.array([[1, 0, 0, -0.026], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])  # A Kinect's baseline.
_ASSUMED = "a Kinect's usual calibration, since 7-Scenes has none of its own"


def _is_seven_scenes(folder: Path, stated: Path | Calibration | None) -> bool:
    """3DMatch's copy ships the depth camera's matrix, and is as unaligned as the original."""
    if isinstance(stated, Calibration):
        return np.array_equal(stated.matrix, _DEPTH.matrix)
    return stated is None and bool(re.fullmatch(r"seq-\d+", folder.resolve().name))


def _as_kinect(shot: Shot) -> Shot:
    """The poses are the depth camera's."""
    pose = None if shot.world_from_camera is None else shot.world_from_camera @ np.linalg.inv(_COLOR_FROM_DEPTH)
    rig = Rig(_DEPTH, _COLOR_FROM_DEPTH, certain=True)
    return replace(shot, calibration=_COLOR, rig=rig, world_from_camera=pose, assumed=(_ASSUMED,))


def read(folder: Path, options: ReadOptions) -> Capture | None:
    if not any(folder.glob("frame-*.depth.png")):
        return None
    colors, depths, unused = loose_images(folder)
    capture = pair_up("7-Scenes or 3DMatch", colors, depths).adding(unused=unused)
    beside = not named_calibrations(folder) and (folder.resolve().parent / "camera-intrinsics.txt").is_file()
    # Which data set this is must not depend on --intrinsics.
    capture = with_found_cameras(capture, folder.resolve().parent if beside else folder, ReadOptions())
    is_original = bool(colors and capture.shots) and _is_seven_scenes(folder, capture.shots[0].calibration)
    if not (is_original or beside):
        return None  # A frame folder like any other.
    capture = with_found_poses(capture, folder, options)
    shots = [replace(shot, units_per_metre=shot.units_per_metre or 1000) for shot in capture.shots]
    return capture.with_shots(map(_as_kinect, shots) if is_original else shots)
