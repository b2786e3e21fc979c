"""From the many forms in which callers hold a frame to the one that is compiled.

The functions named `as_...` look at shapes alone, and so also take traced arrays. Those named `checked_...` look at
values too, with the checks that the command makes of files.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import numpy.ma  # NumPy would load it on first use, which would change the name of a trace.
from jax.core import Tracer
from jaxtyping import Array, Float, Shaped, UInt8

from sphere_normals.errors import InputError, one_line
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.lens import COEFFICIENTS
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.checks import (
    check_camera,
    check_median_depth,
    check_principal_point,
    check_same_view,
    check_size,
    suits,
)
from sphere_normals.io.units import as_rgb, check_color_range, color_as_bytes, default_units_per_metre, depth_as_metres

type Color = Shaped[np.ndarray | Array, "*batch H W 3"]
type Depth = Shaped[np.ndarray | Array, "*batch h w"]
type Intrinsics = Float[np.ndarray | Array, "*batch 3 3"] | Camera

_LENS_LENGTHS = (4, 5, 8, 12, 14)  # OpenCV's models. The last two add a thin prism and a tilted sensor.
_MEDIAN_SAMPLES = 4000  # Enough for a median, in a time that a live loop does not notice.
_FEWEST_SAMPLES = 40  # If fewer of them are measurements, as in sparse depth, the whole map is read.
_STATE_THE_SIZE = "pass sn.Camera(K, width, height) with the size that K is for, or for a crop with the crop's"


class Arguments(NamedTuple):
    """One frame, or a batch."""

    color: Color | None
    depth: Depth  # In the caller's unit.
    camera: Camera  # Of the output grid.
    units_per_metre: Float[np.ndarray | Array, ""] | float

    @property
    def size(self) -> Size:
        return self.camera.size

    @property
    def depth_size(self) -> Size:
        return Size.of(self.depth.shape[-2:])


def as_array(name: str, value: object) -> Any:
    """Numbers in this machine's byte order. What a masked array hides becomes 0, which is a hole, or black."""
    if isinstance(value, Tracer):
        return value
    try:
        array = np.asarray(np.ma.asanyarray(value).filled(0))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array: {one_line(error)}") from error
    if not np.can_cast(array.dtype, np.float32, "same_kind"):
        raise InputError(f"{name} must be an array of real numbers, not of {array.dtype}")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


def as_depth(value: object) -> Depth:
    depth = as_array("depth", value)
    if depth.ndim > 2 and depth.shape[-1] == 1:
        depth = depth[..., 0]
    is_color = depth.ndim == 3 and depth.shape[-1] == 3
    if depth.ndim not in (2, 3) or 0 in depth.shape or is_color:
        raise InputError(f"depth must be (H, W) or (B, H, W), not {depth.shape}")
    check_size("depth", Size.of(depth.shape[-2:]))
    return depth


def as_color(value: object, batch: tuple[int, ...] = ()) -> Color:
    color = as_rgb(as_array("colour", value), len(batch))
    if color.ndim != len(batch) + 3 or color.shape[:-3] != batch or color.shape[-1] != 3:
        wanted = ", ".join(map(str, (*batch, "H", "W", 3)))
        raise InputError(f"colour must be RGB, channels last, of shape ({wanted}); it is {color.shape}")
    check_size("colour", Size.of(color.shape[-3:]))
    return color


def _as_lens(distortion: Array | np.ndarray | None) -> Float[np.ndarray | Array, "*batch 8"] | None:
    """All eight coefficients, or None for a lens that bends nothing."""
    if distortion is None or isinstance(distortion, Tracer):
        return distortion
    lens = np.atleast_1d(as_array("the lens distortion", distortion).astype(np.float32).squeeze())
    if not lens.any():
        return None
    if lens.shape[-1] not in _LENS_LENGTHS or lens[..., COEFFICIENTS:].any():
        raise InputError("lens distortion must be 4, 5 or 8 coefficients in OpenCV's order, with only zeros after them")
    known = lens[..., :COEFFICIENTS]
    return np.pad(known, [(0, 0)] * (lens.ndim - 1) + [(0, COEFFICIENTS - known.shape[-1])])


def as_camera(intrinsics: Intrinsics, size: Size, batch: tuple[int, ...] = ()) -> Camera:
    """The camera at the given size, which a bare matrix is taken to be for."""
    camera = intrinsics if isinstance(intrinsics, Camera) else Camera(intrinsics, *size)
    matrix = as_array("intrinsics", camera.matrix).astype(np.float32)
    lens = _as_lens(camera.distortion)
    if matrix.shape not in ((3, 3), (*batch, 3, 3)):
        raise InputError(f"intrinsics must be a 3x3 matrix, or one for each frame, not {matrix.shape}")
    if lens is not None and (lens.shape[:-1] not in ((), batch) or lens.shape[-1] > COEFFICIENTS):
        raise InputError(f"lens distortion must be one set of coefficients, or one for each frame, not {lens.shape}")
    check_size("the camera", camera.size)
    check_same_view("the camera", camera.size, "the frame", size, "for a crop, use its `cropped`")
    return replace(camera, matrix=matrix, distortion=lens).resized(*size)


def as_arguments(color: object, depth: object, intrinsics: Intrinsics, units_per_metre: float | None) -> Arguments:
    if depth is None and color is None:
        raise InputError("a frame needs colour, depth or both")
    depth = as_depth(np.zeros(as_color(color).shape[:2], np.float32) if depth is None else depth)
    batch = depth.shape[:-2]
    size = depth_size = Size.of(depth.shape[-2:])
    if color is not None:
        color = as_color(color, batch)
        size = Size.of(color.shape[-3:])
        check_same_view("colour", size, "depth", depth_size, "sn.align_depth moves depth into the colour's")
    units = default_units_per_metre(depth) if units_per_metre is None else units_per_metre
    return Arguments(color, depth, as_camera(intrinsics, size, batch), units)


def checked_color(color: Color) -> UInt8[np.ndarray, "*batch H W 3"]:
    color = np.asarray(color)
    check_color_range("colour", color)
    return color if color.dtype == np.uint8 else np.rint(color_as_bytes(color)).astype(np.uint8)


def checked_units(depth: Depth, units_per_metre: float | None) -> float:
    """A stated unit is believed. The default one must give a range that a camera could have measured."""
    values = np.asarray(depth).reshape(-1)
    sample = depth_as_metres(values[:: 1 + values.size // _MEDIAN_SAMPLES])
    if units_per_metre is not None:
        if not 0 < units_per_metre < np.inf:
            raise InputError(f"units_per_metre must be positive, as 1000 is for millimetres, not {units_per_metre}")
        return units_per_metre
    if np.count_nonzero(sample) < _FEWEST_SAMPLES:
        sample = depth_as_metres(values)
    units = default_units_per_metre(depth)
    if sample.any():
        median = units * float(np.median(sample[sample > 0]))
        check_median_depth("depth", median, units, are_counts=depth.dtype.kind != "f", option="units_per_metre")
    return units


def check_intrinsics(intrinsics: Intrinsics, camera: Camera) -> None:
    """`camera` is what `as_camera` made of them. A `Camera` states its size, so it may be off centre in any way."""
    check_camera("intrinsics", camera)
    if not isinstance(intrinsics, Camera):
        for matrix in np.asarray(camera.matrix).reshape(-1, 3, 3):
            check_principal_point("intrinsics", matrix, camera.size, _STATE_THE_SIZE)


def checked_pose(name: str, value: object) -> Float[np.ndarray, "4 4"]:
    pose = as_array(name, value)
    if pose.shape not in ((4, 4), (3, 4)) or not np.isfinite(pose).all():
        raise InputError(f"{name} must be a finite 4x4 matrix; it has the shape {pose.shape}")
    if pose[3:, :3].any():
        raise InputError(f"{name}: the last row must be 0, 0, 0, 1; is it transposed?")
    return np.vstack([pose[:3], (0, 0, 0, 1)])


def checked_arguments(color: object, depth: object, intrinsics: Intrinsics, units_per_metre: float | None) -> Arguments:
    """NumPy arrays of one type each, whatever was given, so that one program serves every form of a size."""
    given = as_arguments(color, depth, intrinsics, units_per_metre)
    matrix = np.asarray(given.camera.matrix)
    if not isinstance(intrinsics, Camera) and suits(matrix, given.depth_size) and not suits(matrix, given.size):
        raise InputError(f"intrinsics: this K seems to be the depth's, not the colour's; {_STATE_THE_SIZE}")
    check_intrinsics(intrinsics, given.camera)
    units = checked_units(given.depth, units_per_metre)
    # To the network, black is no colour.
    color = np.zeros((*given.depth.shape, 3), np.uint8) if given.color is None else checked_color(given.color)
    return Arguments(color, np.asarray(given.depth, np.float32), given.camera, np.asarray(units, np.float32))
