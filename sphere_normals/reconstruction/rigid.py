"""Small rigid motions. A twist is a rotation vector and then a translation."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from sphere_normals.frames.frame import Pose

type Poses = Float[np.ndarray, "*n 4 4"]
type Twists = Float[np.ndarray, "*n 6"]


def motion_of(twists: Twists) -> Poses:
    motions = np.tile(np.eye(4), (*twists.shape[:-1], 1, 1))
    motions[..., :3, :3] = Rotation.from_rotvec(twists[..., :3]).as_matrix()
    motions[..., :3, 3] = twists[..., 3:]
    return motions


def twist_of(motions: Poses) -> Twists:
    return np.concatenate([Rotation.from_matrix(motions[..., :3, :3]).as_rotvec(), motions[..., :3, 3]], -1)


def adjoint(new_from_old: Poses) -> Float[np.ndarray, "*n 6 6"]:
    """Takes a small twist in the old frame to the same motion in the new one."""
    turn, step = new_from_old[..., :3, :3], new_from_old[..., :3, 3:]
    return np.block([[turn, np.zeros_like(turn)], [np.cross(step, turn, axis=-2), turn]])


def view_distances(others: Sequence[Pose], pose: Pose, depth: float) -> Float[np.ndarray, "n"]:
    """How unlike each view is to that from `pose`: the turn in radians and the step in depths, as one length."""
    differences = np.asarray(others) - pose
    turns = np.linalg.norm(differences[:, :3, :3], axis=(1, 2)) / np.sqrt(2)
    return np.hypot(turns, np.linalg.norm(differences[:, :3, 3], axis=1) / max(depth, 1e-6))
