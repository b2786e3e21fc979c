"""The renderer's one primitive: a box whose edges are rounded by a radius of its own along each axis.

Small radii give a box, radii equal to the half sizes an ellipsoid, two of them a cylinder, and the cases between
capsules, cushions and slabs. All are convex, so Newton's method finds the first hit from the bounding box.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from sphere_normals.geometry.vector import Basis, Vec3

FAR = 1e9  # The distance of a miss.
_NEWTON_STEPS = 5
_TOLERANCE = 0.04  # In rounding radii, before the last step.


class Shapes(NamedTuple):
    center: Vec3
    axes: Basis
    half: Vec3  # 0 in an unused slot.
    radius: Vec3  # Positive.

    def extent(self) -> Vec3:
        """Half the size of the axis-aligned box that holds each shape."""
        absolute = Basis(*(axis.map(jnp.abs) for axis in (self.axes.x, self.axes.y, self.axes.z)))
        return absolute.outward(self.half)


def reciprocal(direction: Vec3) -> Vec3:
    return direction.map(lambda part: 1 / jnp.where(jnp.abs(part) < 1e-12, 1e-12, part))


def box_span(origin: Vec3, inverse_direction: Vec3, half: Vec3) -> tuple[Array, Array]:
    """Where a ray enters and leaves a box centred on 0. It misses if it leaves first."""
    middle, reach = -origin * inverse_direction, half * inverse_direction.map(jnp.abs)
    return jnp.maximum((middle - reach).max(), 0), (middle + reach).min()


def _excess(shapes: Shapes, point: Vec3) -> Vec3:
    """How far a local point lies outside the unrounded core, in radii. Its length is 1 on the surface."""
    core = shapes.half - shapes.radius
    return (point - point.map(jnp.clip, -core, core)) * shapes.radius.map(jnp.reciprocal)


def intersect(shapes: Shapes, origin: Vec3, direction: Vec3) -> Float[Array, "..."]:
    """The distance along each ray to its shape: 0 from inside, and `FAR` for a miss."""
    origin, direction = shapes.axes.inward(origin - shapes.center), shapes.axes.inward(direction)
    distance, leaves = box_span(origin, reciprocal(direction), shapes.half)
    pace = direction * shapes.radius.map(jnp.reciprocal)
    for _ in range(_NEWTON_STEPS):
        excess = _excess(shapes, origin + direction * distance)
        over, descent = jnp.maximum(excess.dot(excess) - 1, 0), -excess.dot(pace)
        # Newton's step is (level² - level) / descent. This polynomial stays just under that, and needs no root.
        # A convex level that has stopped falling never reaches 1; the tiny divisor sends that ray past `leaves`.
        distance = jnp.minimum(distance + over * (0.5 + over / 16) / jnp.maximum(descent, 1e-9), 1e4)
    return jnp.where((over < 2 * _TOLERANCE) & (distance < leaves), distance, FAR)


def local_normal(shapes: Shapes, local_point: Vec3) -> Vec3:
    return (_excess(shapes, local_point) / shapes.radius).unit()
