"""From a key to a clean, labelled picture of a room."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from sphere_normals.geometry.filters import gated_mean
from sphere_normals.geometry.sphere import face_camera
from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.cameras.viewpoint import Viewpoint, choose_view
from sphere_normals.synthetic.config import RenderConfig
from sphere_normals.synthetic.labels import LABELS
from sphere_normals.synthetic.light import shading
from sphere_normals.synthetic.light.overlays import MIRROR_GLOSS, typical_radiance, with_glass, with_pictures
from sphere_normals.synthetic.light.pathtracer import reflected_light
from sphere_normals.synthetic.light.surfaces import SurfacePoints, fold, trace
from sphere_normals.synthetic.rendering import Rendering
from sphere_normals.synthetic.rooms.room import WINDOW_INSTANCE, random_room
from sphere_normals.synthetic.rooms.scene import Scene

# What is folded into a room's key for each independent part of its frame.
_ROOM, _VIEW, _LIGHT, _GLASS, SENSOR_KIND, SENSOR = range(6)
_FIREFLY = 5  # Light that is so many times the typical one around it comes of a rare path, and is cut down to that.
_EXPOSURE = 0.26  # The radiance that a picture's typical one is brought to.
_GAMMA = 2.2


def look(
    scene: Scene, view: Viewpoint, offset: Float[Array, "2 ..."] | tuple[float, float] = (0, 0)
) -> tuple[SurfacePoints, Vec3]:
    """The surfaces at an offset from the pixel centres, and the world directions of their rays."""
    column, row = view.camera.pixels()
    direction = view.axes.outward(view.camera.unproject(column + offset[0], row + offset[1]).unit())
    surface = trace(scene, view.position, direction, spread=1 / jnp.asarray(view.camera.matrix)[0, 0])
    return fold(surface, direction), direction


def path_trace(key: PRNGKeyArray, scene: Scene, view: Viewpoint, samples: int, bounces: int) -> tuple[Vec3, Vec3, Vec3]:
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


def _denoise(reflected: Vec3, reflectance: Vec3, surface: SurfacePoints, samples: int) -> Vec3:
    """Smooths the light along surfaces, less as samples grow, and leaves textures and mirrors sharp."""
    reflectance += 0.02
    light = reflected / reflectance
    reach = jnp.where(surface.material.gloss > MIRROR_GLOSS, 0.3, 10 / samples**0.5)
    gates = shading.surface_gates(surface, reach)
    even = jnp.ones_like(light.x)
    (typical,) = gated_mean([jnp.log(light.sum() + 1e-3)], even, gates)
    light *= jnp.minimum(_FIREFLY * jnp.exp(typical) / (light.sum() + 1e-3), 1)
    return Vec3(*gated_mean(light.parts, even, gates, gates)) * reflectance


def tone_map(radiance: Vec3) -> UInt8[Array, "h w 3"]:
    """Automatic exposure, half of a grey-world white balance, a soft shoulder, and gamma 2.2."""
    means = typical_radiance(radiance)
    exposed = radiance * _EXPOSURE / (means * means.sum() / 3).map(jnp.sqrt)
    return jnp.round(255 * (1 - jnp.exp(-exposed.stack().clip(0))) ** (1 / _GAMMA)).astype(jnp.uint8)


def room_key(seed: int | Array, index: int | Array) -> PRNGKeyArray:
    return jax.random.fold_in(jax.random.key(seed), index)


def stage(key: PRNGKeyArray, config: RenderConfig) -> tuple[Scene, Viewpoint]:
    """The room and the camera of `render`. They depend neither on the quality nor, at one aspect, on the size."""
    room = random_room(jax.random.fold_in(key, _ROOM), config.quality != "outdoor", config.halls, config.close_ups)
    return room.scene, choose_view(jax.random.fold_in(key, _VIEW), room, config)


def _light(
    key: PRNGKeyArray, scene: Scene, view: Viewpoint, surface: SurfacePoints, direction: Vec3, config: RenderConfig
) -> Vec3:
    match config.quality:
        case "directional":
            return shading.directional(surface, direction)
        case "local":
            return shading.local(scene, surface, direction)
        case "training":
            return shading.shadowed(key, scene, surface, direction)
        case "outdoor" | "full":
            emitted, reflected, reflectance = path_trace(key, scene, view, config.samples, config.bounces)
            return emitted + _denoise(reflected, reflectance, surface, config.samples)


def picture(key: PRNGKeyArray, scene: Scene, view: Viewpoint, config: RenderConfig) -> Rendering:
    """Any scene from any view. Of `config`, only the quality and its samples and bounces count."""
    opaque, direction = look(scene.opaque(), view)
    radiance = _light(jax.random.fold_in(key, _LIGHT), scene.opaque(), view, opaque, direction, config)
    radiance = with_pictures(opaque, radiance)
    glazed = with_glass(jax.random.fold_in(key, _GLASS), scene, view.position, view.axes, direction, opaque, radiance)

    surface = glazed.surface
    ray = view.axes.inward(direction)
    found = surface.hit.found
    shape = surface.hit.shape
    return Rendering(
        color=tone_map(glazed.radiance),
        depth=jnp.where(found, jnp.maximum(surface.hit.distance, 0) * ray.z, 0),
        normals=face_camera(view.axes.inward(surface.normal), ray).where(found, 0.0).stack(),
        labels=jnp.where(found, scene.labels.ravel()[shape], LABELS["window"]).astype(jnp.uint8),
        instances=jnp.where(found, scene.instances.ravel()[shape], WINDOW_INSTANCE).astype(jnp.uint8),
        dropout=jnp.where(found, surface.material.dropout, 1),
        phantom_depth=glazed.phantom_distance * ray.z,
        camera=view.camera,
    )


@jax.jit(static_argnames="config")
def render(key: PRNGKeyArray, config: RenderConfig) -> Rendering:
    return picture(key, *stage(key, config), config)
