"""ARKit's depth, as ARKitScenes, Stray Scanner and 3D Scanner App store it."""

import functools
from dataclasses import replace
from pathlib import Path

import numpy as np

from sphere_normals.captures.calibration.forms import cameras_in, read_cameras
from sphere_normals.captures.capture import Capture, left_out
from sphere_normals.captures.layouts.frame_folder import images_in
from sphere_normals.captures.poses import from_opengl, from_parts, inverse, rigid
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError
from sphere_normals.io.documents import read_document, read_rows
from sphere_normals.io.images import Packed
from sphere_normals.io.names import files_in, nearest_in_time, partner, time_in
from sphere_normals.io.video import Video

_ARKIT_SHAPE = (1440, 1920)
_SAME_MOMENT = 0.005  # Seconds.


def arkit_scenes(folder: Path) -> Capture | None:
    """Any asset may be missing at any time stamp."""
    depths = images_in(folder / "lowres_depth")
    asset = next((name for name in ("lowres_wide", "vga_wide", "wide") if (folder / name).is_dir()), None)
    if not depths or not asset:
        return None
    colors = partner(depths, images_in(folder / asset), _SAME_MOMENT)
    cameras = partner(depths, files_in(folder / f"{asset}_intrinsics", (".pincam",)), _SAME_MOMENT)
    levels = partner(depths, images_in(folder / "confidence"), _SAME_MOMENT)
    whole = [path for path in depths if path in colors and (path in cameras or not cameras)]

    rows = [
        row for path in files_in(folder, (".traj",))[:1] for row in read_rows(path, "a trajectory") if len(row) == 7
    ]
    timed = nearest_in_time([time_in(path.stem) or 0 for path in whole], [row[0] for row in rows], _SAME_MOMENT)
    poses = {whole[index]: inverse(from_parts(rows[row][1:4], rows[row][4:])) for index, row in timed.items()}
    shots = [
        Shot(colors[path].stem, colors[path], path, cameras.get(path), None, 1000, levels.get(path), poses.get(path))
        for path in whole
    ]
    return Capture("ARKitScenes", shots, notes=left_out(len(depths) - len(whole), "without colour or intrinsics"))


def stray_scanner(folder: Path) -> Capture | None:
    """Depth map n goes with the video's frame n."""
    movie, calibration, odometry = folder / "rgb.mp4", folder / "camera_matrix.csv", folder / "odometry.csv"
    if not (movie.is_file() and calibration.is_file()):
        return None
    video, camera = Video(movie), replace(read_cameras(calibration)[0], usual_shapes=(_ARKIT_SHAPE,))
    depths = [path for path in images_in(folder / "depth") if path.stem.isdecimal()]
    levels = partner(depths, images_in(folder / "confidence"))
    rows = read_rows(odometry, "Stray Scanner's odometry") if odometry.is_file() else []
    poses = {row[1]: from_parts(row[5:9], row[2:5]) for row in rows if len(row) >= 9}
    shots = []
    for path in depths:
        color = Packed(movie, path.stem, functools.partial(video.frame, int(path.stem)))
        shots.append(Shot(path.stem, color, path, camera, None, 1000, levels.get(path), poses.get(int(path.stem))))
    return Capture("Stray Scanner", shots)


def scanner_app(folder: Path) -> Capture | None:
    """The app keeps a picture for only some of its depth maps."""
    records = sorted(folder.glob("frame_*.json"))
    if not records or not any(folder.glob("depth_*.png")):
        return None
    shots, faults, partial = [], [], 0
    for record in records:
        number = record.stem.removeprefix("frame_")
        color, depth, level = record.with_suffix(".jpg"), folder / f"depth_{number}.png", folder / f"conf_{number}.png"
        if not (color.exists() and depth.exists()):
            partial += 1
            continue
        try:
            entries = read_document(record, "3D Scanner App's record")
        except InputError as fault:
            faults.append(str(fault))
            continue
        camera, pose = next(cameras_in(str(record), entries), None), entries.get("cameraPoseARFrame")
        shots.append(
            Shot(
                record.stem,
                color,
                depth,
                replace(camera, usual_shapes=(_ARKIT_SHAPE,)) if camera else record,
                units_per_metre=1000,
                confidence=level if level.exists() else None,
                world_from_camera=from_opengl(rigid(pose)) if isinstance(pose, np.ndarray) else None,
            )
        )
    return Capture("3D Scanner App", shots, faults, left_out(partial, "without colour or depth")) if shots else None
