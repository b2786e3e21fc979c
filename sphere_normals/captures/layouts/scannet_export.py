"""The folders that ScanNet's Python and C++ readers export. Depth is in the colour camera's view already."""

from dataclasses import replace
from pathlib import Path

from sphere_normals.captures.calibration.forms import choose_camera, read_cameras
from sphere_normals.captures.capture import Capture
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.pairing import (
    pair_up,
)
from sphere_normals.captures.posing import with_found_poses
from sphere_normals.captures.sorting import loose_images
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.images import images_in

_USUAL_SIZES = (Size(1296, 968), Size(640, 480))  # The Python reader can resize the images, and leaves K as it was.


def read(folder: Path, options: ReadOptions) -> Capture | None:
    if (calibration := folder / "intrinsic" / "intrinsic_color.txt").is_file() and (folder / "depth").is_dir():
        capture = pair_up("ScanNet export", images_in(folder / "color"), images_in(folder / "depth"))
    elif (calibration := folder / "_info.txt").is_file():
        capture = pair_up("ScanNet export", *loose_images(folder)[:2])
    else:
        return None
    camera = replace(choose_camera(read_cameras(calibration), "color"), usual_sizes=_USUAL_SIZES)
    shots = (
        replace(shot, calibration=camera, units_per_metre=camera.units_per_metre or 1000) for shot in capture.shots
    )
    capture = capture.with_shots(shots).adding(
        used={calibration: f"a camera, as {camera.form}"},
        unused={folder / "intrinsic": "ScanNet's depth is in the colour camera's view already"},
    )
    return with_found_poses(capture, folder, options)
