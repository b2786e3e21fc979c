"""One video of ARKitScenes. Any asset may be missing at any time stamp."""

from pathlib import Path

import numpy as np

from sphere_normals.captures.capture import Capture, left_out
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.pairing import partner, time_in
from sphere_normals.captures.poses import from_quaternions
from sphere_normals.captures.posing import poses_at, with_poses
from sphere_normals.captures.shot import Shot
from sphere_normals.io.files import reading
from sphere_normals.io.images import images_in
from sphere_normals.io.names import files_in
from sphere_normals.io.text import read_table

_SAME_MOMENT = 0.005  # Seconds. The names of one frame's files may be a millisecond apart.


def _with_trajectory(capture: Capture, path: Path) -> Capture:
    """Rows of a time, an axis times its angle, and a translation, which take the world to the camera."""
    from scipy.spatial.transform import Rotation

    with reading(path, "an ARKitScenes trajectory"):
        rows = np.array([row.numbers for row in read_table(path, "seven numbers a row").rows]).reshape(-1, 7)
        poses = np.linalg.inv(from_quaternions(rows[:, 4:], Rotation.from_rotvec(rows[:, 1:4]).as_quat()))
    match = poses_at([time_in(shot.stem) or 0 for shot in capture.shots], rows[:, 0].tolist(), poses)
    return with_poses(capture, match).adding(used={path: "ARKitScenes' poses"})


def read(folder: Path, options: ReadOptions) -> Capture | None:
    depths = images_in(folder / "lowres_depth")
    asset = next((name for name in ("lowres_wide", "vga_wide", "wide") if (folder / name).is_dir()), None)
    if not depths or not asset:
        return None
    colors = partner(depths, images_in(folder / asset), _SAME_MOMENT)
    cameras = partner(depths, files_in(folder / f"{asset}_intrinsics", (".pincam",)), _SAME_MOMENT)
    levels = partner(depths, images_in(folder / "confidence"), _SAME_MOMENT)
    shots = [
        Shot(
            colors[path].stem, colors[path], path, cameras.get(path), units_per_metre=1000, confidence=levels.get(path)
        )
        for path in depths
        if path in colors and (path in cameras or not cameras)
    ]
    notes = left_out(len(depths) - len(shots), "without colour or intrinsics")
    capture = Capture("ARKitScenes", shots, notes=notes, up=(0, 0, 1))
    trajectories = [] if options.poses or options.ignore_poses else files_in(folder, (".traj",))
    return _with_trajectory(capture, trajectories[0]) if trajectories else capture
