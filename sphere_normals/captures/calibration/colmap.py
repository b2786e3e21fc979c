"""COLMAP's cameras."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sphere_normals.captures.calibration.fields import fields_by_role
from sphere_normals.captures.calibration.named import camera_of
from sphere_normals.captures.calibration.stated import Calibration
from sphere_normals.io import colmap
from sphere_normals.io.documents import Tree
from sphere_normals.io.files import reading
from sphere_normals.io.text import MAX_TABLE_BYTES, pieces, read_text

_MODEL_FOLDERS = ("", "sparse", "sparse/0", "colmap", "colmap/sparse", "colmap/sparse/0")


class Model(NamedTuple):
    cameras: Path
    images: Path


def find_model(folder: Path) -> Model | None:
    offers = (
        Model(folder / inner / cameras, folder / inner / images)
        for inner in _MODEL_FOLDERS
        for cameras, images in zip(colmap.CAMERA_FILES, colmap.IMAGE_FILES, strict=True)
    )
    return next((model for model in offers if all(path.is_file() for path in model)), None)


def _calibration(path: Path, camera: colmap.ModelCamera) -> Calibration:
    entries: dict[str, Tree] = {name: np.array(value) for name, value in camera.parameters.items()}
    entries |= {"size": np.array(camera.size, float), "model": camera.model}
    stated = camera_of(str(path), fields_by_role(entries)[None])
    assert stated, "every model has a focal length and a principal point"
    return replace(stated, form="COLMAP's cameras").shifted(-0.5, -0.5)  # It counts from the image's corner.


def read_cameras(path: Path) -> dict[int, Calibration]:
    """By id. Empty if the file is not COLMAP's."""
    if path.suffix.lower() == ".bin":
        cameras = colmap.binary_cameras(path)
    elif path.suffix.lower() in (".txt", ".csv"):
        with reading(path, "intrinsics"):
            cameras = colmap.text_cameras([pieces(line) for line in read_text(path, MAX_TABLE_BYTES).splitlines()])
    else:
        cameras = {}
    return {number: _calibration(path, camera) for number, camera in cameras.items()}


def cameras_by_image(model: Model) -> dict[Path, Calibration]:
    cameras = read_cameras(model.cameras)
    images = colmap.read_images(model.images)
    return {Path(image.name): cameras[image.camera] for image in images if image.camera in cameras}
