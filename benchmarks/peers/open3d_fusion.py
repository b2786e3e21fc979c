"""Open3D's own fusion and odometry of raw depth, as its reconstruction system runs them."""

from collections.abc import Iterable

import numpy as np
import open3d as o3d
from open3d.core import Tensor

from sphere_normals.frames.frame import Frame, Pose
from sphere_normals.geometry.mesh import Mesh

_DEPTH = {"depth_scale": 1.0, "depth_max": 10.0}
_BAND_VOXELS = 4.0


def open3d_fusion(frames: Iterable[Frame], voxel: float, least_weight: float = 3) -> Mesh:
    """Of frames with poses, whose colour has the depth's size. The default weight is Open3D's."""
    single = o3d.core.float32
    grid = o3d.t.geometry.VoxelBlockGrid(("tsdf", "weight", "color"), [single] * 3, (1, 1, 3), voxel, 8, 20_000)
    for frame in frames:
        depth, color = map(o3d.t.geometry.Image, (frame.depth, np.float32(frame.color) / 255))
        matrix = frame.camera.matrix + np.array([[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]])  # Open3D rounds positions down.
        view = Tensor(matrix), Tensor(np.linalg.inv(frame.world_from_camera))
        blocks = grid.compute_unique_block_coordinates(depth, *view, **_DEPTH, trunc_voxel_multiplier=_BAND_VOXELS)
        grid.integrate(blocks, depth, color, *view, **_DEPTH, trunc_voxel_multiplier=_BAND_VOXELS)
    mesh = grid.extract_triangle_mesh(weight_threshold=least_weight)
    colors = np.round(255 * mesh.vertex.colors.numpy()).astype(np.uint8)
    return Mesh(mesh.vertex.positions.numpy(), mesh.vertex.normals.numpy(), colors, mesh.triangle.indices.numpy())


def open3d_odometry(frames: Iterable[Frame]) -> list[Pose]:
    """Hybrid RGB-D odometry from each frame to the one before, which starts from the last motion."""
    odometry = o3d.t.pipelines.odometry
    poses, motion, earlier = [np.eye(4)], np.eye(4), None
    for frame in frames:
        image = o3d.t.geometry.RGBDImage(*map(o3d.t.geometry.Image, (frame.color, frame.depth)))
        if earlier is not None:
            matrix = Tensor(np.float64(frame.camera.matrix))
            criteria = [odometry.OdometryConvergenceCriteria(count) for count in (20, 10, 5)]
            try:
                found = odometry.rgbd_odometry_multi_scale(
                    image,
                    earlier,
                    matrix,
                    Tensor(motion),
                    **_DEPTH,
                    criteria_list=criteria,
                    method=odometry.Method.Hybrid,
                )
                motion = found.transformation.numpy()
            except RuntimeError:  # Its system was singular.
                motion = np.eye(4)
            poses.append(poses[-1] @ motion)
        earlier = image
    return poses
