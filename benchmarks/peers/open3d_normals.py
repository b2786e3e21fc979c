"""Open3D's normals at their most accurate settings for depth cameras: 2 cm voxels, 8 cm radius, 100 neighbours."""

import numpy as np
import open3d as o3d
from jaxtyping import Float
from scipy.ndimage import distance_transform_edt

_VOXEL, _RADIUS, _NEIGHBOURS = 0.02, 0.08, 100


def open3d_normals(depth: Float[np.ndarray, "h w"], matrix: Float[np.ndarray, "3 3"]) -> Float[np.ndarray, "h w 3"]:
    """Each pixel takes its voxel's normal, and each hole that of the nearest measured pixel."""
    row, column = np.nonzero(depth)
    points = np.stack([column, row, np.ones_like(row)], 1) @ np.linalg.inv(matrix).T * depth[row, column, None]
    cells = np.floor((points - points.min(0)) / _VOXEL).astype(np.int64)
    _, voxel, sizes = np.unique(cells @ (1, 2**21, 2**42), return_inverse=True, return_counts=True)
    centroids = np.stack([np.bincount(voxel, axis) for axis in points.T], 1) / sizes[:, None]
    cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(centroids))
    cloud.estimate_normals(o3d.geometry.KDTreeSearchParamHybrid(_RADIUS, _NEIGHBOURS))
    cloud.orient_normals_towards_camera_location()
    voxels = np.zeros(depth.shape, np.int64)
    voxels[row, column] = voxel
    nearest = distance_transform_edt(depth == 0, return_distances=False, return_indices=True)
    return np.asarray(cloud.normals, np.float32)[voxels[tuple(nearest)]]
