"""Isaac Sim's writers, whose files are named for their annotators: in one folder, or in one for each."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sphere_normals.captures.calibration.finding import with_found_cameras
from sphere_normals.captures.capture import Capture
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.pairing import (
    own_files,
    pair_up,
)
from sphere_normals.captures.poses import (
    from_matrix,
    from_opengl,
    inverse,
    with_positions_scaled,
)
from sphere_normals.captures.posing import with_found_poses
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError
from sphere_normals.io.documents import read_document
from sphere_normals.io.files import reading
from sphere_normals.io.names import files_in

_DEPTHS = ("distance_to_image_plane", "distance_to_camera")  # The second is along the ray, as its name tells.
_ARRAYS = (".npy", ".npz", ".exr")


def _written_by(annotator: str, folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    loose = [path for path in files_in(folder, suffixes) if path.name.startswith(annotator)]
    return loose or files_in(folder / annotator, suffixes)


def _with_pose(shot: Shot, record: Path) -> Shot:
    """The view transform takes row vectors from the world, in the scene's unit, to an OpenGL camera."""
    try:
        entries: Any = read_document(record, "Isaac Sim's camera_params")
        with reading(record, "Isaac Sim's camera_params", TypeError):
            view = entries.get("cameraViewTransform")
            pose = None if view is None else from_opengl(inverse(from_matrix(np.reshape(view, (4, 4)).T)))
            metres = float(entries.get("metersPerSceneUnit", 1))
    except InputError as fault:
        return Shot.broken(shot.stem, fault)
    return replace(
        shot, calibration=record, world_from_camera=None if pose is None else with_positions_scaled(pose, metres)
    )


def read(folder: Path, options: ReadOptions) -> Capture | None:
    z, along_rays = (_written_by(annotator, folder, _ARRAYS) for annotator in _DEPTHS)
    if not (z or along_rays):
        return None
    capture = pair_up("Isaac Sim", _written_by("rgb", folder, (".png", ".jpg", ".jpeg")), z or along_rays)
    capture = capture.adding(unused=dict.fromkeys(along_rays, f"{_DEPTHS[0]} comes first") if z else {})
    if not (records := own_files(capture.shots, _written_by("camera_params", folder, (".json",)))):
        return with_found_poses(with_found_cameras(capture, folder, options), folder, options)
    return capture.with_shots(
        _with_pose(shot, records[shot.stem]) if shot.stem in records and not shot.is_broken else shot
        for shot in capture.shots
    )
