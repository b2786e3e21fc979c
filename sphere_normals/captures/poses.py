"""Rigid transforms from the numbers in files, one at a time or a whole trajectory's."""

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from sphere_normals.frames.frame import Pose

type Poses = Float[np.ndarray, "n 4 4"]  # NaN where tracking was lost.

FLIP_Y_AND_Z = np.diag([1.0, -1, -1, 1])  # Between OpenCV's camera axes and OpenGL's, either way.
_SLACK = 0.02  # Numbers that were rounded to two places still pass as a rotation.
_ZERO = 1e-6  # What inverting in single precision leaves of one.
_LARGEST = 1e9  # Beyond any place on Earth, even in centimetres.


class NotRigid(ValueError):
    """Numbers that are neither a pose nor a mark of lost tracking."""

    def __init__(self, index: int, why: str) -> None:
        super().__init__(f"pose {index + 1} {why}")


def _are_lost(rotations: Float[np.ndarray, "n k"], positions: Float[np.ndarray, "n 3"]) -> np.ndarray:
    """Trackers write infinities, NaN or zeros."""
    return ~(np.abs(np.hstack([rotations, positions])) < _LARGEST).all(-1) | ~rotations.any(-1)


def _assembled(rotations: Float[np.ndarray, "n 3 3"], positions: np.ndarray, lost: np.ndarray) -> Poses:
    poses = np.tile(np.eye(4), (len(lost), 1, 1))
    poses[:, :3, :3] = rotations
    poses[:, :3, 3] = positions
    poses[lost] = np.nan
    return poses


def from_matrices(numbers: Float[np.ndarray, "n 12or16"]) -> Poses:
    """3x4 or 4x4. If the last row of any holds a position, all are column-major."""
    matrices = np.array(numbers, float).reshape(len(numbers), -1, 4)
    last_rows = matrices[:, 3:, :3]
    if (np.isfinite(last_rows) & (np.abs(last_rows) > _ZERO)).any():
        matrices = matrices.mT
    lost = _are_lost(matrices[:, :3, :3].reshape(-1, 9), matrices[:, :3, 3])
    rotations = np.where(lost[:, None, None], np.eye(3), matrices[:, :3, :3])
    skewed = (np.abs(rotations @ rotations.mT - np.eye(3)) > _SLACK).any((1, 2)) | (np.linalg.det(rotations) < 0)
    skewed |= ~lost & (np.abs(matrices[:, 3:] - (0, 0, 0, 1)) > _SLACK).any((1, 2))
    if skewed.any():
        raise NotRigid(int(skewed.argmax()), "is not a rotation and a translation")
    return _assembled(rotations, matrices[:, :3, 3], lost)


def from_quaternions(positions: Float[np.ndarray, "n 3"], xyzw: Float[np.ndarray, "n 4"]) -> Poses:
    from scipy.spatial.transform import Rotation  # Slow to import, and most captures have no poses.

    lost = _are_lost(xyzw, positions)
    xyzw = np.where(lost[:, None], (0, 0, 0, 1), xyzw)
    lengths = np.linalg.norm(xyzw, axis=-1)
    if (wrong := np.abs(lengths - 1) > _SLACK).any():
        raise NotRigid(int(wrong.argmax()), f"has a quaternion of length {lengths[wrong][0]:.3g}, not 1")
    return _assembled(Rotation.from_quat(xyzw).as_matrix(), positions, lost)


def known(pose: Pose) -> Pose | None:
    return pose if np.isfinite(pose).all() else None


def from_matrix(numbers: ArrayLike) -> Pose | None:
    flat = np.asarray(numbers, float).ravel()
    if flat.size not in (12, 16):
        raise NotRigid(0, f"has {flat.size} numbers, not 12 or 16")
    return known(from_matrices(flat[None])[0])


def from_parts(rotation: ArrayLike, translation: ArrayLike) -> Pose | None:
    """The rotation is a matrix or a quaternion xyzw."""
    turn = np.asarray(rotation, float).ravel()
    step = np.asarray(translation, float).reshape(3)
    if turn.size == 4:
        return known(from_quaternions(step[None], turn[None])[0])
    return from_matrix(np.column_stack([turn.reshape(3, 3), step]))


def from_opengl(world_from_camera: Pose | None) -> Pose | None:
    return None if world_from_camera is None else world_from_camera @ FLIP_Y_AND_Z


def inverse(pose: Pose | None) -> Pose | None:
    return None if pose is None else np.linalg.inv(pose)


def with_positions_scaled(poses: Float[np.ndarray, "*n 4 4"], factor: float) -> Float[np.ndarray, "*n 4 4"]:
    scaled = poses.copy()
    scaled[..., :3, 3] *= factor
    return scaled
