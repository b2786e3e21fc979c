"""Floaters go: surface that cameras looked through, and scraps that hang on nothing."""

import math
from typing import NamedTuple

import cv2
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sphere_normals.frames.frame import Pose
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.mesh import Mesh
from sphere_normals.reconstruction.rigid import view_distances
from sphere_normals.reconstruction.scan import Scan

_WIDTH, _HEIGHT = 160, 120  # Of what a witness remembers, whatever the frame's shape.
_MOST_WITNESSES = 256  # They then take 40 MB.
_LEAST_APART = 0.1  # By `view_distances`. A nearer view would see nothing new.
_DEVIATIONS, _VOXELS = 3.0, 2.0  # A surface may lie so many expected errors, and so many voxels, from its pixel.
_LEAST_PIECE = 200  # Vertices: a patch 14 voxels wide.
_LEAST_SCRAP = 25  # The same for one that hung on a larger piece by a skirt, as a small thing before a wall does.
_CHUNK = 2**16  # Vertices that are judged at once.

type VertexMask = Bool[np.ndarray, "n"]


class _Witness(NamedTuple):
    """What one frame measured. Both depths are 0 where it did not."""

    projection: Float[np.ndarray, "3 4"]  # From the world to a pixel times its depth.
    empty_until: Float[np.ndarray, "h w"]
    surface_until: Float[np.ndarray, "h w"]


def _witness(scan: Scan, world_from_camera: Pose, voxel: float) -> _Witness:
    height, width = scan.depth.shape
    margin = _DEVIATIONS * scan.expected_depth_error + _VOXELS * voxel
    # The pixels of one of the witness's own, and of its neighbours' nearer halves.
    cell = np.ones((2 * math.ceil(height / _HEIGHT) + 1, 2 * math.ceil(width / _WIDTH) + 1), np.uint8)
    nearest = cv2.erode(np.where(scan.is_measured, scan.depth - margin, 0).clip(0), cell)
    farthest = cv2.dilate(np.where(scan.is_measured, scan.depth + margin, 0), cell)
    matrix = np.asarray(Camera(scan.matrix, width, height).resized(_WIDTH, _HEIGHT).matrix)
    depths = (
        cv2.resize(depth, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_NEAREST_EXACT) for depth in (nearest, farthest)
    )
    return _Witness((matrix @ np.linalg.inv(world_from_camera)[:3]).astype(np.float32), *depths)


@jax.jit
def _vote(points: Float[Array, "3 n"], witness: _Witness) -> Int[Array, "n"]:
    """1 for a point on a surface that the witness measured, -1 for one that it looked through, and else 0."""
    turn, step = witness.projection[:, :3], witness.projection[:, 3:]
    scaled_column, scaled_row, z = sum(turn[:, axis, None] * points[axis] for axis in range(3)) + step
    pixel = tuple(jnp.round(scaled / z).clip(-1, _WIDTH).astype(jnp.int32) for scaled in (scaled_row, scaled_column))

    def at(image: Float[np.ndarray, "h w"]) -> Float[Array, "n"]:
        return jnp.asarray(image).at[pixel].get(mode="fill", fill_value=0, wrap_negative_indices=False)

    empty_until = at(witness.empty_until)
    return jnp.select([z <= 0, z < empty_until, (z < at(witness.surface_until)) & (empty_until > 0)], [0, -1, 1], 0)


class Witnesses:
    """A bounded number of frames, from views that differ."""

    def __init__(self, voxel: float) -> None:
        self._voxel = voxel
        self._apart = _LEAST_APART
        self._poses: list[Pose] = []
        self._witnesses: list[_Witness] = []

    def offer(self, scan: Scan, world_from_camera: Pose) -> None:
        if self._poses and view_distances(self._poses, world_from_camera, scan.typical_depth()).min() < self._apart:
            return
        self._poses.append(world_from_camera)
        self._witnesses.append(_witness(scan, world_from_camera, self._voxel))
        if len(self._poses) > _MOST_WITNESSES:
            del self._poses[1::2], self._witnesses[1::2]
            self._apart *= 2

    def votes(self, points: Float[np.ndarray, "n 3"]) -> Int[np.ndarray, "n"]:
        """How many measured a surface at each point, less those that looked through it."""
        padded = np.pad(points.astype(np.float32), ((0, -len(points) % _CHUNK), (0, 0)))
        witnesses = jax.device_put(self._witnesses)
        chunks = (jnp.asarray(chunk.T) for chunk in padded.reshape(-1, _CHUNK, 3))
        sums = [np.sum([_vote(chunk, witness) for witness in witnesses], 0) for chunk in chunks]
        return np.ravel(sums)[: len(points)]


def _in_sound_pieces(mesh: Mesh, is_sound: VertexMask, is_measured: VertexMask, least: int) -> VertexMask:
    """Whether each vertex is sound, and joined by such to a large piece of which something was measured."""
    triangles = mesh.triangles[is_sound[mesh.triangles].all(1)]
    ends = triangles[:, :2].ravel(), triangles[:, 1:].ravel()
    edges = coo_array((np.ones(len(ends[0]), bool), ends), shape=(len(is_sound),) * 2)
    _, piece = connected_components(edges, directed=False)
    sizes = np.bincount(piece)
    is_large = sizes >= min(least, int(sizes.max()))
    return is_sound & (is_large & (np.bincount(piece, is_measured) > 0))[piece]


def without_floaters(mesh: Mesh, witnesses: Witnesses, is_skirt: VertexMask) -> Mesh:
    """Skirts go too, but last: until then they tie small things to their surroundings."""
    if not len(mesh.triangles):
        return mesh
    votes = witnesses.votes(mesh.vertices)
    is_kept = _in_sound_pieces(mesh, votes >= 0, votes > 0, _LEAST_PIECE)
    return mesh.keeping(_in_sound_pieces(mesh, is_kept & ~is_skirt, is_kept, _LEAST_SCRAP))
