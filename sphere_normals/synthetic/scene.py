"""A scene, and what a ray finds in it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.materials import Materials, albedo, relief
from sphere_normals.synthetic.raycast import Hit, cast
from sphere_normals.synthetic.shapes import Shapes, local_normal

_CLEARANCE = 2e-4  # Metres between a surface and the rays that leave it.


class Lights(NamedTuple):
    """The boxes that light comes from: glowing shapes, the sun among them, and openings to the sky."""

    boxes: Shapes  # (lights,)
    intensity: Vec3  # Radiance times mean projected area: the strength of a point light that stands in for it.
    share: Float[Array, "lights"]  # How often the path tracer aims at it. Sums to 1.


class Scene(NamedTuple):
    """Shapes, materials, labels and instances are (pieces, parts)."""

    shapes: Shapes
    materials: Materials
    labels: Int[Array, "pieces parts"]
    instances: Int[Array, "pieces parts"]
    lights: Lights
    sky: Vec3  # The radiance of every ray that leaves.


class Surface(NamedTuple):
    hit: Hit
    point: Vec3  # Lifted just off the surface.
    normal: Vec3
    albedo: Vec3
    emission: Vec3  # The sky's for a miss.
    material: Materials
    height: Array  # Of the relief.
    gradient: Vec3  # Of the relief.


def take[Record](record: Record, index: Int[Array, "..."]) -> Record:
    """Indexes every field of a record, flattened, in one gather."""
    fields, layout = jax.tree.flatten(record)
    rows = jnp.stack([field.ravel() for field in fields], 1).at[index].get(mode="clip")
    return jax.tree.unflatten(layout, jnp.unstack(rows, axis=-1))


def trace(
    scene: Scene, origin: Vec3, direction: Vec3, active: Bool[Array, "..."] | bool = True, spread: Array | float = 0.0
) -> Surface:
    """The surfaces that rays of unit direction meet. `spread` is a ray's width in radians, which blurs textures."""
    hit = cast(scene.shapes, origin, direction, active)
    shape, material = take((scene.shapes, scene.materials), hit.shape)
    distance = jnp.where(hit.found, hit.distance, 1.0)
    point = origin + direction * distance
    local = shape.axes.inward(point - shape.center)
    facing = local_normal(shape, local)
    # A ray that misses, or starts inside a shape, meets no surface; any unit normal keeps the shading finite.
    normal = shape.axes.outward(facing).where(hit.found & (hit.distance > 0), -direction)

    size = facing.map(jnp.abs)
    u = jnp.where(size.x >= size.max(), local.y, local.x)
    v = jnp.where(size.z >= size.max(), local.y, local.z)
    footprint = spread * distance / jnp.sqrt(jnp.maximum(-normal.dot(direction), 0.05))
    height, pullback = jax.vjp(lambda at: relief(material, at), local)
    return Surface(
        hit,
        point + normal * _CLEARANCE,
        normal,
        albedo(material, u, v, hit.shape, footprint).where(hit.found, 0.0),
        material.emission.where(hit.found, scene.sky),
        material,
        height,
        shape.axes.outward(pullback(jnp.ones_like(height))[0]),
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
