"""The camera_params of Isaac Sim's Replicator."""

import numpy as np

from sphere_normals.captures.calibration.fields import numbers
from sphere_normals.captures.calibration.stated import Calibration, pinhole
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.documents import Tree


def cameras(name: str, tree: dict[str, Tree]) -> list[Calibration]:
    """The projection is what was rendered. Without it, pixels are square, whatever the vertical aperture says."""
    if "renderProductResolution" not in tree:
        return []
    width, height = numbers(tree, "renderProductResolution")
    if projection := numbers(tree, "cameraProjection"):
        (across, _, right, _), (_, upward, up, _), *_ = np.reshape(projection, (4, 4)).T
        matrix = pinhole(across * width / 2, upward * height / 2, (1 - right) * width / 2, (1 + up) * height / 2)
    else:
        if any(numbers(tree, "cameraApertureOffset")):
            raise ValueError("it has an aperture offset, but no cameraProjection to say what became of it")
        length, aperture, _ = numbers(tree, "cameraFocalLength", "cameraAperture")
        matrix = pinhole(length / aperture * width, length / aperture * width, width / 2, height / 2)
    model = str(tree.get("cameraModel", "pinhole"))
    fault = "" if model == "pinhole" else f"the lens model {model[:40]!r}"
    camera = Calibration(
        name, matrix, Size(int(width), int(height)), form="Isaac Sim's camera_params", lens_fault=fault
    )
    return [camera.shifted(-0.5, -0.5)]  # It counts from the image's corner.
