"""What a camera would see of a mesh."""

import numpy as np
import open3d as o3d
from jaxtyping import Float
from open3d.core import Tensor

from sphere_normals.frames.frame import Pose
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.fitting import back_project
from sphere_normals.geometry.mesh import Mesh


class Caster:
    """Threads may share one."""

    def __init__(self, mesh: Mesh) -> None:
        self._mesh = mesh
        self._tracer = o3d.t.geometry.RaycastingScene()
        if len(mesh.triangles):
            self._tracer.add_triangles(
                Tensor(mesh.vertices.astype(np.float32)), Tensor(mesh.triangles.astype(np.uint32))
            )
        self._tracer.cast_rays(Tensor(np.ones((1, 6), np.float32)))  # Builds the index before threads share it.

    def cast(
        self, camera: Camera, world_from_camera: Pose
    ) -> tuple[Float[np.ndarray, "h w"], Float[np.ndarray, "h w 3"]]:
        """Depth, and smooth normals in the camera's frame. Both are 0 where a ray meets no surface's front."""
        rays = np.asarray(back_project(np.ones((camera.height, camera.width), np.float32), camera))
        turn = world_from_camera[:3, :3].astype(np.float32)
        origins = np.broadcast_to(world_from_camera[:3, 3].astype(np.float32), rays.shape)
        hits = self._tracer.cast_rays(Tensor(np.dstack([origins, rays @ turn.T])))
        found = np.isfinite(hits["t_hit"].numpy())
        u, v = hits["primitive_uvs"].numpy()[found].T
        corners = self._mesh.normals[self._mesh.triangles[hits["primitive_ids"].numpy()[found]]]
        blended = np.einsum("kn,nki->ni", np.stack([1 - u - v, u, v]), corners) @ turn

        depth, normals = np.zeros(rays.shape[:2], np.float32), np.zeros_like(rays)
        depth[found] = hits["t_hit"].numpy()[found]
        normals[found] = blended / (np.linalg.norm(blended, axis=1, keepdims=True) + 1e-12)
        is_front = np.einsum("...i,...i", normals, rays) < 0
        return depth * is_front, normals * is_front[..., None]
