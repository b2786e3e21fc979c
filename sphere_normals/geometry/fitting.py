"""Target normals as the PBRS supplement's section 3 makes them: local plane fits, and whole planes for walls."""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Integer

from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.vector import Vec3

_OFFSETS = (-9, -6, -3, -1, 0, 1, 3, 6, 9)
_SAME_SURFACE = 0.05


class FittedNormals(NamedTuple):
    normals: Float[np.ndarray, "h w 3"]  # Facing the camera; 0 where not valid.
    confidence: Float[np.ndarray, "h w"]  # 1 - sqrt(λ1 / λ2): 1 for a perfect plane.
    valid: Bool[np.ndarray, "h w"]


@jax.jit
def back_project(depth: Float[Array | np.ndarray, "h w"], camera: Camera) -> Float[Array, "h w 3"]:
    return (camera.unproject(*camera.pixels()) * depth).stack()


@jax.jit
def _moments(points: Float[Array, "h w 3"]) -> Float[Array, "h w 10"]:
    """The upper triangle of the sum of (offset, 1)(offset, 1)ᵀ over the samples. Offsets keep float32 exact enough."""
    centre, reach = Vec3.of(points), _OFFSETS[-1]
    padded = centre.map(lambda part: jnp.pad(part, reach))

    def add(sums: list[Array], corner: Array) -> tuple[list[Array], None]:
        sample = padded.map(lambda part: jax.lax.dynamic_slice(part, corner, centre.z.shape))
        near = jnp.abs(sample.z - centre.z) < _SAME_SURFACE * centre.z
        pairs = itertools.combinations_with_replacement((*(sample - centre).parts, jnp.ones(())), 2)
        return [total + near * a * b for total, (a, b) in zip(sums, pairs, strict=True)], None

    corners = np.array(list(itertools.product(_OFFSETS, repeat=2))) + reach
    return jnp.stack(jax.lax.scan(add, [jnp.zeros_like(centre.z)] * 10, corners, unroll=3)[0], -1)


def fit_normals(depth: Float[np.ndarray, "h w"], camera: Camera) -> FittedNormals:
    """The NYUv2 toolbox's fit: of 81 samples up to 9 pixels away, those within 5% of the pixel's depth.

    The plane is the least eigenvector of AᵀA, with rows (x, y, z, 1). The supplement's A has three columns, which
    would force every plane through the camera.
    """
    points = back_project(depth, camera)
    moments = np.asarray(_moments(points))
    valid = moments[..., -1] >= 3
    centres, (rows, columns) = np.asarray(points, float)[valid], np.triu_indices(4)
    local, shift = np.empty((len(centres), 4, 4)), np.tile(np.eye(4), (len(centres), 1, 1))
    local[:, rows, columns] = local[:, columns, rows] = moments[valid]
    shift[:, :3, 3] = centres
    values, vectors = np.linalg.eigh(shift @ local @ shift.mT)

    normals, confidence = np.zeros(points.shape, np.float32), np.zeros(depth.shape, np.float32)
    normals[valid] = _facing(vectors[:, :3, 0], centres)
    confidence[valid] = 1 - np.sqrt((values[:, 0] / np.maximum(values[:, 1], 1e-20)).clip(0, 1))
    return FittedNormals(normals, confidence, valid)


def _facing(normals: Float[np.ndarray, "*n 3"], points: Float[np.ndarray, "*n 3"]) -> Float[np.ndarray, "*n 3"]:
    away = (normals * points).sum(-1, keepdims=True) > 0
    return np.where(away, -normals, normals) / np.linalg.norm(normals, axis=-1, keepdims=True)


def _dominant_plane(points: Float[np.ndarray, "n 3"]) -> tuple[Float[np.ndarray, "3"], Bool[np.ndarray, "n"]]:
    """The normal of the plane that most points lie near, within 2% of their depth, and which those are."""
    sample = points[:: 1 + len(points) // 2000]
    first, second, third = sample[np.random.default_rng(0).integers(len(sample), size=(3, 100))]
    normals = np.cross(second - first, third - first)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-20
    votes = (np.abs(sample @ normals.T - (first * normals).sum(1)) < 0.02 * sample[:, 2:]).sum(0) * normals.any(1)
    normal, centre = normals[votes.argmax()], first[votes.argmax()]
    for _ in range(3):
        near = np.abs((points - centre) @ normal) < 0.02 * points[:, 2]
        centre = points[near].mean(0)
        normal = np.linalg.eigh((points[near] - centre).T @ (points[near] - centre))[1][:, 0]
    return _facing(normal, centre), near


def refit_planes(
    normals: Float[np.ndarray, "h w 3"],
    depth: Float[np.ndarray, "h w"],
    camera: Camera,
    regions: Integer[np.ndarray, "h w"],
) -> Float[np.ndarray, "h w 3"]:
    """Gives the known normals of each numbered region that of a plane fitted to its depth. Region 0 is left alone.

    A region that no one plane explains, such as two walls under one label, is taken plane by plane.
    """
    points, refitted = np.asarray(back_project(depth, camera), float), normals.copy()
    for region in np.unique(regions[regions > 0]):
        left = (regions == region) & (depth > 0)
        least = max(0.1 * left.sum(), 50)
        planes = np.zeros_like(normals)
        while left.sum() >= least:
            normal, near = _dominant_plane(points[left])
            if near.sum() < least:
                break
            whole = not planes.any() and near.mean() > 0.9
            planes[(regions == region) if whole else tuple(index[near] for index in left.nonzero())] = normal
            left &= ~planes.any(-1)
        refitted = np.where(planes.any(-1, keepdims=True) & normals.any(-1, keepdims=True), planes, refitted)
    return refitted
