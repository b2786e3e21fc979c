"""Reading a frame into metres on one view."""

from pathlib import Path

import numpy as np

from sphere_normals.captures.calibration.forms import choose_camera, read_cameras
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.shot import Rig, Shot
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Frame
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.registration import register_depth
from sphere_normals.io.checks import check_same_view, is_same_view
from sphere_normals.io.images import Source, read_color, read_depth, read_labels, resize_nearest
from sphere_normals.io.units import default_units_per_metre, depth_as_metres

ASSUMED_FOV_DEG = 63.0
_PLAUSIBLE_METRES = (0.05, 30.0)


def _read_metres(
    shot: Shot, source: Source, stated: float | None, options: ReadOptions, assumed: list[str]
) -> tuple[np.ndarray, float, float]:
    """Depth in metres, the unit that was used, and the median."""
    stored = read_depth(source)
    known = options.units_per_metre or ((shot.units_per_metre or stated) if stored.dtype.kind != "f" else None)
    units = known or default_units_per_metre(stored)
    depth = depth_as_metres(stored, units)
    measured = depth[depth > 0]
    median = float(np.median(measured[:: 1 + measured.size // 20_000])) if measured.size else 0.0
    if not known and not shot.units_per_metre:
        assumed.append(f"depth is in {'millimetres' if units == 1000 else 'metres'}; if not, pass --units-per-metre")
    if median and not options.units_per_metre and not _PLAUSIBLE_METRES[0] < median < _PLAUSIBLE_METRES[1]:
        likely = [str(n) for n in (1, 100, 1000, 4000, 5000, 10000) if 0.2 < median * units / n < 12]
        raise InputError(
            f"{source}: at {units:g} a metre, the median depth is {median:.4g} m; "
            f"pass --units-per-metre, likely {' or '.join(likely) or 'another number'}"
        )
    if shot.confidence and options.min_confidence:
        depth *= resize_nearest(read_labels(shot.confidence), *depth.shape[::-1]) >= options.min_confidence
    return depth, units, median


def _align(rig: Rig, depth: np.ndarray, camera: Camera, assumed: list[str]) -> np.ndarray:
    """The depth in the colour camera's view, at about its own angular resolution."""
    height, width = depth.shape
    fits_colour = (width, height) == (camera.width, camera.height)
    if not rig.certain and rig.depth.size not in (None, (width, height)):
        return depth  # Not of the depth camera's size, so aligned already.
    own = rig.depth.camera([depth.shape]).resized(width, height)
    alike = np.allclose(own.matrix, camera.resized(width, height).matrix, atol=0.01 * width)
    if alike and is_same_view(depth.shape, (camera.height, camera.width)) and rig.color_from_depth is None:
        return depth
    if fits_colour and not rig.certain:
        raise InputError(
            f"{rig.depth.name}: the depth camera has a calibration of its own, and the files don't say whether its "
            "maps were aligned to colour; pass --alignment done or --alignment needed"
        )
    if rig.color_from_depth is None:
        raise InputError(f"{rig.depth.name}: to align this camera's depth to colour, pass --extrinsics too")
    scale = min(float(own.matrix[0, 0] / camera.matrix[0, 0]), 1)
    target = camera.resized(max(round(scale * camera.width), 1), max(round(scale * camera.height), 1))
    assumed.append(f"depth comes from the camera in {rig.depth.name}, and was aligned to colour")
    return np.array(register_depth(depth, own, target, rig.color_from_depth))


def read_frame(shot: Shot, options: ReadOptions = ReadOptions()) -> Frame:
    assumed = list(shot.assumed)
    stated = shot.intrinsics
    if isinstance(stated, Path):
        stated = choose_camera(read_cameras(stated), "color" if shot.color else "depth")
    if shot.depth:
        depth, units, median = _read_metres(
            shot, shot.depth, stated.units_per_metre if stated else None, options, assumed
        )
    color = read_color(shot.color) if shot.color else None
    if not shot.depth and color is not None:
        depth, units, median = np.zeros(color.shape[:2], np.float32), 1.0, 0.0
    height, width = depth.shape if color is None else color.shape[:2]
    if not (shot.rig and stated):
        check_same_view(shot.color, (height, width), shot.depth, depth.shape)

    if stated:
        camera = stated.camera([(height, width), depth.shape])
        if stated.is_normalised:
            assumed.append("the intrinsics are normalised by the image's width and height")
        elif not stated.size and (camera.height, camera.width) == depth.shape != (height, width):
            assumed.append("the intrinsics are the depth map's, as their principal point suggests")
        camera = camera.resized(width, height)
    else:
        camera = Camera.from_field_of_view(ASSUMED_FOV_DEG, width, height)
        assumed.append(f"a field of view of {ASSUMED_FOV_DEG:g} degrees; for true normals, pass --intrinsics")
    if shot.rig and stated and color is not None:
        depth = _align(shot.rig, depth, camera, assumed)
        check_same_view(shot.color, (height, width), shot.depth, depth.shape)
    return Frame(color, depth, camera, shot.world_from_camera, shot.stem, units, median, assumed)
