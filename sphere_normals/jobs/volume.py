"""Open3D's parts of a fusion: the TSDF volume, ICP against it, and ray casting its mesh."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import open3d as o3d
from jaxtyping import Float
from open3d.core import Tensor

from sphere_normals.frames.frame import Frame, Pose
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.fitting import back_project
from sphere_normals.geometry.registration import register_depth

_TRUNCATION = 4.0  # Voxels.
_ICP = o3d.pipelines.registration


class Scan(NamedTuple):
    """Depth through a pinhole, which is the only camera that Open3D has."""

    depth: Float[np.ndarray, "h w"]
    matrix: Float[np.ndarray, "3 3"]


def scan_of(frame: Frame, max_depth: float) -> Scan:
    depth, camera = frame.depth, frame.camera.resized(*frame.depth.shape[::-1])
    if camera.distortion is not None:
        depth = np.asarray(register_depth(depth, camera, replace(camera, distortion=None), np.eye(4)))
    return Scan(depth * (depth < max_depth), np.asarray(camera.matrix))


class Cloud:
    def __init__(self, points: o3d.geometry.PointCloud, voxel: float) -> None:
        self._points, self._voxel = points.voxel_down_sample(2 * voxel), voxel

    def align(self, scan: Scan, world_from_camera: Pose) -> Pose:
        """The pose after point-to-plane ICP. A scan that could slide, as along a bare wall, keeps its own."""
        points = np.asarray(back_project(scan.depth, Camera(scan.matrix, *scan.depth.shape[::-1])))[scan.depth > 0]
        source = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points[:: 1 + len(points) // 8000].astype(float)))
        if not self._points.has_normals():
            return world_from_camera
        method = _ICP.TransformationEstimationPointToPlane(_ICP.TukeyLoss(2 * self._voxel))
        found = _ICP.registration_icp(
            source,
            self._points,
            4 * self._voxel,
            world_from_camera,
            method,
            _ICP.ICPConvergenceCriteria(max_iteration=10),
        )
        moved = np.abs((found.transformation - world_from_camera) @ [*points.mean(0), 1]).max()
        turned = np.abs(found.transformation - world_from_camera)[:3, :3].max()
        return np.array(found.transformation) if moved < 6 * self._voxel and turned < 0.06 else world_from_camera


class Scene:
    def __init__(self, mesh: o3d.t.geometry.TriangleMesh | None) -> None:
        self._tracer = o3d.t.geometry.RaycastingScene() if mesh else None
        if mesh and self._tracer:
            self._tracer.add_triangles(mesh)
            self._tracer.cast_rays(Tensor(np.ones((1, 6), np.float32)))  # Builds the index before threads share it.
            self._normals, self._corners = mesh.vertex.normals.numpy(), mesh.triangle.indices.numpy()

    def cast(
        self, camera: Camera, world_from_camera: Pose
    ) -> tuple[Float[np.ndarray, "h w"], Float[np.ndarray, "h w 3"]]:
        """Depth, and smooth normals in the camera's frame. Both are 0 where a ray meets no surface's front."""
        rays = np.asarray(back_project(np.ones((camera.height, camera.width), np.float32), camera))
        depth, normals = np.zeros(rays.shape[:2], np.float32), np.zeros_like(rays)
        if not self._tracer:
            return depth, normals
        turn, origin = world_from_camera[:3, :3].astype(np.float32), world_from_camera[:3, 3].astype(np.float32)
        hits = self._tracer.cast_rays(Tensor(np.dstack([np.broadcast_to(origin, rays.shape), rays @ turn.T])))
        found = np.isfinite(hits["t_hit"].numpy())
        u, v = hits["primitive_uvs"].numpy()[found].T
        corners = self._normals[self._corners[hits["primitive_ids"].numpy()[found]]]
        blended = np.einsum("kn,nki->ni", np.stack([1 - u - v, u, v]), corners) @ turn
        depth[found] = hits["t_hit"].numpy()[found]
        normals[found] = blended / (np.linalg.norm(blended, axis=1, keepdims=True) + 1e-12)
        front = np.einsum("...i,...i", normals, rays) < 0
        return depth * front, normals * front[..., None]


class Volume:
    def __init__(self, voxel: float) -> None:
        self._voxel, single = voxel, o3d.core.float32
        self._grid = o3d.t.geometry.VoxelBlockGrid(("tsdf", "weight"), (single, single), (1, 1), voxel, 8, 20_000)

    def add(self, scan: Scan, world_from_camera: Pose) -> None:
        matrix = scan.matrix + np.array([[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]])  # Open3D rounds positions down.
        view = (
            o3d.t.geometry.Image(scan.depth),
            Tensor(matrix),
            Tensor(np.linalg.inv(world_from_camera)),
        )
        settings = {"depth_scale": 1.0, "depth_max": 100.0, "trunc_voxel_multiplier": _TRUNCATION}
        self._grid.integrate(self._grid.compute_unique_block_coordinates(*view, **settings), *view, **settings)

    def cloud(self) -> Cloud:
        return Cloud(self._grid.extract_point_cloud(weight_threshold=1.5).to_legacy(), self._voxel)

    def scene(self) -> Scene:
        """What at least two frames saw."""
        mesh = self._grid.extract_triangle_mesh(weight_threshold=1.5)
        return Scene(mesh if len(mesh.triangle.indices) else None)
