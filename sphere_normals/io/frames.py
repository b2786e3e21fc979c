"""RGB-D frames on disk: a pair of files, or a frame folder."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, UInt8

from sphere_normals.errors import InputError
from sphere_normals.geometry.camera import Camera
from sphere_normals.io.checks import check_same_view
from sphere_normals.io.images import SUFFIXES, read_color, read_depth
from sphere_normals.io.intrinsics import read_camera
from sphere_normals.io.units import default_units_per_metre, depth_as_metres

ASSUMED_FOV_DEG = 63.0
_PLAUSIBLE_METRES = (0.05, 30.0)


class FrameFiles(NamedTuple):
    color: Path | None
    depth: Path
    intrinsics: Path | None

    @property
    def stem(self) -> str:
        return (self.color or self.depth).stem


class Frame(NamedTuple):
    color: UInt8[np.ndarray, "H W 3"] | None
    depth: Float[np.ndarray, "h w"]  # Metres.
    camera: Camera  # Of the colour image, if there is one.
    units_per_metre: float
    median_depth: float
    assumed: list[str]  # What the files did not say.


def _by_stem(folder: Path) -> dict[str, list[Path]]:
    files = defaultdict(list)
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if path.suffix.lower() in SUFFIXES and not path.name.startswith("."):
            files[path.stem].append(path)
    return files


def _counting_order(stem: str) -> list[int | str]:
    return [int(run) if place % 2 else run for place, run in enumerate(re.split(r"(\d+)", stem))]


def list_frames(folder: Path, intrinsics: Path | None = None) -> tuple[list[FrameFiles], list[str]]:
    """A frame folder's frames, paired by name, and a message for each name that makes no pair."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    colors, depths = _by_stem(folder / "color"), _by_stem(folder / "depth")
    if not depths:
        raise InputError(f"{folder}: no depth maps in {folder / 'depth'}; a frame folder has color/ and depth/")
    if not colors and (stray := [name for name in ("rgb", "colour", "images") if (folder / name).is_dir()]):
        raise InputError(f"{folder / stray[0]}: colour images must be in {folder / 'color'}")
    shared, each = folder / "intrinsics.txt", folder / "intrinsics"
    frames, faults = [], []
    for stem in sorted(colors.keys() | depths.keys(), key=_counting_order):
        color, depth = colors.get(stem, []), depths.get(stem, [])
        if len(color) > 1 or len(depth) > 1:
            faults.append(f"{' and '.join(map(str, color if len(color) > 1 else depth))}: two files for one frame")
        elif not depth or (colors and not color):
            missing = folder / ("color" if depth else "depth") / stem
            faults.append(f"{missing}.*: no such file, to go with {(color or depth)[0]}")
        else:
            own = each / f"{stem}.txt"
            camera = (
                own if own.exists() or (each.is_dir() and not shared.exists()) else shared if shared.exists() else None
            )
            frames.append(FrameFiles(color[0] if color else None, depth[0], intrinsics or camera))
    return frames, faults


def read_frame(files: FrameFiles, units_per_metre: float | None = None) -> Frame:
    stored, assumed = read_depth(files.depth), []
    color = read_color(files.color) if files.color else None
    height, width = stored.shape if color is None else color.shape[:2]
    check_same_view(files.color, (height, width), files.depth, stored.shape)

    units = units_per_metre or default_units_per_metre(stored)
    depth = depth_as_metres(stored, units)
    median = float(np.median(depth[depth > 0])) if depth.any() else 0.0
    if units_per_metre is None:
        unit = "millimetres" if units == 1000 else "metres"
        assumed.append(f"depth is in {unit}; if not, pass --units-per-metre")
        if median and not _PLAUSIBLE_METRES[0] < median < _PLAUSIBLE_METRES[1]:
            likely = [str(n) for n in (1, 100, 1000, 4000, 5000, 10000) if 0.2 < median * units / n < 12]
            raise InputError(
                f"{files.depth}: read as {unit}, the median depth is {median:.4g} m; "
                f"pass --units-per-metre, likely {' or '.join(likely) or 'another number'}"
            )

    if files.intrinsics:
        camera = read_camera(files.intrinsics, [(height, width), stored.shape])
        if (camera.height, camera.width) != (height, width):
            assumed.append("the intrinsics are the depth map's, as their principal point suggests")
    else:
        camera = Camera.from_field_of_view(ASSUMED_FOV_DEG, width, height)
        assumed.append(f"a field of view of {ASSUMED_FOV_DEG:g} degrees; for true normals, pass --intrinsics")
    return Frame(color, depth, camera.resized(width, height), units, median, assumed)
