"""Lighting without path tracing: the two plain qualities of PBRS, and the quick one that training uses."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from sphere_normals.geometry.filters import DOWN, RIGHT, Gates, gated_mean, shift
from sphere_normals.geometry.pooling import repeat
from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.raycast import cast
from sphere_normals.synthetic.reflectance import mirrored, reflect, scatter
from sphere_normals.synthetic.scene import Scene, Surface, take, trace


def directional(surface: Surface, direction: Vec3) -> Vec3:
    """A head light and two fixed directional lights, with no shadows."""
    lights = ((-direction, 0.5), (Vec3.of((0.48, 0.36, 0.8)), 0.4), (Vec3.of((-0.6, -0.64, -0.48)), 0.2))
    light = 0.15 + sum(strength * jnp.maximum(surface.normal.dot(toward), 0) for toward, strength in lights)
    return (surface.albedo * light).where(surface.hit.found, 1.0)


def _toward(scene: Scene, light: Array | int, surface: Surface) -> tuple[Vec3, Array, Vec3]:
    """Seen as a point: a light's direction, the free distance to it, and the irradiance that it gives."""
    box, intensity = take((scene.lights.boxes, scene.lights.intensity), jnp.asarray(light))
    offset, size = box.center - surface.point, box.half.length()
    distance = offset.length()
    return offset / distance, distance - size, intensity / (distance**2 + size**2 + 0.3)


def _indoor_intensity(scene: Scene) -> Vec3:
    return scene.lights.intensity.where(scene.lights.boxes.center.length() < 30, 0.0)


def _ambient(scene: Scene) -> Vec3:
    """Roughly the radiance that the lights leave on the walls of a room."""
    return _indoor_intensity(scene).map(jnp.sum) * 0.03


def _point_light(scene: Scene, light: Array | int, surface: Surface, direction: Vec3) -> Vec3:
    toward, _, irradiance = _toward(scene, light, surface)
    # A wider highlight stands in for the light's size.
    broad = surface.material._replace(roughness=jnp.maximum(surface.material.roughness, 0.12))
    return reflect(surface._replace(material=broad), -direction, toward)[0] * irradiance


def local(scene: Scene, surface: Surface, direction: Vec3) -> Vec3:
    """The room's lamps and its window as point lights, with no shadows."""
    scene = scene._replace(lights=scene.lights._replace(intensity=_indoor_intensity(scene)))
    radiance = surface.emission + surface.albedo * _ambient(scene)
    for light in range(len(scene.lights.share)):
        radiance += _point_light(scene, light, surface, direction).where(surface.hit.found, 0.0)
    return radiance


def surface_gates(surface: Surface, reach: Array | float) -> Gates:
    """Gates that let light travel about `reach` pixels over a surface, and neither across creases nor jumps."""

    def gate(axis: int) -> Array:
        normal, point = (vector.map(lambda part: shift(part, 1, axis)) for vector in (surface.normal, surface.point))
        step = jnp.abs((point - surface.point).dot(normal)) / surface.hit.distance.clip(0.1, 20)
        return jnp.exp(-1 / reach - 5 * (normal - surface.normal).length() - 200 * step)

    return Gates(gate(RIGHT), gate(DOWN))


def shadowed(key: PRNGKeyArray, scene: Scene, surface: Surface, direction: Vec3) -> Vec3:
    """Point lights with soft shadows, ambient occlusion and one mirror bounce, for about one more ray a pixel."""
    shadow_key, ambient_key, dice_key = jax.random.split(key, 3)
    height, width = surface.hit.distance.shape
    dice = jax.random.uniform(dice_key, (3,))
    coarse, coarse_direction = jax.tree.map(lambda field: field[::2, ::2], (surface, direction))
    found = coarse.hit.found

    def enlarge(image: Array) -> Array:
        return repeat(image, 2)[:height, :width]

    # Only pixels that cast a ray have weight, so nothing leaks across an edge between two of them.
    sampled = jnp.full((height, width), 1e-3).at[::2, ::2].set(1.0)
    casters = (0, 1, 2)  # The window, and the two strongest of the sun and the lamps.
    lit = []
    for light, light_key in zip(casters, jax.random.split(shadow_key, 3), strict=True):
        toward, free, _ = _toward(scene, light, coarse)
        wobble = Vec3(*jax.random.normal(light_key, (3, *found.shape))) * (0.05 / jnp.maximum(free, 1))
        facing = found & (coarse.normal.dot(toward) > 0)
        lit.append(enlarge(cast(scene.shapes, coarse.point, toward + wobble, facing).distance > free) * 1.0)
    lit = gated_mean(lit, sampled, surface_gates(surface, 0.7 + 3 * dice[0] ** 2))

    matte = coarse._replace(material=coarse.material._replace(gloss=jnp.zeros(found.shape)))
    anywhere = scatter(jax.random.uniform(ambient_key, (3, *found.shape)), matte, -coarse_direction)
    openness = jnp.minimum(cast(scene.shapes, coarse.point, anywhere, found).distance / 0.7, 1)
    (openness,) = gated_mean([enlarge(openness)], sampled, *[surface_gates(surface, 5.0)] * 2)

    ambient = _ambient(scene) * 0.15 * 10 ** dice[1]
    slant = surface.normal.dot(Vec3(0.4 * dice[2] - 0.2, -jnp.float32(0.25), jnp.float32(0.15)))
    diffuse = surface.albedo * (1 - surface.material.gloss)
    radiance = diffuse * ambient * (0.15 + 0.85 * openness) * (1 + slant)
    for light in range(len(scene.lights.share)):
        radiance += _point_light(scene, light, surface, direction) * (lit[light] if light in casters else openness)

    bounce = trace(
        scene, coarse.point, mirrored(coarse_direction, coarse.normal), found & (coarse.material.gloss > 0.03)
    )
    seen = (bounce.albedo * ambient * 1.5 + bounce.emission.map(jnp.minimum, 20.0)).where(
        coarse.material.gloss > 0.03, ambient
    )
    blur = surface_gates(surface, 0.4 + 0.15 * width * surface.material.roughness)
    reflection = Vec3(*gated_mean(seen.map(enlarge).parts, sampled, blur))
    return (radiance + reflection * surface.material.gloss).where(surface.hit.found, 0.0) + surface.emission
