"""Depth from one camera, as another camera beside it would have measured it."""

import itertools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.planes import invert
from sphere_normals.geometry.vector import Basis, Vec3

_SAME_SURFACE = 0.06
_CORNERS = tuple(itertools.product((0, 1), repeat=2))


def _sample(inverse_depth: Float[Array, "h w"], column: Array, row: Array) -> Array:
    """Bilinear where four neighbours lie on one surface, which is exact for planes; elsewhere the nearest."""

    def at(columns: Array, rows: Array) -> Array:
        place = rows.astype(jnp.int32), columns.astype(jnp.int32)
        return inverse_depth.at[place].get(mode="fill", fill_value=0, wrap_negative_indices=False)

    left, top, nearest = jnp.floor(column), jnp.floor(row), at(jnp.round(column), jnp.round(row))
    corners = jnp.stack([at(left + x, top + y) for x, y in _CORNERS])
    weights = jnp.stack([jnp.abs((1 - x - column + left) * (1 - y - row + top)) for x, y in _CORNERS])
    smooth = (jnp.abs(corners - nearest) < _SAME_SURFACE * nearest).all(0)
    return jnp.where(smooth, (weights * corners).sum(0), nearest)


@jax.jit
def register_depth(
    depth: Float[Array, "h w"], source: Camera, target: Camera, target_from_source: Float[Array, "4 4"]
) -> Float[Array, "H W"]:
    """The depth on the grid of `target`, whose pixels should span about the same angle. What `source` missed is 0.

    Scattering into a z-buffer tells which surface each pixel sees. Looking that point up again in the source then
    gives its exact depth, without the cracks and stairs of scattering alone.
    """
    axes, origin = Basis.of(target_from_source[:3, :3]), Vec3.of(target_from_source[:3, 3])
    points = axes.outward(source.rays().direction * depth) + origin
    column, row = (jnp.floor(place).astype(jnp.int32) for place in target.project(points))
    front = jnp.zeros((target.height, target.width))
    for x, y in _CORNERS:
        front = front.at[row + y, column + x].max(invert(points.z) * (depth > 0), wrap_negative_indices=False)

    exact = guess = invert(front)
    for _ in range(2):
        seen = axes.inward(target.rays().direction * exact - origin)
        measured = invert(_sample(invert(depth), *source.project(seen))) * (exact > 0)
        exact = (axes.outward(seen * (measured * invert(seen.z))).z + origin.z) * (measured > 0)
    return jnp.where(jnp.abs(exact - guess) < 2 * _SAME_SURFACE * guess, exact, 0)
