"""An analytic room corner, seen by a camera with unequal focal lengths and an off-centre principal point."""

from typing import NamedTuple

import numpy as np

from sphere_normals import Camera

NORMALS = np.array([(0, 0, -1), (0, -1, 0), (1, 0, 0)], np.float32)  # Back wall, floor, left wall.
DISTANCES = np.array([3, 0.7, 0.9])
COLORS = np.array([(190, 185, 175), (120, 90, 60), (150, 148, 140)], np.uint8)
# Its corners look 78° off the axis.
WIDE_CAMERA = Camera(
    np.float32([[285.85, 0, 317.56], [0, 285.85, 199.75], [0, 0, 1]]),
    640,
    400,
    np.float32([4.9854, 1.3778, 0, 0.0002, 0.0126, 5.3563, 2.9052, 0.1620]),
)


class Probe(NamedTuple):
    color: np.ndarray
    depth: np.ndarray
    matrix: np.ndarray
    normals: np.ndarray


def corner(width=160, height=120, rays=None):
    matrix = np.array([[0.8 * width, 0, 0.52 * width - 0.5], [0, 0.83 * width, 0.46 * height - 0.5], [0, 0, 1]])
    if rays is None:
        row, column = np.indices((height, width))
        rays = np.stack([column, row, np.ones_like(row)], -1) @ np.linalg.inv(matrix).T
    inverse = -rays @ NORMALS.T / DISTANCES
    plane = inverse.argmax(-1)
    return Probe(COLORS[plane], (1 / inverse.max(-1)).astype(np.float32), matrix.astype(np.float32), NORMALS[plane])


def angle_deg(a, b):
    a, b = np.asarray(a, float), np.asarray(b, float)
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), (a * b).sum(-1)))
