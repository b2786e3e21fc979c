"""One frame of SUN RGB-D."""

import functools
from pathlib import Path

import numpy as np

from sphere_normals.captures.capture import Capture
from sphere_normals.captures.depth import unrotated
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.shot import Shot
from sphere_normals.io.images import Packed, images_in, read_depth

_MARKS = ("depth_bfx", "extrinsics", "fullres", "scene.txt")
_CLAMP_MM = 8000  # Its toolbox trusts nothing further.


def _millimetres(path: Path) -> np.ndarray:
    depth = unrotated(read_depth(path).astype(np.uint16))
    return depth * (depth < _CLAMP_MM)


def read(folder: Path, options: ReadOptions) -> Capture | None:
    if not ((folder / "image").is_dir() and any((folder / name).exists() for name in _MARKS)):
        return None
    colors, depths = images_in(folder / "image"), images_in(folder / "depth")
    if not len(colors) == len(depths) == 1:
        return None
    depth = Packed(depths[0], "millimetres", functools.partial(_millimetres, depths[0]))
    shot = Shot(colors[0].stem, colors[0], depth, folder / "intrinsics.txt", units_per_metre=1000)
    unused = {folder / "depth_bfx": "its holes are filled", folder / "fullres": "the frame again, uncropped"}
    return Capture("SUN RGB-D", [shot], unused=unused | {folder / "extrinsics": "a tilt, not a pose"})
