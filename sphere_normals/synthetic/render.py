"""From a key to a clean, labelled picture of a room."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from sphere_normals.frames.example import Example
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.filters import gated_mean
from sphere_normals.geometry.sphere import face_camera
from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic import shading
from sphere_normals.synthetic.config import RenderConfig
from sphere_normals.synthetic.labels import LABELS
from sphere_normals.synthetic.pathtracer import reflected_light
from sphere_normals.synthetic.rooms import WINDOW_INSTANCE, random_room
from sphere_normals.synthetic.scene import Scene, Surface, fold, trace
from sphere_normals.synthetic.viewpoint import View, choose_view


class Rendering(NamedTuple):
    """What a perfect camera sees. Depth and normals are 0 where it sees the sky."""

    color: UInt8[Array, "h w 3"]
    depth: Float[Array, "h w"]
    normals: Float[Array, "h w 3"]
    labels: UInt8[Array, "h w"]
    instances: UInt8[Array, "h w"]
    dropout: Float[Array, "h w"]  # How badly the material returns a depth camera's light, 0 to 1.
    camera: Camera

    def seen_as(self, color: UInt8[Array, "h w 3"], depth: Float[Array, "h w"]) -> Example:
        """The example whose inputs are a real camera's images, and whose targets are this rendering."""
        return Example(color, depth, self.camera, self.depth, self.normals, self.labels, self.instances)


def look(
    scene: Scene, view: View, offset: Float[Array, "2 ..."] | tuple[float, float] = (0, 0)
) -> tuple[Surface, Vec3]:
    """The surfaces at an offset from the pixel centres, and the world directions of their rays."""
    column, row = view.camera.pixels()
    direction = view.axes.outward(view.camera.unproject(column + offset[0], row + offset[1]).unit())
    surface = trace(scene, view.position, direction, spread=1 / jnp.asarray(view.camera.matrix)[0, 0])
    return fold(surface, direction), direction


def path_trace(key: PRNGKeyArray, scene: Scene, view: View, samples: int, bounces: int) -> tuple[Vec3, Vec3, Vec3]:
    """Each pixel's mean emitted radiance, reflected radiance and reflectance."""
    shape = (view.camera.height, view.camera.width)

    def sample(total: tuple[Vec3, Vec3, Vec3], key: PRNGKeyArray) -> tuple[tuple[Vec3, Vec3, Vec3], None]:
        pixel_key, path_key = jax.random.split(key)
        surface, direction = look(scene, view, jax.random.uniform(pixel_key, (2, *shape)) - 0.5)
        reflected = reflected_light(path_key, scene, surface, direction, bounces)
        found = (surface.emission, reflected, surface.albedo + surface.material.gloss)
        return jax.tree.map(lambda so_far, new: so_far + new / samples, total, found), None

    black = Vec3.of(jnp.zeros((*shape, 3)))
    return jax.lax.scan(sample, (black, black, black), jax.random.split(key, samples))[0]


def _denoise(reflected: Vec3, reflectance: Vec3, surface: Surface, samples: int) -> Vec3:
    """Smooths the light along surfaces, less as samples grow, and leaves textures and mirrors sharp."""
    reflectance += 0.02
    light = reflected / reflectance
    reach = jnp.where(surface.material.gloss > 0.85, 0.3, 10 / samples**0.5)
    gates, even = shading.surface_gates(surface, reach), jnp.ones_like(light.x)
    (typical,) = gated_mean([jnp.log(light.sum() + 1e-3)], even, gates)
    light *= jnp.minimum(5 * jnp.exp(typical) / (light.sum() + 1e-3), 1)  # Fireflies.
    return Vec3(*gated_mean(light.parts, even, gates, gates)) * reflectance


def tone_map(radiance: Vec3) -> UInt8[Array, "h w 3"]:
    """Automatic exposure, half of a grey-world white balance, a soft shoulder, and gamma 2.2."""
    means = radiance.map(lambda channel: jnp.mean((channel.clip(0, 50) + 1e-6) ** 0.3) ** (1 / 0.3))
    exposed = radiance * 0.26 / (means * means.sum() / 3).map(jnp.sqrt)
    return jnp.round(255 * (1 - jnp.exp(-exposed.stack().clip(0))) ** (1 / 2.2)).astype(jnp.uint8)


def room_key(seed: int | Array, index: int | Array) -> PRNGKeyArray:
    return jax.random.fold_in(jax.random.key(seed), index)


def stage(key: PRNGKeyArray, config: RenderConfig) -> tuple[Scene, View]:
    """The room and the camera of `render`. They depend neither on the quality nor, at one aspect, on the size."""
    room = random_room(jax.random.fold_in(key, 0), lamps_on=config.quality != "outdoor", halls=config.halls)
    return room.scene, choose_view(jax.random.fold_in(key, 1), room, config.width, config.height, config.views)


@jax.jit(static_argnames="config")
def render(key: PRNGKeyArray, config: RenderConfig) -> Rendering:
    scene, view = stage(key, config)
    surface, direction = look(scene, view)
    light_key = jax.random.fold_in(key, 2)
    match config.quality:
        case "directional":
            radiance = shading.directional(surface, direction)
        case "local":
            radiance = shading.local(scene, surface, direction)
        case "training":
            radiance = shading.shadowed(light_key, scene, surface, direction)
        case "outdoor" | "full":
            emitted, reflected, reflectance = path_trace(light_key, scene, view, config.samples, config.bounces)
            radiance = emitted + _denoise(reflected, reflectance, surface, config.samples)

    found, shape = surface.hit.found, surface.hit.shape
    ray = view.axes.inward(direction)
    return Rendering(
        color=tone_map(radiance),
        depth=jnp.where(found, surface.hit.distance * ray.z, 0),
        normals=face_camera(view.axes.inward(surface.normal), ray).where(found, 0.0).stack(),
        labels=jnp.where(found, scene.labels.ravel()[shape], LABELS["window"]).astype(jnp.uint8),
        instances=jnp.where(found, scene.instances.ravel()[shape], WINDOW_INSTANCE).astype(jnp.uint8),
        dropout=jnp.where(found, surface.material.dropout, 1),
        camera=view.camera,
    )
