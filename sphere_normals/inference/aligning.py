"""Depth from a camera beside the colour camera, made ready for the predictor."""

import numpy as np
from jaxtyping import Float

from sphere_normals.errors import InputError
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.registration import depth_in_view
from sphere_normals.geometry.sizes import Size
from sphere_normals.inference.arguments import (
    Depth,
    Intrinsics,
    as_camera,
    as_depth,
    check_intrinsics,
    checked_pose,
    checked_units,
)
from sphere_normals.io.checks import check_camera
from sphere_normals.io.units import depth_as_metres, with_range_limits

_WIDEST_BASELINE_METRES = 1.0  # The two lenses of any device are nearer. In millimetres, none are.
_ROUNDING = 0.01  # Of a rotation that was printed with few digits.


def _checked_extrinsics(color_from_depth: Float[np.ndarray, "4 4"]) -> Float[np.ndarray, "4 4"]:
    pose = checked_pose("color_from_depth", color_from_depth)
    turn = pose[:3, :3]
    baseline = np.linalg.norm(pose[:3, 3])
    if not np.allclose(turn @ turn.T, np.eye(3), atol=_ROUNDING) or np.linalg.det(turn) < 0:
        raise InputError("color_from_depth: its upper left 3x3 is not a rotation")
    if baseline > _WIDEST_BASELINE_METRES:
        raise InputError(f"color_from_depth puts the two cameras {baseline:.3g} m apart; is it in millimetres?")
    return pose


def align_depth(
    depth: Depth,
    depth_intrinsics: Intrinsics,
    color_camera: Camera,
    color_from_depth: Float[np.ndarray, "4 4"],
    *,
    units_per_metre: float | None = None,
) -> Float[np.ndarray, "h w"]:
    """One depth map as the colour camera would have measured it, in metres, with 0 for what the depth camera missed.

    The result has the colour's view and about the depth's own resolution, which is how the predictor takes it best.
    `color_from_depth` takes points, in metres, from the depth camera's frame to the colour camera's.
    """
    stored = np.asarray(as_depth(depth))
    if stored.ndim != 2:
        raise InputError(f"depth must be one frame, (H, W), not {stored.shape}")
    if not isinstance(color_camera, Camera):
        raise InputError("color_camera must state its size: pass sn.Camera(K, width, height)")
    source = as_camera(depth_intrinsics, Size.of(stored.shape))
    check_intrinsics(depth_intrinsics, source)
    view = as_camera(color_camera, color_camera.size)
    check_camera("color_camera", view)
    metres = with_range_limits(depth_as_metres(stored, checked_units(stored, units_per_metre)), stored)
    return depth_in_view(metres, source, view, _checked_extrinsics(color_from_depth))
