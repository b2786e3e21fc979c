"""The renderer's two primitives.

A rounded box has a radius of its own along each axis. Small radii give a box, radii equal to the half sizes an
ellipsoid, two of them a cylinder, and the cases between capsules, cushions and slabs. All are convex, so Newton's
method finds the first hit from the bounding box.

A turned shape, as from a lathe, may be hollow: cones, barrels, cups, bowls, plates, pipes and rings. The square of its
radius is quadratic in the height, so a ray meets it at the roots of a quadratic.
"""

import functools
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from sphere_normals.geometry.vector import Basis, Vec3

FAR = 1e9  # The distance of a miss.
_NEWTON_STEPS = 5
_TOLERANCE = 0.04  # In rounding radii, before the last step.
_SLACK = 1e-5  # Metres by which a ray may start before a bounding box, so that rounding loses no face of that box.


class Profile(NamedTuple):
    """A turned shape, in units of its half sizes. At height z the squared radius is waist + flare z + bulge z²."""

    waist: Array  # 0 for a rounded box.
    flare: Array
    bulge: Array
    bore: Array  # The hollow's radius over the shape's; 0 for a solid.
    floor: Array  # The height at which the hollow ends; under -1 for a pipe.

    def squared_radius(self, z: Array) -> Array:
        return self.waist + (self.flare + self.bulge * z) * z


BOXY = Profile(*[0.0] * len(Profile._fields))  # type: ignore[arg-type]


class Shapes(NamedTuple):
    center: Vec3
    axes: Basis
    half: Vec3  # 0 in an unused slot.
    radius: Vec3  # Positive.
    profile: Profile = BOXY

    def extent(self) -> Vec3:
        """Half the size of the axis-aligned box that holds each shape."""
        absolute = Basis(*(axis.map(jnp.abs) for axis in (self.axes.x, self.axes.y, self.axes.z)))
        return absolute.outward(self.half)

    def only(self, kept: Bool[Array, "..."]) -> "Shapes":
        return self._replace(half=self.half.where(kept, 0.0))


def reciprocal(direction: Vec3) -> Vec3:
    return direction.map(lambda part: 1 / jnp.where(jnp.abs(part) < 1e-12, 1e-12, part))


def box_span(origin: Vec3, inverse_direction: Vec3, half: Vec3) -> tuple[Array, Array]:
    """Where a ray enters and leaves a box centred on 0. It misses if it leaves first."""
    middle = -origin * inverse_direction
    reach = half * inverse_direction.map(jnp.abs)
    return jnp.maximum((middle - reach).max(), 0), (middle + reach).min()


def _excess(shapes: Shapes, point: Vec3) -> Vec3:
    """How far a local point lies outside the unrounded core, in radii. Its length is 1 on the surface."""
    core = shapes.half - shapes.radius
    return (point - point.map(jnp.clip, -core, core)) * shapes.radius.map(jnp.reciprocal)


def _hit_rounded(shapes: Shapes, origin: Vec3, direction: Vec3, distance: Array) -> Array:
    """From `distance`, where the local ray enters the bounding box."""
    pace = direction * shapes.radius.map(jnp.reciprocal)
    for _ in range(_NEWTON_STEPS):
        excess = _excess(shapes, origin + direction * distance)
        over = jnp.maximum(excess.dot(excess) - 1, 0)
        descent = -excess.dot(pace)
        # Newton's step is (level² - level) / descent. This polynomial stays just under that, and needs no root.
        # A convex level that has stopped falling never reaches 1; the tiny divisor sends that ray out of the box.
        distance = jnp.minimum(distance + over * (0.5 + over / 16) / jnp.maximum(descent, 1e-9), 1e4)
    return jnp.where(over < 2 * _TOLERANCE, distance, FAR)


def _hit_turned(profile: Profile, origin: Vec3, direction: Vec3) -> Array:
    """The nearest of the ray's meetings with two walls and three level faces, in units of the half sizes."""

    def wall(scale: Array | float, lowest: Array | float) -> list[Array]:
        """The wall of `scale` times the radius, from a height up."""
        square = direction.x**2 + direction.y**2 - scale**2 * profile.bulge * direction.z**2
        widening = (profile.flare / 2 + profile.bulge * origin.z) * direction.z
        linear = origin.x * direction.x + origin.y * direction.y - scale**2 * widening
        constant = origin.x**2 + origin.y**2 - scale**2 * profile.squared_radius(origin.z)
        discriminant = linear**2 - square * constant
        # This form of the two roots subtracts no like numbers.
        pivot = -linear - jnp.copysign(jnp.sqrt(jnp.maximum(discriminant, 1e-20)), linear)
        roots = pivot / (square + 1e-20), constant / pivot
        heights = [origin.z + direction.z * root for root in roots]
        return [
            jnp.where((discriminant > 0) & (scale > 0) & (height >= lowest) & (height <= 1), root, FAR)
            for root, height in zip(roots, heights, strict=True)
        ]

    def face(height: Array | float, inner: Array | float, outer: Array | float) -> Array:
        """A level ring, between two multiples of the radius."""
        distance = (height - origin.z) * reciprocal(direction).z
        point = origin + direction * distance
        spread = point.x**2 + point.y**2
        squared_radius = profile.squared_radius(jnp.asarray(height))
        return jnp.where((spread >= inner**2 * squared_radius) & (spread < outer**2 * squared_radius), distance, FAR)

    is_pipe = profile.floor < -1
    meetings = [
        *wall(1.0, -1.0),
        *wall(profile.bore, jnp.maximum(profile.floor, -1)),
        face(1.0, profile.bore, 1.0),
        face(-1.0, jnp.where(is_pipe, profile.bore, 0), 1.0),
        face(profile.floor, 0.0, jnp.where(is_pipe, 0, profile.bore)),
    ]
    return functools.reduce(jnp.minimum, [jnp.where(meeting > 0, meeting, FAR) for meeting in meetings])


def _per_half(shapes: Shapes) -> Vec3:
    return shapes.half.map(lambda half: 1 / jnp.maximum(half, 1e-6))


def intersect(shapes: Shapes, origin: Vec3, direction: Vec3) -> Float[Array, "..."]:
    """The distance along each ray to its shape: 0 from inside a rounded box, and `FAR` for a miss."""
    origin, direction = shapes.axes.inward(origin - shapes.center), shapes.axes.inward(direction)
    enters, leaves = box_span(origin, reciprocal(direction), shapes.half)
    start = jnp.maximum(enters - _SLACK, 0)
    per_half = _per_half(shapes)
    turned = start + _hit_turned(shapes.profile, (origin + direction * start) * per_half, direction * per_half)
    distance = jnp.where(shapes.profile.waist > 0, turned, _hit_rounded(shapes, origin, direction, enters))
    return jnp.where((enters < leaves) & (distance < leaves + _SLACK), distance, FAR)


def _turned_normal(shapes: Shapes, local_point: Vec3) -> Vec3:
    """That of the wall or level face nearest to the point, on either of its sides."""
    profile = shapes.profile
    per_half = _per_half(shapes)
    point = local_point * per_half
    spread = jnp.hypot(point.x, point.y)
    radius = jnp.sqrt(jnp.maximum(profile.squared_radius(point.z), 1e-12))
    to_outer, to_inner = jnp.abs(spread - radius), jnp.abs(spread - profile.bore * radius)
    to_floor = jnp.where(spread < profile.bore * radius, jnp.abs(point.z - profile.floor), FAR)
    to_face = jnp.minimum(jnp.abs(jnp.abs(point.z) - 1), to_floor) * shapes.half.z
    on_wall = jnp.minimum(to_outer, to_inner) * shapes.half.x < to_face

    scale = jnp.where(to_outer < to_inner, 1, profile.bore)
    gradient = Vec3(point.x, point.y, -(scale**2) * (profile.flare / 2 + profile.bulge * point.z)) * per_half
    return gradient.unit().where(on_wall, Vec3.of((0, 0, 1)))


def local_normal(shapes: Shapes, local_point: Vec3, local_direction: Vec3) -> Vec3:
    """At a hit, on the side that the ray came from."""
    turned = _turned_normal(shapes, local_point)
    turned = turned.where(turned.dot(local_direction) < 0, -turned)
    return turned.where(shapes.profile.waist > 0, (_excess(shapes, local_point) / shapes.radius).unit())
