"""The probe's corner with three boards hanging in it, seen from any pose: so that frames have outlines, and overlap."""

import functools
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from sphere_normals import Camera
from tests import probe
from tests.layouts import K, depth_in, put

CAMERA = Camera(K, 160, 120)
# Each faces the origin: its middle, its half sides, and its colour.
_BOARDS = (
    ((0.05, -0.05, 1.0), (0.11, 0.13), (200, 40, 40)),
    ((0.55, 0.15, 1.7), (0.17, 0.1), (30, 60, 190)),
    ((-0.4, -0.45, 2.0), (0.2, 0.14), (20, 150, 60)),
)


class View(NamedTuple):
    color: np.ndarray
    depth: np.ndarray


def pose_of(position=(0, 0, 0), turn=(0, 0, 0)):
    pose = np.eye(4)
    pose[:3] = np.column_stack([Rotation.from_rotvec(turn).as_matrix(), position])
    return pose


WALK = [pose_of((0.12 * n, -0.04 * n, 0.05 * n), (0.02 * n, -0.06 * n, 0.03 * n)) for n in range(3)]


@functools.cache
def _rays(matrix, size, lens):
    """By OpenCV, so that the lens is not checked against itself."""
    pixels = np.indices(size, float).T.reshape(-1, 1, 2)
    flat = cv2.undistortPoints(
        pixels, np.reshape(matrix, (3, 3)), np.array(lens), criteria=(cv2.TERM_CRITERIA_COUNT, 20, 0)
    )
    return np.dstack([flat.reshape(*size[::-1], 2), np.ones(size[::-1])])


def view(pose=WALK[0], camera=CAMERA):
    own = _rays(
        tuple(np.ravel(camera.matrix).tolist()), (camera.width, camera.height), tuple(camera.coefficients().tolist())
    )
    rays, origin = own @ pose[:3, :3].T, pose[:3, 3]
    inverse = -rays @ probe.NORMALS.T / (probe.DISTANCES + probe.NORMALS @ origin)
    color, depth = probe.COLORS[inverse.argmax(-1)], 1 / inverse.max(-1)
    for middle, half_sides, paint in _BOARDS:
        reach = (middle[2] - origin[2]) / rays[..., 2]
        hit = (np.abs(origin + reach[..., None] * rays - middle)[..., :2] < half_sides).all(-1) & (reach < depth)
        color[hit], depth[hit] = paint, reach[hit]
    return View(color, depth)


def walk(root, stems=("0", "1", "2"), units=1000):
    """A frame folder without poses, seen from those of `WALK`."""
    put(root / "intrinsics.txt", K)
    for stem, pose in zip(stems, WALK, strict=False):
        color, depth = view(pose)
        put(root / "color" / f"{stem}.png", color)
        put(root / "depth" / f"{stem}.png", depth_in(units, depth))
    return root


def row_of(pose):
    """A position, and a quaternion xyzw."""
    return [*pose[:3, 3].tolist(), *Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()]


def assert_aligned(frame, pose=WALK[0], seen=0.9):
    exact = view(pose, frame.camera.resized(*frame.depth.shape[::-1])).depth
    errors = np.abs(frame.depth - exact)[frame.depth > 0]
    assert errors.size > seen * exact.size
    assert np.percentile(errors, 95) < 0.003 and np.mean(errors > 0.1) < 0.015
