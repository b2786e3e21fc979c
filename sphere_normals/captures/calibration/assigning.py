"""Giving frames their cameras: the colour camera, and the depth camera where that is another."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sphere_normals.captures.calibration.extrinsics import find_extrinsics
from sphere_normals.captures.calibration.forms import choose_camera, read_cameras
from sphere_normals.captures.calibration.stated import Calibration
from sphere_normals.captures.capture import Capture
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.shot import Rig, Shot
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Pose
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.images import Source, read_color, read_depth, short_name
from sphere_normals.io.names import Role, says_aligned


def _size(sources: Sequence[Source | None], read: Callable[[Source], np.ndarray]) -> Size | None:
    """Of the first image. If that cannot be read, it is reported in its turn."""
    with contextlib.suppress(InputError):
        return next((Size.of(read(source).shape) for source in sources if source), None)
    return None


def _chosen(cameras: Sequence[Calibration], role: Role, shots: Sequence[Shot]) -> Calibration:
    """An image is read only if its size must decide."""
    with contextlib.suppress(InputError):
        return choose_camera(cameras, role)
    if role == "depth":
        size = _size([shot.depth for shot in shots], read_depth)
    else:
        size = _size([shot.color or shot.depth for shot in shots], read_color)
    return choose_camera(cameras, role, size)


def _rig(cameras: Sequence[Calibration], shots: Sequence[Shot], step: Pose | None) -> Rig | None:
    """If the depth camera is stated in several modes and none has the maps' size, they were aligned already."""
    own = [camera for camera in cameras if camera.role == "depth"]
    if len(own) > 1 and (size := _size([shot.depth for shot in shots], read_depth)):
        own = [camera for camera in own if camera.may_be_for(size)]
    return Rig(choose_camera(own, "depth"), step) if own else None


def with_cameras(shots: Sequence[Shot], cameras: Sequence[Calibration], step: Pose | None = None) -> list[Shot]:
    """For those shots that have none yet."""
    aligned = any(says_aligned(short_name(shot.depth)) for shot in shots[:1] if shot.depth)
    camera = _chosen(cameras, "color" if aligned or any(shot.color for shot in shots) else "depth", shots)
    rig = None if aligned or camera.role == "depth" else _rig(cameras, shots, step)
    units = next(filter(None, (other.units_per_metre for other in (camera, *cameras))), None)
    camera = replace(camera, units_per_metre=units)
    return [shot if shot.calibration else replace(shot, calibration=camera, rig=rig) for shot in shots]


def _with_given_intrinsics(shots: Sequence[Shot], path: Path) -> list[Shot]:
    """What the capture says of the depth's unit and camera still holds."""
    cameras = read_cameras(path)
    step = find_extrinsics(path) if len({camera.role for camera in cameras}) > 1 else None
    fresh = with_cameras([replace(shot, calibration=None) for shot in shots], cameras, step)
    return [replace(new, rig=new.rig or old.rig) for new, old in zip(fresh, shots, strict=True)]


def _rigged(shot: Shot, depth: Calibration | None, step: Pose | None) -> Shot:
    if not (camera := depth or (shot.rig and shot.rig.depth)) or not shot.calibration:
        raise InputError("aligning depth to colour takes --intrinsics, --depth-intrinsics and --extrinsics")
    rig = Rig(camera, shot.rig.color_from_depth if step is None and shot.rig else step, certain=True)
    return replace(shot, rig=rig, units_per_metre=shot.units_per_metre or camera.units_per_metre)


def with_given_cameras(capture: Capture, options: ReadOptions) -> Capture:
    """With the options overriding what the capture says."""
    shots = _with_given_intrinsics(capture.shots, options.intrinsics) if options.intrinsics else capture.shots
    if options.fov and all(shot.calibration for shot in shots):
        capture = capture.adding(notes=["--fov is not used, since the capture has a calibration"])
    if options.alignment == "done":
        return capture.with_shots(replace(shot, rig=None) for shot in shots)

    depth = _chosen(read_cameras(options.depth_intrinsics), "depth", shots) if options.depth_intrinsics else None
    step = find_extrinsics(options.extrinsics) if options.extrinsics else None
    if options.extrinsics and step is None:
        raise InputError(f"{options.extrinsics}: expected a 4x4 transform, or a rotation and a translation")
    if options.alignment == "needed" or depth or step is not None:
        shots = [shot if shot.is_broken else _rigged(shot, depth, step) for shot in shots]
    return capture.with_shots(shots)
