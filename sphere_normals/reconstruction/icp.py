"""Aligning a sensor's own depth with a mesh. Targets are made so, since no network may have a hand in them."""

import numpy as np
import open3d as o3d
from jaxtyping import Float

from sphere_normals.frames.frame import Pose
from sphere_normals.geometry.mesh import Mesh
from sphere_normals.reconstruction.scan import Scan

_REGISTRATION = o3d.pipelines.registration
_POINTS = 8000  # Of a scan. More take longer, and move the pose no further.
_ITERATIONS = 10
_SPACING, _REACH = 2, 4  # Voxels: between the mesh's points, and from a point to its match.
_MOST_STEP_VOXELS, _MOST_TURN = 6, 0.06  # A scan that moves more has slid, as along a bare wall.


def _vectors(array: Float[np.ndarray, "n 3"]) -> o3d.utility.Vector3dVector:
    return o3d.utility.Vector3dVector(np.array(array, np.float64, order="C"))


class Aligner:
    def __init__(self, mesh: Mesh, voxel: float) -> None:
        cloud = o3d.geometry.PointCloud(_vectors(mesh.vertices))
        cloud.normals = _vectors(mesh.normals)
        self._cloud = cloud.voxel_down_sample(_SPACING * voxel)
        self._voxel = voxel

    def align(self, scan: Scan, world_from_camera: Pose) -> Pose:
        """The pose after point-to-plane ICP. A scan that slides keeps its own."""
        if not self._cloud.has_normals():
            return world_from_camera
        points = scan.points().T
        found = _REGISTRATION.registration_icp(
            o3d.geometry.PointCloud(_vectors(points[:: 1 + len(points) // _POINTS])),
            self._cloud,
            _REACH * self._voxel,
            world_from_camera,
            _REGISTRATION.TransformationEstimationPointToPlane(_REGISTRATION.TukeyLoss(_SPACING * self._voxel)),
            _REGISTRATION.ICPConvergenceCriteria(max_iteration=_ITERATIONS),
        )
        change = found.transformation - world_from_camera
        step = np.abs(change @ [*points.mean(0), 1]).max()
        has_slid = step >= _MOST_STEP_VOXELS * self._voxel or np.abs(change[:3, :3]).max() >= _MOST_TURN
        return world_from_camera if has_slid else np.array(found.transformation)
