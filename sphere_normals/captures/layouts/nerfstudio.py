"""nerfstudio's transforms.json."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from sphere_normals.captures.calibration.forms import cameras_in
from sphere_normals.captures.calibration.stated import Calibration
from sphere_normals.captures.capture import Capture, left_out
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.pairing import (
    partner,
)
from sphere_normals.captures.poses import (
    from_matrix,
    from_opengl,
)
from sphere_normals.captures.shot import Shot
from sphere_normals.io.documents import as_document
from sphere_normals.io.files import reading
from sphere_normals.io.images import images_in
from sphere_normals.io.names import counting_order
from sphere_normals.io.text import MAX_TABLE_BYTES, read_text

PIXEL_CENTRE = 0.5  # Where nerfstudio puts the centre of the first pixel.
_LISTED_TERMS = ("k1", "k2", "k3", "k4", "p1", "p2")  # The order of distortion_params, which is not OpenCV's.
_FAULTS = (KeyError, TypeError, AttributeError, RecursionError)


def _named(folder: Path, name: str) -> Path:
    return folder / name.replace("\\", "/")


def _camera(path: Path, entries: dict[str, Any]) -> Calibration | None:
    listed = dict(zip(_LISTED_TERMS, entries.get("distortion_params", ()), strict=False))
    values = {key: value for key, value in (entries | listed).items() if isinstance(value, str | int | float)}
    if not (cameras := cameras_in(str(path), as_document(values))):
        return None
    camera = replace(cameras[0], form="nerfstudio's transforms").shifted(-PIXEL_CENTRE, -PIXEL_CENTRE)
    if values.get("k4") and "k5" not in values and not camera.lens_fault:
        return replace(camera, lens_fault="nerfstudio's k4, a radial term of the eighth power,")
    return camera


def _shot(path: Path, stem: str, color: Path, depth: Path, entries: dict[str, Any], options: ReadOptions) -> Shot:
    camera = _camera(path, entries)
    units = (camera and camera.units_per_metre) or 1000
    shot = Shot(stem, color, depth, camera, units_per_metre=units)
    if "transform_matrix" not in entries or options.poses or options.ignore_poses:
        return shot
    try:
        return replace(shot, world_from_camera=from_opengl(from_matrix(entries["transform_matrix"])))
    except ValueError:
        return replace(
            shot, faults=(f"{path}: the transform_matrix of {color.name} is not a rotation and a translation",)
        )


def read(path: Path, options: ReadOptions) -> Capture | None:
    """A frame's own intrinsics override the file's. Depth that the file does not name is sought in depth/."""
    path = path / "transforms.json" if path.is_dir() else path
    if not (path.name.startswith("transforms") and path.suffix == ".json" and path.is_file()):
        return None
    with reading(path, "nerfstudio's transforms", *_FAULTS):
        shared = json.loads(read_text(path, MAX_TABLE_BYTES))
        folder = path.parent
        frames = sorted(shared.pop("frames"), key=lambda frame: counting_order(frame["file_path"]))
        colors = [_named(folder, frame["file_path"]) for frame in frames]
        colors = [color if color.suffix else color.with_suffix(".png") for color in colors]
        found = partner(colors, images_in(folder / "depth") or images_in(folder / "depths"))
        repeats = len({color.stem for color in colors}) < len(colors)  # One folder a camera, say.
        shots = []
        for frame, color in zip(frames, colors, strict=True):
            name = frame.get("depth_file_path") or frame.get("depth_path")
            if depth := _named(folder, name) if name else found.get(color):
                stem = f"{color.parent.name}_{color.stem}" if repeats else color.stem
                shots.append(_shot(path, stem, color, depth, shared | frame, options))
    notes = left_out(len(frames) - len(shots), "without depth")
    return Capture("nerfstudio", shots, notes=notes, used={path: "nerfstudio's cameras and poses"}) if shots else None
