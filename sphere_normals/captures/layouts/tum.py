"""TUM RGB-D, and the data sets that borrow its lists of times and files."""

import re
from dataclasses import replace
from pathlib import Path

from sphere_normals.captures.calibration.finding import with_found_cameras
from sphere_normals.captures.calibration.stated import Calibration, pinhole
from sphere_normals.captures.capture import Capture, left_out
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.pairing import (
    nearest_in_time,
)
from sphere_normals.captures.posing import with_found_poses
from sphere_normals.captures.shot import Shot
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.files import reading
from sphere_normals.io.text import MAX_TABLE_BYTES, read_text

_UNITS_PER_METRE = 5000
_FREIBURG = {"1": (517.3, 516.5, 318.6, 255.3), "2": (520.9, 521.0, 325.1, 249.7), "3": (535.4, 539.2, 320.1, 247.6)}
_TITLE_LENGTH = 300  # The lists' comments name the recording.


def _listed(path: Path) -> dict[float, Path]:
    with reading(path, "a list of times and files"):
        rows = [line.split(maxsplit=1) for line in read_text(path, MAX_TABLE_BYTES).splitlines() if line.strip()]
        return {float(time): path.parent / name.strip() for time, name in (row for row in rows if row[0][0] != "#")}


def _published_camera(folder: Path) -> Calibration | None:
    title = read_text(folder / "rgb.txt", MAX_TABLE_BYTES)[:_TITLE_LENGTH]
    if not (site := re.search(r"(?:freiburg|\bfr)([123])", f"{folder.resolve().name} {title}")):
        return None
    return Calibration(
        f"TUM's freiburg{site[1]}", pinhole(*_FREIBURG[site[1]]), Size(640, 480), form="published values"
    )


def read(folder: Path, options: ReadOptions) -> Capture | None:
    if not ((folder / "rgb.txt").is_file() and (folder / "depth.txt").is_file()):
        return None
    colors, depths = _listed(folder / "rgb.txt"), _listed(folder / "depth.txt")
    color_files, depth_files = list(colors.values()), list(depths.values())
    pairs = sorted(nearest_in_time(list(colors), list(depths)).items())
    capture = Capture(
        "TUM RGB-D",
        [Shot(color_files[i].stem, color_files[i], depth_files[j]) for i, j in pairs],
        notes=left_out(len(colors) - len(pairs), "with no depth near in time"),
        unused=dict.fromkeys([*color_files, *depth_files], "with no partner near in time"),
    )
    capture = with_found_cameras(capture, folder, options)
    camera = _published_camera(folder)
    unit = f"depth has {_UNITS_PER_METRE} units a metre, as TUM's; if not, pass --units-per-metre"
    shots = (
        replace(
            shot,
            calibration=shot.calibration or camera,
            units_per_metre=shot.units_per_metre or _UNITS_PER_METRE,
            assumed=() if camera or shot.units_per_metre or options.units_per_metre else (unit,),
        )
        for shot in capture.shots
    )
    return with_found_poses(capture.with_shots(shots), folder, options)
