"""Which way is up in a capture's world. Few files say, but people seldom hold a camera askew."""

import math

import numpy as np
from jaxtyping import Float

from sphere_normals.captures.capture import Capture

type Vector = Float[np.ndarray, "3"]

_TOP_OF_PICTURE = np.array([0.0, -1, 0])
_MOST_ROLL = math.sin(math.radians(10))  # Of a hand-held camera, on average.
_MOST_PITCH = math.cos(math.radians(70))
_PULL = 0.02  # Towards the pictures' tops. It decides where the camera has turned by less than about 30 degrees.


def up_from_poses(poses: Float[np.ndarray, "n 4 4"]) -> Vector:
    """The direction against which the pictures' rows are most nearly level: a world axis, if one will do."""
    rights = poses[:, :3, 0]
    tops = -poses[:, :3, 1]
    top = tops.mean(0)
    axes = np.vstack([np.eye(3), -np.eye(3)])
    fitting = axes[(np.abs(rights @ axes.T).mean(0) < _MOST_ROLL) & (axes @ top > _MOST_PITCH)]
    level = np.linalg.solve(rights.T @ rights / len(poses) + _PULL * np.eye(3), top)
    if not level.any():  # As many pictures are upside down as are not.
        return tops[0]
    level /= np.linalg.norm(level)
    starts_at_a_camera = np.allclose(poses[0, :3, :3], np.eye(3), atol=1e-3)  # Its axes then know nothing of gravity.
    return level if starts_at_a_camera or not len(fitting) else fitting[(fitting @ level).argmax()]


def world_up(capture: Capture) -> Vector:
    """A unit vector in the poses' world, or without poses in the camera's frame."""
    poses = [shot.world_from_camera for shot in capture.shots if shot.world_from_camera is not None]
    if not poses:
        return _TOP_OF_PICTURE.copy()
    if capture.up is not None and capture.options.poses is None:
        return np.array(capture.up, float)
    return up_from_poses(np.stack(poses))
