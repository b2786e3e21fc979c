"""What a ray finds in a scene."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from sphere_normals.compiling import stored
from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.light.raycast import Hit, cast
from sphere_normals.synthetic.light.textures import albedo, relief
from sphere_normals.synthetic.rooms.materials import Materials
from sphere_normals.synthetic.rooms.scene import Scene, take
from sphere_normals.synthetic.rooms.shapes import Shapes, local_normal

_CLEARANCE = 2e-4  # Metres between a surface and the rays that leave it.


class SurfacePoints(NamedTuple):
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


class _Contact(NamedTuple):
    """Where rays meet their shapes."""

    hit: Hit
    shape: Shapes
    material: Materials
    point: Vec3
    normal: Vec3
    local: Vec3  # The point, in the shape's own axes.
    facing: Vec3  # The normal, likewise.


def _contact(scene: Scene, origin: Vec3, direction: Vec3, active: Bool[Array, "..."] | bool) -> _Contact:
    hit = cast(scene.shapes, origin, direction, active)
    shape, material = take((scene.shapes, scene.materials), hit.shape)
    point = origin + direction * jnp.where(hit.found, hit.distance, 1.0)
    local = stored(shape.axes.inward(point - shape.center))
    facing = stored(local_normal(shape, local, shape.axes.inward(direction)))
    # A ray that misses, or starts inside a shape, meets no surface; any unit normal keeps the shading finite.
    normal = stored(shape.axes.outward(facing).where(hit.found & (hit.distance > 0), -direction))
    return _Contact(hit, shape, material, point, normal, local, facing)


def _plain(scene: Scene, contact: _Contact) -> SurfacePoints:
    found = contact.hit.found
    material = contact.material
    zero = jnp.zeros_like(contact.hit.distance)
    return SurfacePoints(
        hit=contact.hit,
        point=contact.point + contact.normal * _CLEARANCE,
        normal=contact.normal,
        albedo=((material.color + material.accent) / 2).where(found, 0.0),
        emission=material.emission.where(found, scene.sky),
        material=material,
        height=zero,
        gradient=Vec3(zero, zero, zero),
        across=zero,
        up=zero,
    )


def trace_plainly(
    scene: Scene, origin: Vec3, direction: Vec3, active: Bool[Array, "..."] | bool = True
) -> SurfacePoints:
    """Without patterns and relief, which are most of the work."""
    return _plain(scene, _contact(scene, origin, direction, active))


def trace(
    scene: Scene, origin: Vec3, direction: Vec3, active: Bool[Array, "..."] | bool = True, spread: Array | float = 0.0
) -> SurfacePoints:
    """The surfaces that rays of unit direction meet. `spread` is a ray's width in radians, which blurs textures."""
    contact = _contact(scene, origin, direction, active)
    hit = contact.hit
    shape = contact.shape
    material = contact.material
    local = contact.local

    def on_face(vector: Vec3) -> tuple[Array, Array]:
        """The two components that run along the face that was hit."""
        size = contact.facing.map(jnp.abs)
        return jnp.where(size.x >= size.max(), vector.y, vector.x), jnp.where(size.z >= size.max(), vector.y, vector.z)

    cosine = jnp.maximum(-contact.normal.dot(direction), 0.05)
    footprint = spread * jnp.where(hit.found, hit.distance, 1.0) / jnp.sqrt(cosine)
    height, pullback = jax.vjp(lambda at: relief(material, at, footprint), local)
    across, up = on_face(local / (shape.half + 1e-6))
    return _plain(scene, contact)._replace(
        albedo=stored(albedo(material, *stored(on_face(local)), hit.shape, footprint)).where(hit.found, 0.0),
        height=height,
        gradient=shape.axes.outward(stored(pullback(jnp.ones_like(height))[0])),
        across=across,
        up=up,
    )


def fold(surface: SurfacePoints, direction: Vec3) -> SurfacePoints:
    """Slides each hit along its ray by the relief, and gives it the normal of the surface that this makes.

    For camera rays. Outlines and cast shadows stay those of the smooth shape.
    """
    normal = surface.normal
    gradient = surface.gradient
    gradient -= normal * gradient.dot(normal)
    cosine = normal.dot(direction)
    folded = (normal * (1 + gradient.dot(direction)) - gradient * cosine).unit()
    return surface._replace(
        hit=surface.hit._replace(distance=surface.hit.distance + surface.height), normal=stored(folded)
    )
