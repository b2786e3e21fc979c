"""An example with its name and the origin of its targets, and reading one from a frame folder."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.reading import read_frame
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError
from sphere_normals.frames.example import Example
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.checks import check_same_view
from sphere_normals.io.files import reading
from sphere_normals.io.images import read_depth, read_labels, read_normals, resize_nearest, resize_smooth
from sphere_normals.io.units import depth_as_metres
from sphere_normals.synthetic.labels import CLASSES

# Where target normals come from. Those fitted to the input flatter whatever else fits planes to it.
EXACT = "exact"
FUSED = "multi-view fusion"
MESH = "rendered from a mesh"
SUPPLIED = "supplied"
FITTED_TO_INPUT = "plane fit of the input depth"
FITTED_TO_TARGET = "plane fit of the target depth"
_SOURCE_BY_WRITER = {"sphere-normals render": EXACT, "sphere-normals fuse": FUSED}


class LabelledFrame(NamedTuple):
    name: str
    example: Example
    target_source: str
    target_confidence: Float[np.ndarray, "h w"] | None = None  # Of a plane fit.
    is_calibrated: bool = True  # As in `Frame`.


def absent(*channels: int, dtype: type = np.float32) -> np.ndarray:
    """An image of which nothing is known. One pixel is enough, since every image is resized before use."""
    return np.zeros((1, 1, *channels), dtype)


def on_grid(example: Example, width: int, height: int) -> Example:
    """Every image at one size. Only colour is interpolated."""
    images = {
        name: (resize_smooth if name == "color" else resize_nearest)(np.asarray(image), width, height)
        for name, image in example._asdict().items()
        if name != "camera"
    }
    return Example(**images, camera=example.camera.resized(width, height))


def _target_source(normals: Path) -> str:
    if not (meta := normals.parents[1] / "meta.json").is_file():
        return SUPPLIED
    with reading(meta, "JSON"):
        record = json.loads(meta.read_bytes())
    return _SOURCE_BY_WRITER.get(str(record.get("written_by")), SUPPLIED) if isinstance(record, dict) else SUPPLIED


def read_labelled(shot: Shot, options: ReadOptions = ReadOptions()) -> LabelledFrame:
    """Target depth is in the unit of the sensor's, if both are integers."""
    frame = read_frame(shot, options)

    def target(name: str, read: Callable[[Path], np.ndarray], otherwise: np.ndarray) -> np.ndarray:
        if name not in shot.targets:
            return otherwise
        image = read(shot.targets[name])
        check_same_view(shot.targets[name], Size.of(image.shape), shot.color or shot.depth, frame.camera.size)
        return image

    depth = target("target_depth", read_depth, absent())
    labels = target("labels", read_labels, absent(dtype=np.uint8))
    if not 0 <= labels.min() <= labels.max() < len(CLASSES):
        raise InputError(f"{shot.targets['labels']}: labels must be NYUv2's classes, 0 to {len(CLASSES) - 1}")
    shares_unit = depth.dtype.kind != "f" and frame.units_per_metre > 1
    example = Example(
        color=np.zeros((*frame.camera.size.shape, 3), np.uint8) if frame.color is None else frame.color,
        depth=frame.depth,
        camera=frame.camera,
        target_depth=depth_as_metres(depth, frame.units_per_metre if shares_unit else None),
        target_normals=target("target_normals", read_normals, absent(3)),
        labels=labels.astype(np.uint8),
        instances=target("instances", read_labels, absent(dtype=np.uint8)).astype(np.uint16),
    )
    normals = shot.targets.get("target_normals")
    return LabelledFrame(
        frame.stem, example, _target_source(normals) if normals else "", is_calibrated=frame.is_calibrated
    )
