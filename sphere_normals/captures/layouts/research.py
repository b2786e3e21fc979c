"""The layouts of TUM RGB-D, 7-Scenes, SUN RGB-D and BOP."""

import functools
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from sphere_normals.captures.calibration.forms import cameras_in
from sphere_normals.captures.calibration.stated import Calibration, pinhole
from sphere_normals.captures.capture import Capture, left_out
from sphere_normals.captures.layouts.frame_folder import images_in, loose_images, pair_up
from sphere_normals.captures.poses import from_parts, inverse, rigid
from sphere_normals.captures.shot import Rig, Shot
from sphere_normals.captures.sidecars import calibration_files, with_found_cameras, with_found_poses
from sphere_normals.errors import InputError
from sphere_normals.io.documents import read_document
from sphere_normals.io.files import reading
from sphere_normals.io.images import Packed, read_depth
from sphere_normals.io.names import nearest_in_time

_KINECT = Calibration("a Kinect's defaults", pinhole(525, 525, 319.5, 239.5), (640, 480))
_FREIBURG = {"1": (517.3, 516.5, 318.6, 255.3), "2": (520.9, 521.0, 325.1, 249.7), "3": (535.4, 539.2, 320.1, 247.6)}
_SUN_CLAMP_MM = 8000


def _tum_list(path: Path) -> dict[float, Path]:
    with reading(path, "a list of times and files"):
        rows = [line.split(maxsplit=1) for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
        return {float(time): path.parent / name.strip() for time, name in (r for r in rows if r[0][0] != "#")}


def tum(folder: Path) -> Capture | None:
    if not ((folder / "rgb.txt").is_file() and (folder / "depth.txt").is_file()):
        return None
    colors, depths = _tum_list(folder / "rgb.txt"), _tum_list(folder / "depth.txt")
    color_files, depth_files = list(colors.values()), list(depths.values())
    pairs = sorted(nearest_in_time(list(colors), list(depths)).items())
    shots = [Shot(color_files[i].stem, color_files[i], depth_files[j], units_per_metre=5000) for i, j in pairs]

    head = (folder / "rgb.txt").read_text("utf-8-sig")[:300]
    camera, assumed = _KINECT, ("a Kinect's default intrinsics; for true normals, pass --intrinsics",)
    if site := re.search(r"(?:freiburg|fr)([123])", f"{folder.resolve().name} {head}"):
        camera, assumed = replace(_KINECT, matrix=pinhole(*_FREIBURG[site[1]])), ()  # type: ignore[assignment]
    shots = with_found_cameras(shots, folder)
    shots = [shot if shot.intrinsics else replace(shot, intrinsics=camera, assumed=assumed) for shot in shots]
    shots, notes = with_found_poses(shots, folder)
    return Capture("TUM RGB-D", shots, notes=notes + left_out(len(colors) - len(pairs), "with no depth near in time"))


def seven_scenes(folder: Path) -> Capture | None:
    """Data sets that borrow these names, such as 3DMatch, are aligned and calibrated. 7-Scenes is neither."""
    if not any(folder.glob("frame-*.depth.png")) or calibration_files(folder):
        return None
    capture = pair_up(*loose_images(folder), "7-Scenes")
    if (folder.parent / "camera-intrinsics.txt").is_file():
        shots = with_found_cameras(capture.shots, folder.parent)
    else:
        depth = Calibration("7-Scenes' defaults", pinhole(585, 585, 320, 240), (640, 480))
        rig = Rig(depth, rigid(np.column_stack([np.eye(3), (-0.026, 0, 0)])), certain=True)
        note = "a Kinect's usual calibration, since 7-Scenes has none"
        color = replace(_KINECT, matrix=pinhole(525, 525, 320, 240))
        shots = [replace(shot, intrinsics=color, rig=rig, assumed=(note,)) for shot in capture.shots]
    shots = with_found_poses([replace(shot, units_per_metre=1000) for shot in shots], folder)[0]
    for index, shot in enumerate(shots):  # The poses are the depth camera's.
        if shot.rig and shot.rig.color_from_depth is not None and shot.world_from_camera is not None:
            pose = shot.world_from_camera @ np.linalg.inv(shot.rig.color_from_depth)
            shots[index] = replace(shot, world_from_camera=pose)
    return replace(capture, shots=shots)


def _sun_depth(path: Path) -> np.ndarray:
    """Millimetres, stored rotated left by three bits."""
    stored = read_depth(path).astype(np.uint16)
    millimetres = (stored >> 3) | (stored << 13)
    return millimetres * (millimetres < _SUN_CLAMP_MM)


def sun_rgbd(folder: Path) -> Capture | None:
    marks = ("depth_bfx", "extrinsics", "fullres", "scene.txt")
    if not ((folder / "image").is_dir() and any((folder / name).exists() for name in marks)):
        return None
    colors, depths = images_in(folder / "image"), images_in(folder / "depth")
    if not len(colors) == len(depths) == 1:
        return None
    depth = Packed(depths[0], "millimetres", functools.partial(_sun_depth, depths[0]))
    shot = Shot(colors[0].stem, colors[0], depth, folder / "intrinsics.txt", units_per_metre=1000)
    return Capture("SUN RGB-D", [shot])


def bop(folder: Path) -> Capture | None:
    """Of a scene with several sensors, whose names end the folders' names, the first that has depth."""
    sensors = [path.stem.removeprefix("scene_camera") for path in sorted(folder.glob("scene_camera*.json"))]
    if (sensor := next((name for name in sensors if (folder / f"depth{name}").is_dir()), None)) is None:
        return None
    path = folder / f"scene_camera{sensor}.json"
    colors = images_in(folder / f"rgb{sensor}") or images_in(folder / f"gray{sensor}")
    capture = pair_up(colors, images_in(folder / f"depth{sensor}"), "BOP")
    entries, shots, faults = read_document(path, "BOP's cameras"), [], list(capture.faults)
    for shot in capture.shots:
        entry = entries.get(shot.stem.lstrip("0") or "0")
        if not isinstance(entry, dict) or not (camera := next(cameras_in(str(path), entry), None)):
            faults.append(f"{path}: has no camera for frame {shot.stem}")
            continue
        with reading(path, "BOP's cameras", KeyError, TypeError, ZeroDivisionError):
            units = 1000 / float(entry["depth_scale"])  # type: ignore[arg-type]
            pose = None
            if "cam_R_w2c" in entry:
                pose = inverse(from_parts(np.asarray(entry["cam_R_w2c"]), np.asarray(entry["cam_t_w2c"]) / 1000))
        if units <= 0:
            raise InputError(f"{path}: depth_scale must be positive")
        shots.append(replace(shot, intrinsics=camera, units_per_metre=units, world_from_camera=pose))
    return replace(capture, shots=shots, faults=faults)
