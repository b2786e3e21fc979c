"""What a ray finds in a scene."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.light.raycast import Hit, cast
from sphere_normals.synthetic.light.textures import albedo, relief
from sphere_normals.synthetic.rooms.materials import Materials
from sphere_normals.synthetic.rooms.scene import Scene, take
from sphere_normals.synthetic.rooms.shapes import local_normal

_CLEARANCE = 2e-4  # Metres between a surface and the rays that leave it.


class Surface(NamedTuple):
    hit: Hit
    point: Vec3  # Lifted just off the surface.
    normal: Vec3
    albedo: Vec3
    emission: Vec3  # The sky's for a miss.
    material: Materials
    height: Array  # Of the relief.
    gradient: Vec3  # Of the relief.
    across: Array  # The place on the shape's face, from -1 to 1.
    up: Array


def trace(
    scene: Scene, origin: Vec3, direction: Vec3, active: Bool[Array, "..."] | bool = True, spread: Array | float = 0.0
) -> Surface:
    """The surfaces that rays of unit direction meet. `spread` is a ray's width in radians, which blurs textures."""
    hit = cast(scene.shapes, origin, direction, active)
    shape, material = take((scene.shapes, scene.materials), hit.shape)
    distance = jnp.where(hit.found, hit.distance, 1.0)
    point = origin + direction * distance
    local = shape.axes.inward(point - shape.center)
    facing = local_normal(shape, local, shape.axes.inward(direction))
    # A ray that misses, or starts inside a shape, meets no surface; any unit normal keeps the shading finite.
    normal = shape.axes.outward(facing).where(hit.found & (hit.distance > 0), -direction)

    def on_face(vector: Vec3) -> tuple[Array, Array]:
        """The two components that run along the face that was hit."""
        size = facing.map(jnp.abs)
        return jnp.where(size.x >= size.max(), vector.y, vector.x), jnp.where(size.z >= size.max(), vector.y, vector.z)

    footprint = spread * distance / jnp.sqrt(jnp.maximum(-normal.dot(direction), 0.05))
    height, pullback = jax.vjp(lambda at: relief(material, at, footprint), local)
    return Surface(
        hit,
        point + normal * _CLEARANCE,
        normal,
        albedo(material, *on_face(local), hit.shape, footprint).where(hit.found, 0.0),
        material.emission.where(hit.found, scene.sky),
        material,
        height,
        shape.axes.outward(pullback(jnp.ones_like(height))[0]),
        *on_face(local / (shape.half + 1e-6)),
    )


def fold(surface: Surface, direction: Vec3) -> Surface:
    """Slides each hit along its ray by the relief, and gives it the normal of the surface that this makes.

    For camera rays. Outlines and cast shadows stay those of the smooth shape.
    """
    normal, gradient = surface.normal, surface.gradient
    gradient -= normal * gradient.dot(normal)
    cosine = normal.dot(direction)
    folded = (normal * (1 + gradient.dot(direction)) - gradient * cosine).unit()
    return surface._replace(hit=surface.hit._replace(distance=surface.hit.distance + surface.height), normal=folded)
