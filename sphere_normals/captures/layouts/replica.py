"""Replica, as iMAP and NICE-SLAM render it."""

from dataclasses import replace
from pathlib import Path

from sphere_normals.captures.calibration.forms import choose_camera, read_cameras
from sphere_normals.captures.calibration.stated import Calibration, pinhole
from sphere_normals.captures.capture import Capture
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.pairing import (
    pair_up,
)
from sphere_normals.captures.posing import with_found_poses
from sphere_normals.captures.sorting import loose_images

_PUBLISHED = Calibration(
    "Replica's usual calibration", pinhole(600, 600, 599.5, 339.5), (1200, 680), None, 6553.5, form="published values"
)


def read(path: Path, options: ReadOptions) -> Capture | None:
    """A scene, or its results/. The calibration lies beside the scenes."""
    scene = path.resolve().parent if path.resolve().name == "results" else path
    images = path if scene != path else path / "results"
    if not ((scene / "traj.txt").is_file() and any(images.glob("depth*.png")) and any(images.glob("frame*.jpg"))):
        return None
    capture = pair_up("Replica", *loose_images(images)[:2])
    files = [folder / "cam_params.json" for folder in (scene, scene.resolve().parent)]
    if stated := next(filter(Path.is_file, files), None):
        camera, assumed = choose_camera(read_cameras(stated), "color"), ()
        capture = capture.adding(used={stated: f"a camera, as {camera.form}"})
    else:
        camera, assumed = _PUBLISHED, (f"{_PUBLISHED.name} and depth unit, since there is no cam_params.json",)  # type: ignore[assignment]
    units = camera.units_per_metre or _PUBLISHED.units_per_metre
    shots = (replace(shot, intrinsics=camera, units_per_metre=units, assumed=assumed) for shot in capture.shots)
    return with_found_poses(capture.with_shots(shots), scene, options)
