"""Masked plane fits. A plane is affine in inverse depth, so a least-squares fit is a few separable filters."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float
from numpy import ndarray

from sphere_normals.geometry.camera import Rays
from sphere_normals.geometry.filters import DOWN, RIGHT, correlate
from sphere_normals.geometry.vector import Vec3

LEAST_FACING = 0.05  # Bounds the slope of a surface seen edge on, at about 87°.
LEAST_SUPPORT = 1e-6  # An empty window's moments are divided by this.
RIDGE = 1e-3  # Added to the variance of positions, since points on one line leave the slope across it open.


class PlaneFit(NamedTuple):
    normal: Vec3  # Faces the camera; head on where the window holds too few points.
    inverse_depth: Float[Array, "... h w"]  # The window's mean.
    support: Float[Array, "... h w"]  # The measured share of the window, 0 to 1.


def invert(depth: Float[Array | ndarray, "..."]) -> Float[Array, "..."]:
    """Depth to inverse depth, or back. Holes stay 0."""
    return jnp.where(depth > 0, 1 / jnp.where(depth > 0, depth, 1), 0)


def normal_from_slopes(right: Array, down: Array, rays: Rays) -> Vec3:
    """The normal of a surface whose log depth grows by the given amounts a pixel."""
    return (rays.down + rays.direction * down).cross(rays.right + rays.direction * right).unit()


def slopes_from_normal(normal: Vec3, rays: Rays) -> tuple[Array, Array]:
    """The inverse of `normal_from_slopes`, bounded for surfaces seen edge on."""
    facing = jnp.maximum(-normal.dot(rays.direction), LEAST_FACING)
    return normal.dot(rays.right) / facing, normal.dot(rays.down) / facing


def fit_planes(inverse_depth: Float[Array, "... h w"], rays: Rays, radius: int) -> PlaneFit:
    """Fits a plane to the measured pixels within `radius` of each pixel, under tent weights."""
    offsets = range(-radius, radius + 1)
    tent = [(radius + 1 - abs(offset)) / (radius + 1) ** 2 for offset in offsets]
    taps = [[weight * offset**power for weight, offset in zip(tent, offsets, strict=True)] for power in range(3)]

    def moment(image: Array, u_power: int, v_power: int) -> Array:
        return correlate(correlate(image, taps[u_power], RIGHT), taps[v_power], DOWN)

    # Means over the window's measured pixels, of their offsets (u, v), their inverse depth q, and products of those.
    measured = (inverse_depth > 0).astype(jnp.float32)
    support = moment(measured, 0, 0)
    count = jnp.maximum(support, LEAST_SUPPORT)
    u, v, uu, uv, vv = (moment(measured, *powers) / count for powers in ((1, 0), (0, 1), (2, 0), (1, 1), (0, 2)))
    q, qu, qv = (moment(inverse_depth, *powers) / count for powers in ((0, 0), (1, 0), (0, 1)))

    # The products become covariances, and Cramer's rule solves the normal equations.
    uu = uu - u * u + RIDGE
    vv = vv - v * v + RIDGE
    uv = uv - u * v
    qu = qu - q * u
    qv = qv - q * v
    determinant = uu * vv - uv * uv
    right = (qu * vv - qv * uv) / determinant
    down = (qv * uu - qu * uv) / determinant
    depth = invert(jnp.maximum(q - right * u - down * v, q / 2))  # A wild slope must not pass infinity.
    return PlaneFit(normal_from_slopes(-right * depth, -down * depth, rays), q, support)
