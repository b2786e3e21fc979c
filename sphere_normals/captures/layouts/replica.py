"""Replica, as iMAP and NICE-SLAM render it."""

from dataclasses import replace
from pathlib import Path

from sphere_normals.captures.calibration.finding import named_calibrations, with_found_cameras
from sphere_normals.captures.calibration.stated import Calibration, pinhole
from sphere_normals.captures.capture import Capture
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.pairing import (
    pair_up,
)
from sphere_normals.captures.posing import with_found_poses
from sphere_normals.captures.shot import Shot
from sphere_normals.captures.sorting import loose_images
from sphere_normals.geometry.sizes import Size

_UNITS_PER_METRE = 6553.5
_PUBLISHED = Calibration(
    "Replica's usual calibration", pinhole(600, 600, 599.5, 339.5), Size(1200, 680), form="published values"
)


def _completed(shot: Shot, options: ReadOptions) -> Shot:
    """With the published values, where no file or option gives others."""
    assumed = []
    if not (shot.calibration or options.intrinsics):
        assumed.append(f"{_PUBLISHED.name}, since there is no cam_params.json")
    if not (shot.units_per_metre or options.units_per_metre):
        assumed.append(f"depth has {_UNITS_PER_METRE} units a metre, as Replica's; if not, pass --units-per-metre")
    units = shot.units_per_metre or _UNITS_PER_METRE
    return replace(shot, calibration=shot.calibration or _PUBLISHED, units_per_metre=units, assumed=tuple(assumed))


def read(path: Path, options: ReadOptions) -> Capture | None:
    """A scene, or its results/. The calibration lies beside the scenes."""
    scene = path.resolve().parent if path.resolve().name == "results" else path
    images = path if scene != path else path / "results"
    if not ((scene / "traj.txt").is_file() and any(images.glob("depth*.png")) and any(images.glob("frame*.jpg"))):
        return None
    capture = pair_up("Replica", *loose_images(images)[:2])
    holders = [folder for folder in (images, scene) if named_calibrations(folder)]
    if not holders and (scene.resolve().parent / "cam_params.json").is_file():
        holders = [scene.resolve().parent]
    capture = with_found_cameras(capture, holders[0], options) if holders else capture
    shots = (_completed(shot, options) for shot in capture.shots)
    return with_found_poses(capture.with_shots(shots), scene, options)
