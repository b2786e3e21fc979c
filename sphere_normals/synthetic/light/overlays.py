"""What is laid over the lit picture of the opaque room: photographs, glowing screens, and glass.

These are composed in the image, at any quality. So they are seen directly, but not in mirrors, and cast no shadows.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from sphere_normals.geometry.vector import Basis, Vec3
from sphere_normals.synthetic.fields import pixel_size, warp
from sphere_normals.synthetic.light import shading
from sphere_normals.synthetic.light.reflectance import mirrored
from sphere_normals.synthetic.light.surfaces import SurfacePoints, fold, trace, trace_plainly
from sphere_normals.synthetic.luck import Luck
from sphere_normals.synthetic.rooms.scene import Scene, take

MIRROR_GLOSS = 0.85  # Anything glossier is a mirror.
_SKY_DISTANCE = 30.0  # Metres; more than any depth camera reaches.
_MEAN_POWER = 0.3  # The lower it is, the less a few bright pixels count.
_GLASS_REFLECTANCE = 0.04  # Head on, at a refractive index of 1.5.


class Glazed(NamedTuple):
    surface: SurfacePoints  # The first of each ray, glass included.
    radiance: Vec3
    phantom_distance: Array  # How far light goes, past glass or a mirror, before it is scattered. 0 elsewhere.


def typical_radiance(radiance: Vec3) -> Vec3:
    """A mean that lamps and windows hardly move."""
    return radiance.map(lambda channel: jnp.mean((channel.clip(0, 50) + 1e-6) ** _MEAN_POWER) ** (1 / _MEAN_POWER))


def with_pictures(surface: SurfacePoints, radiance: Vec3) -> Vec3:
    """Prints and screens may show a photograph, which must not be taken for relief. It is of this very view."""
    height, width = radiance.x.shape
    typical = typical_radiance(radiance).sum() / 3
    row = (height - 1) * (1 - surface.up.clip(-1, 1)) / 2
    column = (width - 1) * (1 + surface.across.clip(-1, 1)) / 2
    shown = take(radiance, row.astype(jnp.int32) * width + column.astype(jnp.int32))
    color = (shown / (shown + 2.5 * typical)).where(surface.material.photograph > 0, surface.albedo)
    repainted = radiance * (color + 0.03) / (surface.albedo + 0.03)  # The offset spares highlights on black.
    return (repainted + color * 3 * typical * surface.material.backlight).where(surface.hit.found, radiance)


def _slant(wall: SurfacePoints, direction: Vec3) -> Array:
    """0 for a wall that is seen head on, and 1 edge on."""
    return (1 - jnp.abs(wall.normal.dot(direction))).clip(0, 1)


def _reflectance(wall: SurfacePoints, direction: Vec3) -> Array:
    """Schlick's Fresnel term, for both faces of a thin wall."""
    once = _GLASS_REFLECTANCE + (1 - _GLASS_REFLECTANCE) * _slant(wall, direction) ** 5
    return 2 * once / (1 + once)


def _highlights(scene: Scene, wall: SurfacePoints, direction: Vec3) -> Vec3:
    return shading.local(scene, wall._replace(albedo=wall.albedo * 0, emission=wall.emission * 0), direction)


def with_glass(
    key: PRNGKeyArray, scene: Scene, eye: Vec3, axes: Basis, direction: Vec3, behind: SurfacePoints, radiance: Vec3
) -> Glazed:
    """Each ray's first and last wall of glass bend, dim and veil what is `behind` them, and reflect the room."""
    luck = Luck(key)
    pixel = pixel_size(*radiance.x.shape)
    first = fold(trace(scene.glass(), eye, direction, spread=0.003 / pixel), direction)
    first = first._replace(albedo=first.material.color)  # Glass has no pattern.
    is_glass = first.hit.found & (first.hit.distance < behind.hit.distance)
    surface = jax.tree.map(lambda near, far: jnp.where(is_glass, near, far), first, behind)
    beyond = jnp.minimum(behind.hit.distance, _SKY_DISTANCE)
    last = trace_plainly(scene.glass(), eye + direction * beyond, -direction, is_glass)
    last = last._replace(normal=-last.normal)

    is_mirror = surface.hit.found & (surface.material.gloss > MIRROR_GLOSS)
    onward = mirrored(direction, surface.normal)
    reflected = trace_plainly(scene.opaque(), surface.point, onward, is_glass | is_mirror)

    thickness = luck.log_between(0.4, 9)  # From a thin shell to full of water.
    bend = axes.inward(first.normal + direction) * thickness * pixel
    seen = radiance.map(lambda channel: warp(channel, -bend.x, -bend.y, order=1))
    tint = first.albedo / (first.albedo.max() + 1e-6)
    milk = typical_radiance(radiance) * luck.log_between(0.8, 4)
    # Edge on, light is trapped inside the wall, and an outline turns darker or brighter than what is behind it.
    outline = milk * luck.log_between(0.1, 2)
    narrowness = luck.between(1.8, 5)
    for wall, strength in ((last, luck.between(0.3, 1)), (first, 1.0)):
        seen += (outline - seen) * strength * _slant(wall, direction) ** narrowness
        seen = seen * tint + _highlights(scene, wall, direction) * strength
    seen += (milk * tint - seen) * (1 - first.material.clarity).clip(0, 1)
    seen += (shading.glimpse(scene, reflected, onward) - seen) * _reflectance(first, direction) * luck.between(0.3, 1)

    in_mirror = surface.hit.distance + jnp.minimum(reflected.hit.distance, _SKY_DISTANCE)
    return Glazed(surface, seen.where(is_glass, radiance), jnp.where(is_glass, beyond, in_mirror * is_mirror))
