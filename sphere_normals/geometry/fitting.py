"""Target normals as the PBRS supplement's section 3 makes them: local plane fits, and whole planes for walls."""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Integer

from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.vector import Vec3

_OFFSETS = (-9, -6, -3, -1, 0, 1, 3, 6, 9)  # The NYUv2 toolbox's samples, along each axis.
_SAMPLE_BAND = 0.05  # It leaves out those whose depth differs from the pixel's by a larger share.
_LEAST_SAMPLES = 3  # Fewer fix no plane.

# The search for a wall's plane, by random sample consensus.
_INLIER_BAND = 0.02  # Of the depth.
_VOTERS = 2000  # The most points that vote, which bounds the time.
_CANDIDATES = 100
_REFITS = 3
_LEAST_PLANE_SHARE = 0.1  # Of a region. Smaller planes keep their local normals.
_LEAST_PLANE_PIXELS = 50
_WHOLE_REGION_SHARE = 0.9  # A plane that explains more of a region is taken for all of it.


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
    centre = Vec3.of(points)
    reach = max(_OFFSETS)
    padded = centre.map(lambda part: jnp.pad(part, reach))

    def add(sums: list[Array], corner: Array) -> tuple[list[Array], None]:
        sample = padded.map(lambda part: jax.lax.dynamic_slice(part, corner, centre.z.shape))
        near = jnp.abs(sample.z - centre.z) < _SAMPLE_BAND * centre.z
        pairs = itertools.combinations_with_replacement((*(sample - centre).parts, jnp.ones(())), 2)
        return [total + near * a * b for total, (a, b) in zip(sums, pairs, strict=True)], None

    corners = np.array(list(itertools.product(_OFFSETS, repeat=2))) + reach
    sums, _ = jax.lax.scan(add, [jnp.zeros_like(centre.z)] * 10, corners, unroll=3)
    return jnp.stack(sums, -1)


def fit_normals(depth: Float[np.ndarray, "h w"], camera: Camera) -> FittedNormals:
    """The NYUv2 toolbox's fit: of 81 samples up to 9 pixels away, those within 5% of the pixel's depth.

    The plane is the least eigenvector of AᵀA, with rows (x, y, z, 1). The supplement's A has three columns, which
    would force every plane through the camera.
    """
    points = back_project(depth, camera)
    moments = np.asarray(_moments(points))
    valid = moments[..., -1] >= _LEAST_SAMPLES
    centres = np.asarray(points, float)[valid]

    rows, columns = np.triu_indices(4)
    local = np.empty((len(centres), 4, 4))
    local[:, rows, columns] = local[:, columns, rows] = moments[valid]
    shift = np.tile(np.eye(4), (len(centres), 1, 1))  # From offsets back to the camera's frame.
    shift[:, :3, 3] = centres
    values, vectors = np.linalg.eigh(shift @ local @ shift.mT)

    normals = np.zeros(points.shape, np.float32)
    confidence = np.zeros(depth.shape, np.float32)
    normals[valid] = _facing(vectors[:, :3, 0], centres)
    off_plane = values[:, 0]
    in_plane = values[:, 1].clip(1e-20)
    thickness = (off_plane / in_plane).clip(0, 1)
    confidence[valid] = 1 - np.sqrt(thickness)
    return FittedNormals(normals, confidence, valid)


def _facing(normals: Float[np.ndarray, "*n 3"], points: Float[np.ndarray, "*n 3"]) -> Float[np.ndarray, "*n 3"]:
    away = (normals * points).sum(-1, keepdims=True) > 0
    return np.where(away, -normals, normals) / np.linalg.norm(normals, axis=-1, keepdims=True)


def _dominant_plane(points: Float[np.ndarray, "n 3"]) -> tuple[Float[np.ndarray, "3"], Bool[np.ndarray, "n"]]:
    """The normal of the plane that most points lie near, within 2% of their depth, and which those are."""
    sample = points[:: 1 + len(points) // _VOTERS]
    first, second, third = sample[np.random.default_rng(0).integers(len(sample), size=(3, _CANDIDATES))]
    normals = np.cross(second - first, third - first)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-20
    distances = np.abs(sample @ normals.T - (first * normals).sum(1))
    votes = (distances < _INLIER_BAND * sample[:, 2:]).sum(0) * normals.any(1)
    normal = normals[votes.argmax()]
    centre = first[votes.argmax()]
    for _ in range(_REFITS):
        near = np.abs((points - centre) @ normal) < _INLIER_BAND * points[:, 2]
        centre = points[near].mean(0)
        offsets = points[near] - centre
        normal = np.linalg.eigh(offsets.T @ offsets).eigenvectors[:, 0]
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
    points = np.asarray(back_project(depth, camera), float)
    refitted = normals.copy()
    for region in np.unique(regions[regions > 0]):
        left = (regions == region) & (depth > 0)
        least = max(_LEAST_PLANE_SHARE * left.sum(), _LEAST_PLANE_PIXELS)
        planes = np.zeros_like(normals)
        while left.sum() >= least:
            normal, near = _dominant_plane(points[left])
            if near.sum() < least:
                break
            if not planes.any() and near.mean() > _WHOLE_REGION_SHARE:
                planes[regions == region] = normal
            else:
                rows, columns = left.nonzero()
                planes[rows[near], columns[near]] = normal
            left &= ~planes.any(-1)
        refitted = np.where(planes.any(-1, keepdims=True) & normals.any(-1, keepdims=True), planes, refitted)
    return refitted
