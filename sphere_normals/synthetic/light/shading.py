"""Lighting without path tracing: the two plain qualities of PBRS, and the quick one that training uses."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sphere_normals.geometry.filters import DOWN, RIGHT, Gates, gated_mean, shift
from sphere_normals.geometry.pooling import repeat
from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.fields import pixel_size
from sphere_normals.synthetic.light.raycast import cast
from sphere_normals.synthetic.light.reflectance import mirrored, reflect, scatter
from sphere_normals.synthetic.light.surfaces import SurfacePoints, trace
from sphere_normals.synthetic.luck import Luck
from sphere_normals.synthetic.rooms.scene import Scene, take

_CASTERS = (0, 1, 2)  # The lights that cast shadows: the window, and the two strongest of the sun and the lamps.
_INDOOR_METRES = 30  # From the room's middle. Only the sun lies further.
_AMBIENT_SHARE = 0.03  # Of the indoor lights' intensity.
_LEAST_ROUGHNESS = 0.12  # Under a point light, a wider highlight stands in for the light's size.
_CREASE_COST = 5  # What a gate's logarithm loses for a unit of change in the normal,
_JUMP_COST = 200  # and for a step off the surface as long as the distance to it.
_LEAST_GLOSS = 0.03  # Duller surfaces are not worth a ray for their reflection.
_BRIGHTEST_GLIMPSE = 20.0  # Else a lamp, seen by one ray in four, would flood a blurred reflection.


def directional(surface: SurfacePoints, direction: Vec3) -> Vec3:
    """A head light and two fixed directional lights, with no shadows."""
    lights = ((-direction, 0.5), (Vec3.of((0.48, 0.36, 0.8)), 0.4), (Vec3.of((-0.6, -0.64, -0.48)), 0.2))
    light = 0.15 + sum(strength * jnp.maximum(surface.normal.dot(toward), 0) for toward, strength in lights)
    return (surface.albedo * light).where(surface.hit.found, 1.0)


def _toward(scene: Scene, light: Array | int, surface: SurfacePoints) -> tuple[Vec3, Array, Vec3]:
    """Seen as a point: a light's direction, the free distance to it, and the irradiance that it gives."""
    box, intensity = take((scene.lights.boxes, scene.lights.intensity), jnp.asarray(light))
    offset = box.center - surface.point
    size = box.half.length()
    distance = offset.length()
    return offset / distance, distance - size, intensity / (distance**2 + size**2 + 0.3)


def _indoor_intensity(scene: Scene) -> Vec3:
    return scene.lights.intensity.where(scene.lights.boxes.center.length() < _INDOOR_METRES, 0.0)


def ambient_light(scene: Scene) -> Vec3:
    """Roughly the radiance that the lights leave on the walls of a room."""
    return _indoor_intensity(scene).map(jnp.sum) * _AMBIENT_SHARE


def _point_light(scene: Scene, light: Array | int, surface: SurfacePoints, direction: Vec3) -> Vec3:
    toward, _, irradiance = _toward(scene, light, surface)
    broad = surface.material._replace(roughness=jnp.maximum(surface.material.roughness, _LEAST_ROUGHNESS))
    return reflect(surface._replace(material=broad), -direction, toward)[0] * irradiance


def _from_all_lights(
    scene: Scene, surface: SurfacePoints, direction: Vec3, reaching: Float[Array, "lights ..."]
) -> Vec3:
    """The radiance that they cause, given how much of each reaches the surface."""

    def add(light: Array, radiance: Vec3) -> Vec3:
        return radiance + _point_light(scene, light, surface, direction) * reaching[light]

    return jax.lax.fori_loop(0, len(reaching), add, surface.normal * 0)


def local(scene: Scene, surface: SurfacePoints, direction: Vec3) -> Vec3:
    """The room's lamps and its window as point lights, with no shadows."""
    scene = scene._replace(lights=scene.lights._replace(intensity=_indoor_intensity(scene)))
    direct = _from_all_lights(scene, surface, direction, jnp.ones(len(scene.lights.share)))
    return surface.emission + surface.albedo * ambient_light(scene) + direct.where(surface.hit.found, 0.0)


def surface_gates(surface: SurfacePoints, reach: Array | float) -> Gates:
    """Gates that let light travel about `reach` pixels over a surface, and neither across creases nor jumps."""

    def gate(axis: int) -> Array:
        normal, point = (vector.map(lambda part: shift(part, 1, axis)) for vector in (surface.normal, surface.point))
        step = jnp.abs((point - surface.point).dot(normal)) / surface.hit.distance.clip(0.1, 20)
        return jnp.exp(-1 / reach - _CREASE_COST * (normal - surface.normal).length() - _JUMP_COST * step)

    return Gates(gate(RIGHT), gate(DOWN))


class _Blocked(NamedTuple):
    """What other things do to the light that reaches each pixel."""

    lit: list[Array]  # For each of `_CASTERS`, from 0 in its shadow to 1.
    openness: Array  # From 0 in a crack to 1 in the open.
    bounced: Vec3  # The mean colour of what is near, times the share of the view that it takes.


def _spread(samples: Sequence[Array], *rounds: Gates) -> list[Array]:
    """From every second row and column to all. Only pixels that cast a ray have weight, so nothing crosses an edge."""
    height, width = rounds[0].right.shape
    sampled = jnp.full((height, width), 1e-3).at[::2, ::2].set(1.0)
    return gated_mean([repeat(image * 1.0, 2)[:height, :width] for image in samples], sampled, *rounds)


def _blocked(luck: Luck, scene: Scene, surface: SurfacePoints, coarse: SurfacePoints, direction: Vec3) -> _Blocked:
    """One ray to each caster, and one in any direction, from the `coarse` pixels."""
    found = coarse.hit.found
    rays = Luck(luck.key(), coarse.hit.found.shape)
    toward, free, _ = _toward(scene, jnp.array(_CASTERS)[:, None, None], coarse)
    facing = found & (coarse.normal.dot(toward) > 0)
    wobble = Vec3(rays.normal(), rays.normal(), rays.normal()) * luck.log_between(0.03, 0.3) / jnp.maximum(free, 1)
    matte = coarse._replace(material=coarse.material._replace(gloss=jnp.zeros(found.shape)))
    anywhere = scatter(rays, matte, -direction)
    headings = (toward + wobble).map(lambda shadow, any_way: jnp.concatenate([shadow, any_way[None]]), anywhere)
    hit = cast(scene.shapes, coarse.point, headings, jnp.concatenate([facing, found[None]]))

    pixel = pixel_size(*surface.hit.found.shape)
    lit = _spread(list(facing & (hit.distance[:-1] > free)), surface_gates(surface, pixel * luck.log_between(1, 4)))
    openness = jnp.minimum(hit.distance[-1] / luck.log_between(0.3, 1.2), 1)
    bounced = take(scene.materials.color, hit.shape[-1]) * (1 - openness)
    openness, *colors = _spread([openness, *bounced.parts], *[surface_gates(surface, 4 * pixel**0.5)] * 2)
    return _Blocked(lit, openness, Vec3(*colors))


def glimpse(scene: Scene, surface: SurfacePoints, direction: Vec3) -> Vec3:
    """Roughly the radiance of a surface that is seen in a reflection."""
    unshadowed = local(scene, surface, direction).map(jnp.minimum, _BRIGHTEST_GLIMPSE)
    return unshadowed * 0.8  # A fifth of it would lie in shadow.


def shadowed(key: PRNGKeyArray, scene: Scene, surface: SurfacePoints, direction: Vec3) -> Vec3:
    """Point lights with soft shadows, one diffuse and one mirror bounce, for about one more ray a pixel."""
    luck = Luck(key)
    coarse, coarse_direction = jax.tree.map(lambda field: field[::2, ::2], (surface, direction))
    blocked = _blocked(luck, scene, surface, coarse, coarse_direction)

    ambient = ambient_light(scene) * luck.log_between(0.1, 1.8)
    brighter_side = Vec3(luck.between(-0.35, 0.35), luck.between(-0.35, 0.25), luck.between(0, 0.5))
    surroundings = blocked.bounced * luck.between(0.2, 0.9) + blocked.openness + 0.05
    diffuse = surface.albedo * (1 - surface.material.gloss)
    radiance = diffuse * ambient * surroundings * (1 + surface.normal.dot(brighter_side))
    reaching = [lit * luck.log_between(0.6, 3) for lit in blocked.lit]
    reaching += [blocked.openness * luck.share() for _ in scene.lights.share[len(_CASTERS) :]]
    radiance += _from_all_lights(scene, surface, direction, jnp.stack(reaching))

    is_glossy = coarse.hit.found & (coarse.material.gloss > _LEAST_GLOSS)
    onward = mirrored(coarse_direction, coarse.normal)
    seen = glimpse(scene, trace(scene, coarse.point, onward, is_glossy), onward).where(is_glossy, ambient)
    blur = surface_gates(surface, 0.4 + 0.15 * surface.hit.found.shape[1] * surface.material.roughness)
    reflection = Vec3(*_spread(seen.parts, blur))
    return (radiance + reflection * surface.material.gloss).where(surface.hit.found, 0.0) + surface.emission
