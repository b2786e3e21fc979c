"""A frame's targets from a fusion of its sequence, kept only where they can be relied on."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float

from sphere_normals.frames.frame import Pose
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.fitting import back_project
from sphere_normals.io.conventions import is_known, unit_or_zero
from sphere_normals.metrics import angle_deg
from sphere_normals.reconstruction.casting import Caster
from sphere_normals.reconstruction.scan import Scan, moved

_AGREEMENT_DEG = 20  # Between the two halves of the sequence. Where they differ by more, noise shaped the surface.
_ROUNDED_VOXELS = 2  # Fusion rounds every edge over so many.
_CREASE_DEG = 25  # Between the normals that far to either side.
_STEP = 0.03  # Of the depth. A larger bend between the depths to either side is a jump.
_MOVED = 0.05  # Of the depth. Where the sensor differs by more, something moved, or was too thin to fuse.
_RAY_SHARES = np.linspace(0.5, 1, 8)  # Of the way to a point. Other cameras seldom see the near half of a ray.
_CLEARANCE_VOXELS = 4  # The last sample stays so far in front of the surface, outside the witnesses' noise.
_NEAREST = 1e-3  # Metres. It keeps the projection of a point at a witness's own place finite.

type Depth = Float[np.ndarray, "h w"]
type Normals = Float[np.ndarray, "h w 3"]
type Witness = tuple[Scan, Pose]


class Model(NamedTuple):
    poses: dict[int, Pose]  # Refined, by the frame's index in the capture.
    whole: Caster  # Fused from all frames.
    even: Caster  # From every second one.
    odd: Caster
    witnesses: list[Witness]
    voxel: float


class Targets(NamedTuple):
    depth: Depth  # 0 where it is not reliable.
    normals: Normals  # Likewise.
    halves_differ_deg: Float[np.ndarray, "reliable"]


def _clear_of_creases(depth: Depth, normals: Normals, reach: int) -> Bool[np.ndarray, "h w"]:
    clear = cv2.erode((depth > 0).astype(np.uint8), np.ones((reach + 1, reach + 1))) > 0
    for axis, size in enumerate(depth.shape):
        ahead = np.minimum(np.arange(size) + reach, size - 1)
        behind = np.maximum(np.arange(size) - reach, 0)
        clear &= np.asarray(angle_deg(normals.take(ahead, axis), normals.take(behind, axis))) < _CREASE_DEG
        clear &= np.abs(depth.take(ahead, axis) + depth.take(behind, axis) - 2 * depth) < _STEP * depth
    return clear


def _looks_through(scan: Scan, points: Float[np.ndarray, "3 n"]) -> Bool[np.ndarray, "n"]:
    """`points` are in the scan's camera."""
    height, width = scan.depth.shape
    x, y, z = scan.matrix @ points
    column, row = np.round(np.stack([x, y]) / np.maximum(z, _NEAREST)).astype(int)
    is_in_view = (z > 0) & (row >= 0) & (row < height) & (column >= 0) & (column < width)
    return is_in_view & (scan.depth[row * is_in_view, column * is_in_view] > z)


def _seen_empty(
    points: Float[np.ndarray, "n 3"], pose: Pose, witnesses: Sequence[Witness], clearance: float
) -> Bool[np.ndarray, "n"]:
    """Whether other frames looked through the far half of each point's ray. If not, something may hide there."""
    shares = _RAY_SHARES[:, None, None] * (1 - clearance / points[:, 2:])
    samples = (shares * points).reshape(-1, 3).astype(np.float32)
    is_seen = np.zeros(len(samples), bool)
    for scan, their_pose in witnesses:
        is_seen[~is_seen] = _looks_through(scan, moved(samples[~is_seen].T, np.linalg.inv(their_pose) @ pose))
    return is_seen.reshape(len(_RAY_SHARES), len(points)).all(0)


def _rounded_pixels(depth: Depth, camera: Camera, voxel: float) -> int:
    """How far the rounding of an edge reaches in the image, at the median depth."""
    if not depth.any():
        return 1
    return max(round(_ROUNDED_VOXELS * voxel * float(camera.matrix[0, 0]) / np.median(depth[depth > 0])), 1)


def targets_of(model: Model, measured: Depth, camera: Camera, pose: Pose) -> Targets:
    depth, normals = model.whole.cast(camera, pose)
    _, even = model.even.cast(camera, pose)
    _, odd = model.odd.cast(camera, pose)
    reach = _rounded_pixels(depth, camera, model.voxel)
    is_good = is_known(even) & is_known(odd) & _clear_of_creases(depth, normals, reach)

    # A mesh's normals are as rough as its voxels. Clear of creases, they can be averaged over the same reach.
    window = (2 * reach + 1, 2 * reach + 1)
    normals, even, odd = (unit_or_zero(cv2.blur(rough, window)) for rough in (normals, even, odd))
    difference = np.asarray(angle_deg(even, odd))
    is_good &= is_known(normals) & is_known(odd) & (difference < _AGREEMENT_DEG)
    is_good &= (measured == 0) | (np.abs(measured - depth) < _MOVED * depth)

    holes = is_good & (measured == 0)
    points = np.asarray(back_project(depth, camera))[holes]
    is_good[holes] = _seen_empty(points, pose, model.witnesses, _CLEARANCE_VOXELS * model.voxel)
    return Targets(depth * is_good, normals * is_good[..., None], difference[is_good])
