"""Depth from one camera, as another camera beside it would have measured it."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.planes import invert
from sphere_normals.geometry.vector import Basis, Vec3

_INTERPOLATED_STEP = 0.06  # Neighbours whose inverse depths differ by a larger share are not interpolated.
_MOST_CORRECTION = 2 * _INTERPOLATED_STEP  # A look-up that changes the scattered depth by more has hit another surface.
_LOOK_UPS = 2  # Each moves the point along its ray, and so changes where the next one looks.
_TOO_NEAR_METRES = (0.1, 0.13, 0.17, 0.25, 0.5)  # Where things may lie that are nearer than a sensor measures.
_TOO_FAR_METRES = 100.0  # So far that the two cameras' baseline no longer matters.
_CORNERS = tuple(itertools.product((0, 1), repeat=2))


def _at(image: Float[Array, "h w"], column: Array, row: Array) -> Array:
    """The values at whole positions, and 0 outside the image."""
    place = row.astype(jnp.int32), column.astype(jnp.int32)
    return image.at[place].get(mode="fill", fill_value=0, wrap_negative_indices=False)


def _sample(inverse_depth: Float[Array, "h w"], column: Array, row: Array) -> Array:
    """Bilinear where four neighbours lie on one surface, which is exact for planes; elsewhere the nearest."""
    left, top = jnp.floor(column), jnp.floor(row)
    nearest = _at(inverse_depth, jnp.round(column), jnp.round(row))
    corners = jnp.stack([_at(inverse_depth, left + x, top + y) for x, y in _CORNERS])
    weights = jnp.stack([jnp.abs((1 - x - column + left) * (1 - y - row + top)) for x, y in _CORNERS])
    smooth = (jnp.abs(corners - nearest) < _INTERPOLATED_STEP * nearest).all(0)
    return jnp.where(smooth, (weights * corners).sum(0), nearest)


@jax.jit
def register_depth(
    depth: Float[Array, "h w"], source: Camera, target: Camera, target_from_source: Float[Array, "4 4"]
) -> Float[Array, "H W"]:
    """The depth on the grid of `target`, whose pixels should span about the same angle. What `source` missed is 0.

    Scattering into a z-buffer tells which surface each pixel sees. Looking that point up again in the source then
    gives its exact depth, without the cracks and stairs of scattering alone.
    """
    axes = Basis.of(target_from_source[:3, :3])
    origin = Vec3.of(target_from_source[:3, 3])
    points = axes.outward(source.rays().direction * depth) + origin
    column, row = (jnp.floor(place).astype(jnp.int32) for place in target.project(points))
    front = jnp.zeros((target.height, target.width))
    for x, y in _CORNERS:
        front = front.at[row + y, column + x].max(invert(points.z) * (depth > 0), wrap_negative_indices=False)

    exact = guess = invert(front)
    for _ in range(_LOOK_UPS):
        seen = axes.inward(target.rays().direction * exact - origin)
        measured = invert(_sample(invert(depth), *source.project(seen))) * (exact > 0)
        exact = (axes.outward(seen * (measured * invert(seen.z))).z + origin.z) * (measured > 0)
    return jnp.where(jnp.abs(exact - guess) < _MOST_CORRECTION * guess, exact, 0)


@jax.jit
def _register_range_limits(
    depth: Float[Array, "h w"], source: Camera, target: Camera, target_from_source: Float[Array, "4 4"]
) -> Float[Array, "H W"]:
    """-inf and +inf on the grid of `target`, and else 0. Their distance is unknown, so each that may be is tried."""
    axes = Basis.of(target_from_source[:3, :3])
    origin = Vec3.of(target_from_source[:3, 3])
    rays = target.unproject(*target.pixels())

    def sensed_at(metres: float) -> Array:
        column, row = source.project(axes.inward(rays * metres - origin))
        return _at(depth, jnp.round(column), jnp.round(row))

    is_too_near = jnp.stack([sensed_at(metres) == -jnp.inf for metres in _TOO_NEAR_METRES]).any(0)
    return jnp.select([is_too_near, sensed_at(_TOO_FAR_METRES) == jnp.inf], [-jnp.inf, jnp.inf], 0)


def depth_in_view(
    depth: Float[np.ndarray, "h w"], source: Camera, view: Camera, view_from_source: Float[np.ndarray, "4 4"]
) -> Float[np.ndarray, "H W"]:
    """The depth in another camera's view, at about its own angular resolution. -inf and +inf carry over to holes."""
    scale = min(float(source.matrix[0, 0] / view.matrix[0, 0]), 1)
    target = view.resized(max(round(scale * view.width), 1), max(round(scale * view.height), 1))
    is_out_of_range = np.isinf(depth)
    moved = np.array(register_depth(np.where(is_out_of_range, 0, depth), source, target, view_from_source))
    if not is_out_of_range.any():
        return moved
    return np.where(moved > 0, moved, _register_range_limits(depth, source, target, view_from_source))
