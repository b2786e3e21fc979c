"""What a results folder's `meta.json` says of the convention, the weights and each frame."""

from typing import Any

import numpy as np

from sphere_normals.captures.calibration.stated import Calibration
from sphere_normals.captures.shot import Shot
from sphere_normals.frames.frame import Frame
from sphere_normals.frames.prediction import Maps
from sphere_normals.geometry.camera import Camera
from sphere_normals.inference.weights import Weights
from sphere_normals.io.conventions import axes_of
from sphere_normals.outputs.folders import Record
from sphere_normals.outputs.pinhole import pinhole_matrix
from sphere_normals.outputs.priors import PosedView

_DIRECTIONS = (("left", "right"), ("up", "down"), ("backward", "forward"))
_REACH_IN_MEDIANS = 2  # Indoors, little of a picture is further than this many times its median depth.


def describe_convention(name: str = "opencv") -> str:
    ways = (_DIRECTIONS[np.abs(row).argmax()][int(row.sum() > 0)] for row in axes_of(name))
    return "{}: x {}, y {}, z {}; normals face the camera".format(name, *ways)


def describe_weights(weights: Weights) -> Record:
    return {
        "file": weights.name,
        "examples": weights.examples,
        "trained_on": sorted({leg.data for leg in weights.legs}),
    }


def _listed(array: Any, digits: int) -> list | None:
    return None if array is None else np.asarray(array, float).round(digits).tolist()


def describe_frame(shot: Shot, frame: Frame, maps: Maps, weights: Weights) -> Record:
    intrinsics = shot.calibration.name if isinstance(shot.calibration, Calibration) else shot.calibration
    inputs = {"color": shot.color, "depth": shot.depth, "intrinsics": intrinsics}
    record = {
        "inputs": {role: source and str(source) for role, source in inputs.items()},
        "size": [frame.camera.width, frame.camera.height],
        "weights": f"{weights.name}, {weights.examples} examples",
    }
    if "measured" not in maps:  # A colour-only network, which sees neither the depth nor the camera.
        return record | {"assumed": []}
    return record | {
        "intrinsics": _listed(frame.camera.matrix, 4),
        "distortion": _listed(frame.camera.distortion, 7),
        "world_from_camera": _listed(frame.world_from_camera, 7),
        "units_per_metre": frame.units_per_metre,
        "median_depth": round(frame.median_depth, 4),
        "measured_share": round(np.count_nonzero(maps["measured"]) / maps["measured"].size, 4),
        "doubtful_share": round(float(maps["doubtful_share"]), 4),
        "assumed": frame.assumed,
    }


def posed_view(record: Record, number: int, flat: str) -> PosedView:
    """From what `describe_frame` gave for a frame with a pose."""
    width, height = record["size"]
    lens = record["distortion"] and np.array(record["distortion"])
    matrix = pinhole_matrix(Camera(np.array(record["intrinsics"]), width, height, lens))
    reach = _REACH_IN_MEDIANS * record["median_depth"]
    return PosedView(number, flat, Camera(matrix, width, height), np.array(record["world_from_camera"]), reach)
