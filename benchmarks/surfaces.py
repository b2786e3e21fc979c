"""Scores of a reconstruction: its surface against the exact one, and its path against the true one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import open3d as o3d
from jaxtyping import Float
from open3d.core import Tensor
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from sphere_normals.frames.frame import Frame, Pose
from sphere_normals.geometry.mesh import Mesh
from sphere_normals.reconstruction.scan import moved, raw_scan

_NEAR = 0.01  # Metres.
_SPACING = 0.005  # Of the exact surface's points.
_SAMPLES = 50_000


class Score(NamedTuple):
    precision: float  # The percentage of the mesh that is near the exact surface.
    recall: float  # And the reverse.

    @property
    def f(self) -> float:
        return 2 * self.precision * self.recall / max(self.precision + self.recall, 1e-9)


class ExactSurface:
    """All that the frames saw, given their exact depth and poses."""

    def __init__(self, frames: Sequence[Frame]) -> None:
        points = np.hstack([moved(raw_scan(frame).points(), frame.world_from_camera) for frame in frames])
        cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(np.array(points.T, np.float64, order="C")))
        self._points = np.array(cloud.voxel_down_sample(_SPACING).points)
        self._tree = KDTree(self._points, balanced_tree=False)
        self._middle = np.mean([frame.world_from_camera[:3, 3] for frame in frames], 0)

    def score(self, mesh: Mesh, reach: float = math.inf) -> Score:
        """Of what lies within `reach` metres of the middle of the camera's path."""
        random = np.random.default_rng(0)

        def some(points: Float[np.ndarray, "n 3"]) -> Float[np.ndarray, "samples 3"]:
            return random.choice(points[np.linalg.norm(points - self._middle, axis=1) < reach], _SAMPLES)

        offs, _ = self._tree.query(some(mesh.vertices), distance_upper_bound=_NEAR)
        scene = o3d.t.geometry.RaycastingScene()
        scene.add_triangles(Tensor(mesh.vertices.astype(np.float32)), Tensor(mesh.triangles.astype(np.uint32)))
        misses = scene.compute_distance(Tensor(some(self._points).astype(np.float32))).numpy()
        return Score(100 * np.mean(offs < _NEAR), 100 * np.mean(misses < _NEAR))


def path_error(found: Sequence[Pose], true: Sequence[Pose]) -> float:
    """The RMS distance in metres between the cameras' positions, after the best rigid fit: TUM's absolute error."""

    def centred(poses: Sequence[Pose]) -> Float[np.ndarray, "n 3"]:
        positions = np.array(poses)[:, :3, 3]
        return positions - positions.mean(0)

    return Rotation.align_vectors(centred(true), centred(found))[1] / np.sqrt(len(true))
