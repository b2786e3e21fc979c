"""Exact scans of the corner with boards, and of a bare wall."""

import numpy as np

from sphere_normals.reconstruction.scan import Scan, moved
from tests import probe
from tests.captures.scene import CAMERA, pose_of, view


def exact_scan(pose, error=0.002):
    color, depth = view(pose)
    plain = Scan(np.float32(depth), np.float32(CAMERA.matrix), *[None] * 4)
    points = moved(plain.points(), pose).T.reshape(*depth.shape, 3)
    gaps = np.abs(points @ probe.NORMALS.T + probe.DISTANCES)
    normals = np.where(gaps.min(-1, keepdims=True) < 1e-3, probe.NORMALS[gaps.argmin(-1)], (0, 0, -1))
    return plain._replace(
        expected_depth_error=np.full_like(plain.depth, error),
        is_measured=depth > 0,
        normals=np.float32(normals @ pose[:3, :3]),
        color=np.uint8(color),
    )


def wall(depth, error=0.002, is_measured=True, color=(200, 100, 50)):
    """That faces the camera."""
    ones = np.ones((CAMERA.height, CAMERA.width), np.float32)
    facing, paint = ones[..., None] * np.float32([0, 0, -1]), np.uint8(ones[..., None] * color)
    return Scan(ones * depth, np.float32(CAMERA.matrix), ones * error, (ones * is_measured) > 0, facing, paint)


def loop(frames):
    """Starts at the origin, and comes back to it."""
    phases = np.linspace(0, 2 * np.pi, frames, endpoint=False)
    return [
        pose_of((0.3 * np.sin(t), 0.1 * (np.cos(t) - 1), 0), (0, -0.25 * np.sin(t), 0.1 * np.sin(2 * t)))
        for t in phases
    ]
