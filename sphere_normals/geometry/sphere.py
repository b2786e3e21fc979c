"""Normals as points on the 2-sphere: equation 2 of the CGSA supplement, its inverse, charts and distances."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from sphere_normals.geometry.vector import Basis, Vec3

POLE_RADIUS = 1e-9  # Nearer to the axis than this, a vector has no azimuth.
FACING_MARGIN = 0.01  # The least cosine between a normal and the way to the viewer, so that rounding keeps its sign.


class Angles(NamedTuple):
    azimuth: Float[Array, "..."]
    elevation: Float[Array, "..."]


def vector_from_angles(azimuth: Float[Array, "..."], elevation: Float[Array, "..."]) -> Vec3:
    """Equation 2."""
    ring = jnp.cos(elevation)
    return Vec3(jnp.cos(azimuth) * ring, jnp.sin(azimuth) * ring, jnp.sin(elevation))


def angles_from_vector(vector: Vec3) -> Angles:
    """The inverse of equation 2: azimuth in [-π, π], taken as 0 at the poles, and elevation in [-π/2, π/2]."""
    ring = Vec3(vector.x, vector.y, jnp.zeros_like(vector.z)).length()
    azimuth = jnp.arctan2(vector.y, jnp.where(ring < POLE_RADIUS, 1.0, vector.x))
    return Angles(azimuth, jnp.arctan2(vector.z, ring))


def angular_distance(a: Vec3, b: Vec3) -> Float[Array, "..."]:
    """The angle between two vectors. Unlike `arccos` it is accurate, with a finite gradient, at 0 and at π."""
    return jnp.arctan2(a.cross(b).length(), a.dot(b))


def fixed_chart() -> Basis:
    """The axes (right, forward, up). For a level camera the floor and the ceiling are the poles."""
    return Basis(Vec3.of((1, 0, 0)), Vec3.of((0, 0, 1)), Vec3.of((0, -1, 0)))


def ray_chart(ray: Vec3) -> Basis:
    """Axes in which both angles are 0 for a surface seen head on, and within ±π/2 for any visible one.

    The seam lies behind the surface, and the poles where it is seen edge on.
    """
    back = -ray.unit()
    right = Vec3(ray.z, jnp.zeros_like(ray.y), -ray.x).unit()
    return Basis(back, right, back.cross(right))


def face_camera(normal: Vec3, ray: Vec3, margin: float = FACING_MARGIN) -> Vec3:
    """The unit normal, tipped towards the camera where its cosine to the viewer would be under `margin`."""
    normal = normal.unit()
    back = -ray.unit()
    return (normal + back * jnp.maximum(margin - normal.dot(back), 0)).unit()
