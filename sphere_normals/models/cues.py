"""What the network is told about a frame. Nothing here changes when all depths are scaled."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sphere_normals.compiling import stack_last
from sphere_normals.geometry.camera import Camera, Rays
from sphere_normals.geometry.filters import DOWN, RIGHT, shift
from sphere_normals.geometry.planes import PlaneFit, fit_planes, invert
from sphere_normals.geometry.pooling import fill_holes, mean_pool, pool_inverse_depth
from sphere_normals.models.layers import Features, quarters


class Cues(NamedTuple):
    features: list[Features]  # At strides 2 and 4.
    fits: list[PlaneFit]  # A small window at stride 1, and a small and a wide one at stride 2.
    rays: Rays
    measured: Float[Array, "b h w"]  # 1 or 0.
    log_depth: Float[Array, "b h w"]  # In units of `scale`, with the holes filled smoothly.
    scale: Float[Array, "b 1 1"]  # The harmonic mean of the measured depths; 0 if there are none.


def _squash(x: Array) -> Array:
    """Linear near 0, and bounded by ±3."""
    return x * jax.lax.rsqrt(1 + x * x / 9)


def _slope(inverse_depth: Array, axis: int, pixel: Array) -> Array:
    """The tangent of the surface's slant between each pixel and the next, if both are measured."""
    ahead = shift(inverse_depth, 1, axis)
    change = 2 * (inverse_depth - ahead) / jnp.maximum(inverse_depth + ahead, 1e-12)
    return jnp.where((ahead > 0) & (inverse_depth > 0), change / pixel, 0)


def _describe(fit: PlaneFit, inverse_depth: Array) -> list[Array]:
    offset = jnp.where(inverse_depth > 0, inverse_depth * invert(fit.inverse_depth) - 1, 0)
    return [*(fit.normal * jnp.minimum(8 * fit.support, 2)).parts, 2 * fit.support - 1, _squash(150 * offset)]


def color_cues(color: Float[Array, "b h w 3"]) -> Float[Array, "b h/2 w/2 20"]:
    """Brightness, tint, and relative steps in brightness, which show a crease in a black cabinet or a white wall."""
    red, green, blue = jnp.unstack(color, axis=-1)
    grey = (red + green + blue) / 3
    level, steps = grey + 0.08, []
    for axis in (RIGHT, DOWN):
        ahead = shift(level, 1, axis)
        steps.append(_squash(jnp.where(ahead > 0, 30 * (ahead - level) / (ahead + level), 0)))
    return stack_last(quarters([4 * grey - 2, 3 * (red - green) / level, 3 * (blue - green) / level, *steps]))


def depth_cues(inverse_depth: Float[Array, "b h w"], camera: Camera) -> Cues:
    measured = (inverse_depth > 0).astype(jnp.float32)
    count = measured.sum((1, 2), keepdims=True)
    scale = count * invert(inverse_depth.sum((1, 2), keepdims=True))
    fine = inverse_depth * scale
    half = pool_inverse_depth(fine, 2)
    quarter = pool_inverse_depth(half, 2)
    rays, half_rays, quarter_rays = (camera.resized(*x.shape[:0:-1]).rays() for x in (fine, half, quarter))
    fits = [fit_planes(fine, rays, 1), fit_planes(half, half_rays, 1), fit_planes(half, half_rays, 3)]
    log_depth = fill_holes(-jnp.log(jnp.where(fine > 0, fine, 1)), measured)

    slopes = _slope(fine, RIGHT, rays.right.x), _slope(fine, DOWN, rays.down.y)
    jumps = _squash(0.05 * jnp.hypot(*slopes))
    half_log_depth = mean_pool(log_depth, 2)
    cells = stack_last(
        [
            *quarters([1 - measured, *map(_squash, slopes), jumps]),
            *_describe(fits[1], half),
            *_describe(fits[2], half),
            *(2 * part for part in half_rays.direction.parts[:2]),
            _squash(2 * half_log_depth),
        ]
    )
    # In a hole, the way the fill slopes is all that tells the network what its own depth is added to.
    filled = jnp.exp(-mean_pool(half_log_depth, 2))
    wide = [
        *_describe(fit_planes(quarter, quarter_rays, 3), quarter),
        _squash(_slope(filled, RIGHT, quarter_rays.right.x) / 2),
        _squash(_slope(filled, DOWN, quarter_rays.down.y) / 2),
        100 * quarter_rays.right.x - 1.5,
    ]
    features = [cells, stack_last(wide)]
    return Cues(features, fits, rays, measured, log_depth, scale)
