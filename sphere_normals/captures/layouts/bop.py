"""One scene of a BOP data set."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from sphere_normals.captures.calibration.forms import cameras_in
from sphere_normals.captures.capture import Capture
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.pairing import (
    pair_up,
)
from sphere_normals.captures.poses import (
    from_parts,
    inverse,
)
from sphere_normals.captures.shot import Shot
from sphere_normals.io.documents import read_document
from sphere_normals.io.files import reading
from sphere_normals.io.images import images_in


def _described(shot: Shot, path: Path, entry: Any) -> Shot:
    if not isinstance(entry, dict) or not (cameras := cameras_in(str(path), entry)):
        return Shot.broken(shot.stem, f"{path}: has no camera for frame {shot.stem}")
    with reading(path, "BOP's cameras", KeyError, TypeError):
        if not (millimetres_per_unit := float(entry["depth_scale"])) > 0:
            raise ValueError("depth_scale must be positive")
        pose = inverse(from_parts(entry["cam_R_w2c"], entry["cam_t_w2c"] / 1000)) if "cam_R_w2c" in entry else None
    return replace(shot, calibration=cameras[0], units_per_metre=1000 / millimetres_per_unit, world_from_camera=pose)


def read(folder: Path, options: ReadOptions) -> Capture | None:
    """Of a scene with several sensors, whose names end the folders' names, the first that has depth."""
    sensors = [path.stem.removeprefix("scene_camera") for path in sorted(folder.glob("scene_camera*.json"))]
    if (sensor := next((name for name in sensors if (folder / f"depth{name}").is_dir()), None)) is None:
        return None
    path = folder / f"scene_camera{sensor}.json"
    colors = images_in(folder / f"rgb{sensor}") or images_in(folder / f"gray{sensor}")
    capture = pair_up("BOP", colors, images_in(folder / f"depth{sensor}"))
    entries = read_document(path, "BOP's cameras")
    shots = (
        shot if shot.is_broken else _described(shot, path, entries.get(shot.stem.lstrip("0") or "0"))
        for shot in capture.shots
    )
    return capture.with_shots(shots).adding(used={path: "BOP's cameras and poses"})
