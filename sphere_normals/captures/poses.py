"""Rigid transforms in files: poses, trajectories, and the step between a depth and a colour camera."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Pose
from sphere_normals.io.documents import branches, read_document, read_rows
from sphere_normals.io.names import tokens, words

FLIP_Y_AND_Z = np.diag([1.0, -1, -1, 1])  # Between OpenCV's camera axes and OpenGL's, either way.
_TRAJECTORY = "rows of time, position and quaternion xyzw, or 4x4 matrices"


def rigid(numbers: ArrayLike) -> Pose | None:
    """From a 3x4 or 4x4 matrix, of either order. None if it is no rigid transform, as when tracking was lost."""
    matrix: np.ndarray = np.asarray(numbers, float).ravel()
    if matrix.size not in (12, 16) or not (np.abs(matrix) < 1e9).all():
        return None
    matrix = matrix.reshape(-1, 4)
    matrix = matrix.T if matrix[3:, :3].any() else matrix
    rotation = matrix[:3, :3]
    is_rigid = np.allclose(rotation @ rotation.T, np.eye(3), atol=0.02) and np.linalg.det(rotation) > 0
    return np.vstack([matrix[:3], (0, 0, 0, 1)]) if is_rigid else None


def from_parts(rotation: ArrayLike, translation: ArrayLike) -> Pose | None:
    """The rotation is a matrix, a quaternion xyzw or an axis times its angle."""
    from scipy.spatial.transform import Rotation  # Slow to import, and most frames have no pose.

    turn = np.asarray(rotation, float).ravel()
    if not (np.abs(turn) < 1e9).all() or (turn.size == 4 and np.linalg.norm(turn) < 0.5):
        return None
    if turn.size != 9:
        turn = (Rotation.from_quat if turn.size == 4 else Rotation.from_rotvec)(turn).as_matrix()
    return rigid(np.column_stack([turn.reshape(3, 3), np.ravel(translation)]))


def from_opengl(world_from_camera: Pose | None) -> Pose | None:
    return None if world_from_camera is None else world_from_camera @ FLIP_Y_AND_Z


def inverse(pose: Pose | None) -> Pose | None:
    return None if pose is None else np.linalg.inv(pose)


def read_pose(path: Path) -> Pose | None:
    try:
        return rigid([number for row in read_rows(path, "a 4x4 pose") for number in row])
    except InputError:
        return None  # Windows spells a lost pose -1.#INF, among others.


class Trajectory(NamedTuple):
    times: list[float]  # Empty if the file has none.
    poses: list[Pose | None]


def read_trajectory(path: Path) -> Trajectory:
    """TUM's rows, with or without the time; a matrix a row; or matrices of four rows, as in Open3D's logs."""
    rows = [row for row in read_rows(path, _TRAJECTORY) if len(row) != 3]
    match list({len(row) for row in rows}):
        case [7 | 8]:
            times = [row[0] for row in rows if len(row) == 8]
            return Trajectory(times, [from_parts(row[-4:], row[-7:-4]) for row in rows])
        case [12 | 16]:
            return Trajectory([], list(map(rigid, np.array(rows))))
        case [4] if len(rows) % 4 == 0:
            return Trajectory([], list(map(rigid, np.reshape(rows, (-1, 16)))))
    raise InputError(f"{path}: expected {_TRAJECTORY}")


def find_extrinsics(path: Path) -> Pose | None:
    """Colour from depth, in metres, if the file holds a transform. Its names may say that it runs the other way."""
    for trail, branch in branches(read_document(path, "extrinsics")):
        arrays = {key: value for key, value in branch.items() if isinstance(value, np.ndarray)}
        turns = [key for key in arrays if words(key) & {"r", "rot", "rotation"} and arrays[key].size == 9]
        steps = [key for key in arrays if words(key) & {"t", "trans", "translation"} and arrays[key].size == 3]
        offers = [(key, rigid(value)) for key, value in arrays.items() if "pose" not in words(key)]
        if turns and steps:
            turn = arrays[turns[0]]
            is_realsense = turns[0] == "rotation" and turn.ndim == 1  # Whose flat list is column-major.
            offers.insert(0, (turns[0], from_parts(turn.reshape(3, 3).T if is_realsense else turn, arrays[steps[0]])))
        for key, transform in offers:
            if transform is not None and transform[:3, 3].any():
                if np.linalg.norm(transform[:3, 3]) > 1:  # No rig is a metre wide.
                    transform[:3, 3] /= 1000
                name = " ".join(map(str, tokens(" ".join((path.stem, *trail, key)))))
                backwards = re.search(r"(colou?r|rgb) (to|2) depth|depth from (colou?r|rgb)", name)
                return inverse(transform) if backwards else transform
    return None
