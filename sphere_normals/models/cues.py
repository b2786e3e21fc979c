"""What the network is told about a frame. Nothing here changes when all depths are scaled.

The gains bring each cue's usual range to about ±2. Stored weights were trained with them, so none can change.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sphere_normals.compiling import stack_last
from sphere_normals.geometry.camera import Camera, Rays
from sphere_normals.geometry.filters import DOWN, RIGHT, shift
from sphere_normals.geometry.planes import PlaneFit, fit_planes, invert
from sphere_normals.geometry.pooling import fill_holes, mean_pool, pool_inverse_depth
from sphere_normals.models.layers import Affine, Features, Map, quarters

COLOR_CHANNELS = 5  # For each pixel.
DEPTH_CHANNELS = (29, 8)  # At strides 2 and 4.
SQUASH_BOUND = 3  # Outliers, such as the slope across a jump, must not swamp the other cues.

BRIGHTNESS = Affine(4, -2)
DARK_FLOOR = 0.08  # Added to the brightness that tints and steps are divided by, so that black does not amplify noise.
TINT_GAIN = 3
STEP_GAIN = 30  # A step of 7% in brightness gives 1.

SMALL_RADIUS = 1  # Of a plane fit's window.
WIDE_RADIUS = 3
SUPPORT = Affine(2, -1)
FIT_GAIN = 2  # The length of a fitted normal that has enough support.
FIT_RAMP = 8  # With less than a quarter of its window measured, it fades to 0.
RESIDUAL_GAIN = 150  # A pixel that is 0.7% of its depth off the window's mean gives 1.
JUMP_GAIN = 0.05  # The slopes' own cues saturate on slanted surfaces. This one does only at jumps.
RAY_GAIN = 2
LOG_DEPTH_GAIN = 2
FILL_SLOPE_UNIT = 2
PIXEL_ANGLE = Affine(100, -1.5)  # At stride 4. It gives 0 at a focal length of 267 pixels.


class Cues(NamedTuple):
    features: list[Features]  # At strides 2 and 4.
    fits: list[PlaneFit]  # A small window at stride 1, and a small and a wide one at stride 2.
    rays: Rays
    measured: Map  # 1 or 0.
    log_depth: Map  # In units of `scale`, with the holes filled smoothly.
    scale: Float[Array, "b 1 1"]  # The harmonic mean of the measured depths; 0 if there are none.


def _squash(x: Array) -> Array:
    """Linear near 0, and bounded by ±`SQUASH_BOUND`."""
    return x * jax.lax.rsqrt(1 + x * x / SQUASH_BOUND**2)


def _slopes(inverse_depth: Map, rays: Rays) -> list[Map]:
    """The tangent of the surface's slant to the next pixel right, and to the next down, if both are measured."""
    slopes = []
    for axis, pixel_angle in ((RIGHT, rays.right.x), (DOWN, rays.down.y)):
        ahead = shift(inverse_depth, 1, axis)
        change = 2 * (inverse_depth - ahead) / jnp.maximum(inverse_depth + ahead, 1e-12)
        slopes.append(jnp.where((ahead > 0) & (inverse_depth > 0), change / pixel_angle, 0))
    return slopes


def _describe(fit: PlaneFit, inverse_depth: Map) -> list[Map]:
    """A fit's normal, its support, and how far each pixel lies off it."""
    normal = fit.normal * jnp.minimum(FIT_RAMP * fit.support, FIT_GAIN)
    residual = jnp.where(inverse_depth > 0, inverse_depth * invert(fit.inverse_depth) - 1, 0)
    return [*normal.parts, SUPPORT(fit.support), _squash(RESIDUAL_GAIN * residual)]


def color_cues(color: Float[Array, "b h w 3"]) -> Float[Array, "b h/2 w/2 20"]:
    """Brightness, tint, and relative steps in brightness, which show a crease in a black cabinet or a white wall."""
    red, green, blue = jnp.unstack(color, axis=-1)
    grey = (red + green + blue) / 3
    level = grey + DARK_FLOOR
    tints = [TINT_GAIN * (channel - green) / level for channel in (red, blue)]
    steps = []
    for axis in (RIGHT, DOWN):
        ahead = shift(level, 1, axis)
        steps.append(_squash(jnp.where(ahead > 0, STEP_GAIN * (ahead - level) / (ahead + level), 0)))
    return stack_last(quarters([BRIGHTNESS(grey), *tints, *steps]))


def _pixel_cues(inverse_depth: Map, measured: Map, rays: Rays) -> list[Map]:
    """Holes, slopes and jumps of single pixels, four to a cell of stride 2."""
    slopes = _slopes(inverse_depth, rays)
    jumps = _squash(JUMP_GAIN * jnp.hypot(*slopes))
    return quarters([1 - measured, *map(_squash, slopes), jumps])


def _wide_cues(inverse_depth: Map, log_depth: Map, rays: Rays) -> list[Map]:
    """At stride 4. In a hole, the way the fill slopes is all that tells the network what its own depth is added to."""
    fit = fit_planes(inverse_depth, rays, WIDE_RADIUS)
    fill_slopes = [_squash(slope / FILL_SLOPE_UNIT) for slope in _slopes(jnp.exp(-log_depth), rays)]
    return [*_describe(fit, inverse_depth), *fill_slopes, PIXEL_ANGLE(rays.right.x)]


def depth_cues(inverse_depth: Map, camera: Camera) -> Cues:
    measured = (inverse_depth > 0).astype(jnp.float32)
    count = measured.sum((1, 2), keepdims=True)
    scale = count * invert(inverse_depth.sum((1, 2), keepdims=True))

    # Inverse depth in units of the scale, at strides 1, 2 and 4.
    fine = inverse_depth * scale
    half = pool_inverse_depth(fine, 2)
    quarter = pool_inverse_depth(half, 2)
    rays, half_rays, quarter_rays = (camera.for_shape(level.shape[1:]).rays() for level in (fine, half, quarter))

    fine_fit = fit_planes(fine, rays, SMALL_RADIUS)
    small_fit = fit_planes(half, half_rays, SMALL_RADIUS)
    wide_fit = fit_planes(half, half_rays, WIDE_RADIUS)
    log_depth = fill_holes(-jnp.log(jnp.where(fine > 0, fine, 1)), measured)
    half_log_depth = mean_pool(log_depth, 2)

    half_cues = [
        *_pixel_cues(fine, measured, rays),
        *_describe(small_fit, half),
        *_describe(wide_fit, half),
        RAY_GAIN * half_rays.direction.x,
        RAY_GAIN * half_rays.direction.y,
        _squash(LOG_DEPTH_GAIN * half_log_depth),
    ]
    features = [stack_last(half_cues), stack_last(_wide_cues(quarter, mean_pool(half_log_depth, 2), quarter_rays))]
    return Cues(features, [fine_fit, small_fit, wide_fit], rays, measured, log_depth, scale)
