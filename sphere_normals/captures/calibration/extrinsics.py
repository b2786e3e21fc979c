"""The step from a depth camera's frame to the colour camera's."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sphere_normals.captures.calibration import azure_kinect
from sphere_normals.captures.poses import NotRigid, from_matrix, from_parts, with_positions_scaled
from sphere_normals.frames.frame import Pose
from sphere_normals.io.documents import Tree, branches, read_document
from sphere_normals.io.files import reading
from sphere_normals.io.names import spelled, words

EXTRINSIC_WORDS = {"extrinsic", "extrinsics"}
_BACKWARDS = re.compile(r"(colou?r|rgb) (to|2) depth|depth from (colou?r|rgb)")
_WIDEST_METRES = 1  # No rig is so wide, so a longer step is in millimetres.


def _transforms(branch: dict[str, Tree]) -> Iterator[tuple[str, Pose | None]]:
    """With their names. Other matrices are passed over."""
    arrays = {key: value for key, value in branch.items() if isinstance(value, np.ndarray)}
    turns = [key for key in arrays if words(key) & {"r", "rot", "rotation"} and arrays[key].size == 9]
    steps = [key for key in arrays if words(key) & {"t", "trans", "translation"} and arrays[key].size == 3]
    if turns and steps:
        turn = arrays[turns[0]]
        is_realsense = turns[0] == "rotation" and turn.ndim == 1  # Whose flat list is column-major.
        with contextlib.suppress(NotRigid):
            yield turns[0], from_parts(turn.reshape(3, 3).T if is_realsense else turn, arrays[steps[0]])
    for key in (key for key in arrays if "pose" not in words(key)):
        with contextlib.suppress(NotRigid):
            yield key, from_matrix(arrays[key])


def find_extrinsics(path: Path) -> Pose | None:
    """Colour from depth, in metres, if the file holds a transform. Its names may say that it runs the other way."""
    tree = read_document(path, "extrinsics")
    with reading(path, "extrinsics", LookupError, TypeError):
        if (transform := azure_kinect.color_from_depth(tree)) is not None:
            return transform
    for trail, branch in branches(tree):
        for key, transform in _transforms(branch):
            if transform is not None and transform[:3, 3].any():
                if np.linalg.norm(transform[:3, 3]) > _WIDEST_METRES:
                    transform = with_positions_scaled(transform, 0.001)
                return np.linalg.inv(transform) if _BACKWARDS.search(spelled(path.stem, *trail, key)) else transform
    return None
