"""Reading a frame into metres on one view."""

from pathlib import Path

import numpy as np
from jaxtyping import Float

from sphere_normals.captures.calibration.forms import choose_camera, read_cameras
from sphere_normals.captures.calibration.stated import Calibration
from sphere_normals.captures.depth import Metres, confident, is_ray_length, read_metres
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.shot import Rig, Shot
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Frame
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.registration import depth_in_view
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.checks import check_same_view, is_same_view
from sphere_normals.io.images import Source, read_color, short_name
from sphere_normals.io.names import says_rectified

_NOMINAL_FOV_DEG = 63.0  # For a picture whose camera only carries its size.
_ALIKE = 0.01  # Two cameras' matrices, as a share of the image's width.

type Depth = Float[np.ndarray, "h w"]


def lacks_camera(shot: Shot, options: ReadOptions) -> bool:
    """Any depth needs one. A picture alone does not."""
    return bool(shot.depth or "target_depth" in shot.targets) and not (shot.calibration or options.fov)


def no_camera(place: object) -> InputError:
    return InputError(
        f"{place}: no calibration was found, and normals depend on it; pass --intrinsics with a file or fx,fy,cx,cy, "
        "or --fov with the degrees along the longer side"
    )


def _as_seen(stated: Calibration, image: Source, options: ReadOptions, assumed: list[str]) -> Calibration:
    """The camera of the image as it is stored: raw, or rectified."""
    if options.lens == "raw" or not stated.rectifying_matters:
        return stated
    if options.lens == "rectified":
        return stated.for_rectified()
    if says_rectified(short_name(image)):
        assumed.append("the images are rectified, as their names say; if not, pass --lens raw")
        return stated.for_rectified()
    assumed.append("the images still have the stated lens distortion; if they are rectified, pass --lens rectified")
    return stated


def _camera(stated: Calibration, size: Size, depth_size: Size, assumed: list[str]) -> Camera:
    camera = stated.camera([size, depth_size])
    if stated.is_normalised:
        assumed.append("the intrinsics are normalised by the image's width and height")
    elif not stated.size and camera.size == depth_size and depth_size != size:
        assumed.append("the intrinsics are the depth map's, as their principal point suggests")
    return camera.resized(*size)


def _own_camera(rig: Rig, size: Size, camera: Camera) -> Camera | None:
    """The camera that measured a depth map of this size; None if the map is in the colour camera's view."""
    same_view = is_same_view(size, camera.size)
    if not rig.certain and (same_view or rig.depth.size) and not rig.depth.may_be_for(size):
        return None
    own = rig.depth.camera([size]).resized(*size)
    alike = np.allclose(own.matrix, camera.resized(*size).matrix, atol=_ALIKE * size.width)
    if alike and same_view and rig.color_from_depth is None:
        return None
    if size == camera.size and not rig.certain:
        raise InputError(
            f"{rig.depth.name}: the depth camera has a calibration of its own, and the files don't say whether its "
            "maps were aligned to colour; pass --alignment done or --alignment needed"
        )
    if rig.color_from_depth is None:
        raise InputError(f"{rig.depth.name}: to align this camera's depth to colour, pass --extrinsics too")
    return own


def _along_z(ray_lengths: Depth, camera: Camera) -> Depth:
    rays = camera.for_shape(ray_lengths.shape).rays().direction.stack()
    return ray_lengths / np.linalg.norm(rays, axis=-1)


def _in_view(
    shot: Shot, source: Source, depth: Depth, camera: Camera, options: ReadOptions, assumed: list[str]
) -> Depth:
    """The z that `camera` would have measured."""
    if shot.confidence and options.min_confidence:
        depth = confident(depth, shot.confidence, options.min_confidence)
    rig = shot.rig if shot.color else None
    if rig and says_rectified(short_name(source)):
        rig = rig._replace(depth=rig.depth.for_rectified())
    own = _own_camera(rig, Size.of(depth.shape), camera) if rig else None
    if is_ray_length(source, options):
        depth = _along_z(depth, own or camera)
    if rig and own:
        depth = depth_in_view(depth, own, camera, np.asarray(rig.color_from_depth))
        assumed.append(f"depth comes from the camera in {rig.depth.name}, and was aligned to colour")
    check_same_view(shot.color, camera.size, source, Size.of(depth.shape))
    return depth


def _no_depth(color: np.ndarray) -> Metres:
    return Metres(np.zeros(color.shape[:2], np.float32), units_per_metre=1.0, median=0.0, assumed=[])


def read_frame(shot: Shot, options: ReadOptions = ReadOptions()) -> Frame:
    if not (image := shot.color or shot.depth):
        raise InputError(shot.faults[0])
    if lacks_camera(shot, options):
        raise no_camera(image)
    stated = shot.calibration
    if isinstance(stated, Path):
        stated = choose_camera(read_cameras(stated), "color" if shot.color else "depth")
    units = shot.units_per_metre or (stated.units_per_metre if stated else None)
    color = read_color(shot.color) if shot.color else None
    metres = read_metres(shot.depth, units, options) if shot.depth else _no_depth(np.asarray(color))
    depth = metres.depth
    assumed = [*shot.assumed, *metres.assumed]

    depth_size = Size.of(depth.shape)
    size = depth_size if color is None else Size.of(color.shape)
    if not shot.rig:  # Before the calibration is blamed for a size.
        check_same_view(shot.color, size, shot.depth, depth_size)
    if stated:
        camera = _camera(_as_seen(stated, image, options, assumed), size, depth_size, assumed)
    else:
        camera = Camera.from_field_of_view(options.fov or _NOMINAL_FOV_DEG, *size)
    if shot.depth:
        depth = _in_view(shot, shot.depth, depth, camera, options, assumed)
    is_out_of_range = np.isinf(depth)
    return Frame(
        color=color,
        depth=np.where(is_out_of_range, 0, depth),
        camera=camera,
        world_from_camera=shot.world_from_camera,
        stem=shot.stem,
        units_per_metre=metres.units_per_metre,
        median_depth=metres.median,
        assumed=assumed,
        is_calibrated=bool(stated or options.fov),
        range_limits=np.where(is_out_of_range, depth, 0) if is_out_of_range.any() else None,
    )
