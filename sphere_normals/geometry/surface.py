"""A frame's pixels as oriented points, or as a mesh that is cut at depth jumps."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.fitting import back_project
from sphere_normals.geometry.sizes import pad_to, padded_sizes

_MAX_MESH_VERTICES = 2**20  # Finer grids are thinned; the texture keeps their detail.
_LEAST_JUMP = 0.025  # Of the depth. No smaller step cuts a mesh, however fine its grid.
_STEEPEST_TANGENT = 8  # A triangle that slants by more, 83°, is taken to span a jump.


class Surface(NamedTuple):
    points: Float[np.ndarray, "n 3"]
    normals: Float[np.ndarray, "n 3"]
    pixels: Int[np.ndarray, "n 2"]  # The row and the column that each point came from.
    picture: UInt8[np.ndarray, "h w 3"]
    triangles: Int[np.ndarray, "m 3"] | None = None  # Anticlockwise as the camera sees them.

    @property
    def colors(self) -> UInt8[np.ndarray, "n 3"]:
        return self.picture[tuple(self.pixels.T)]

    def moved(self, new_from_old: Float[np.ndarray, "4 4"]) -> Surface:
        turn = new_from_old[:3, :3].T.astype(np.float32)
        step = new_from_old[:3, 3].astype(np.float32)
        return self._replace(points=self.points @ turn + step, normals=self.normals @ turn)


def grid_points(depth: Float[np.ndarray, "h w"], camera: Camera) -> Float[np.ndarray, "h w 3"]:
    """`back_project`, read-only. Crops of changing size share a few programs."""
    size = camera.size
    padded, _ = padded_sizes(size, size)
    points = back_project(pad_to(depth, padded), replace(camera, width=padded.width, height=padded.height))
    return np.asarray(points)[: size.height, : size.width]


def _triangles(depth: Float[np.ndarray, "h w"], jump: float) -> Int[np.ndarray, "m 3"]:
    index = np.arange(depth.size, dtype=np.int32).reshape(depth.shape)
    here, right, below, across = index[:-1, :-1], index[:-1, 1:], index[1:, :-1], index[1:, 1:]
    corners = np.stack([[here, below, right], [right, below, across]], 1).reshape(3, -1)
    depths = depth.ravel()[corners]
    return corners.T[depths.max(0, initial=0) < (1 + jump) * depths.min(0, initial=np.inf)]


def grid_surface(
    depth: Float[np.ndarray, "h w"],
    normals: Float[np.ndarray, "h w 3"],
    picture: UInt8[np.ndarray, "h w 3"],
    camera: Camera,
    keep: Bool[np.ndarray, "h w"],
    mesh: bool,
) -> Surface:
    """In the camera's frame."""
    step = math.ceil(math.sqrt(depth.size / _MAX_MESH_VERTICES)) if mesh else 1
    kept = (depth * keep)[::step, ::step]
    used = kept > 0
    triangles = None
    if mesh:
        triangles = _triangles(kept, max(_LEAST_JUMP, _STEEPEST_TANGENT * step / float(camera.matrix[0, 0])))
        used = np.bincount(triangles.ravel(), minlength=kept.size).reshape(kept.shape) > 0
        triangles = (used.cumsum() - 1)[triangles]
    points = grid_points(depth, camera)[::step, ::step][used]
    return Surface(points, normals[::step, ::step][used], step * np.argwhere(used).astype(np.int32), picture, triangles)
