"""Where a sensor has no depth, by cause."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.cameras.sensor import Sensor
from sphere_normals.synthetic.fields import Map, by_instance, smooth_noise
from sphere_normals.synthetic.luck import Luck
from sphere_normals.synthetic.rendering import Rendering

type Mask = Bool[Array, "h w"]


def slant(clean: Rendering) -> Map:
    """0 for a surface that is seen head on, and 1 edge on."""
    return (1 + Vec3.of(clean.normals).dot(clean.camera.rays().direction.unit())).clip(0, 1)


def narrow_range(luck: Luck, sensor: Sensor, clean: Rendering) -> Sensor:
    """Our rooms seldom exceed a camera's range, but real ones do. What is lost then lies beyond the rest."""
    typical = clean.depth.mean() + 0.1
    nearest = jnp.minimum(sensor.nearest, 0.4 * typical)  # No one films from closer than the camera can see.
    return sensor._replace(
        reach=jnp.where(luck.chance(sensor.narrowed), typical * luck.between(1, 1.7), sensor.reach),
        nearest=jnp.where(luck.chance(sensor.narrowed), typical * luck.between(0.4, 0.75), nearest),
    )


def weakness(luck: Luck, clean: Rendering, sensor: Sensor, brightness: Map, pixel: float) -> Map:
    """How poor each return is; from about 1 it is lost."""
    patches = smooth_noise(luck.key(), brightness.shape, luck.log_between(5, 25) * pixel)
    causes = {
        "material": clean.dropout * luck.between(0.5, 1.2),
        "an unlucky thing": by_instance(luck.key(), clean.instances, 1)[0] ** 10 * luck.between(0, 1.3),
        "darkness": jnp.maximum(1 - brightness / 0.35, 0) * 2 * luck.share() ** 2,
        "glare": jnp.maximum(brightness - 0.88, 0) * 10 * luck.share() ** 2,
        "slant": slant(clean) ** luck.between(4, 16) * 1.3,
        "range": (clean.depth / sensor.reach) ** 4,
        "mottle": 0.12 * smooth_noise(luck.key(), brightness.shape, luck.log_between(0.3, 3.6) * pixel),
        "patches": 0.1 * patches + jnp.maximum(patches - 1.4, 0) * luck.between(0, 2),
    }
    return sum(causes.values(), jnp.zeros(()))


def shadows(disparity: Map, axis: int, onward: Bool[Array, ""]) -> Mask:
    """What a second viewpoint, from which pixels move by `disparity` along the axis or against it, cannot see."""
    moved = jnp.indices(disparity.shape, jnp.float32)[axis] + jnp.where(onward, disparity, -disparity)
    overtaken = jax.lax.cummax(moved, axis) > moved + 0.5, jax.lax.cummin(moved, axis, reverse=True) < moved - 0.5
    return jnp.where(onward, *overtaken)


def from_the_rig(luck: Luck, sensor: Sensor, inverse_depth: Map, clean: Rendering, pixel: float) -> Mask:
    """Shadows, dead corners, cracks and dead borders."""
    focal = jnp.asarray(clean.camera.matrix)[0, 0]
    offsets = jnp.stack([sensor.rise, sensor.baseline])
    down, across = jnp.where(sensor.sideways > 0, offsets[::-1], offsets) * focal
    hidden = shadows(down * inverse_depth, 0, luck.chance(0.5)) | shadows(across * inverse_depth, 1, luck.chance(0.5))
    ray = clean.camera.rays().direction
    hidden |= luck.chance(sensor.aperture) & (jnp.hypot(ray.x, ray.y) * focal > luck.between(135, 185) * pixel)

    height, width = inverse_depth.shape
    row, column = jnp.indices((height, width), jnp.float32)
    radial = 1 + luck.between(0, 3) * ((row / height - 0.4) ** 2 + (column / width - 0.5) ** 2)
    for offset in (row - 0.4 * height, column - 0.5 * width):
        hidden |= (offset * radial * sensor.cracks / 2 + 4 * inverse_depth) % 1 < sensor.cracks / 2

    for inward in (row, column, height - 1 - row, width - 1 - column):
        margin = 3 + 25 * luck.share() ** 1.5 + luck.between(0, 4) * jnp.minimum(inverse_depth, 2)
        hidden |= (inward < margin * pixel) & luck.chance(sensor.borders)
    return hidden


def blots(luck: Luck, sensor: Sensor, clean: Rendering, pixel: float) -> Mask:
    """Deeper in some things than in others. They teach which surface a pixel is on."""
    size = luck.log_between(4, 20) * pixel
    aspect = luck.log_between(0.5, 2)
    field = smooth_noise(luck.key(), clean.depth.shape, size, aspect)
    field += luck.between(0, 3.5) * (by_instance(luck.key(), clean.instances, 1)[0] - 0.5)
    return (field > luck.between(0.4, 1.4)) & (sensor.blots > 0)


def _between_lines(luck: Luck, sensor: Sensor, clean: Rendering, pixel: float) -> Mask:
    """A spinning lidar's beams draw cones, which a camera sees as curves; a line scanner's are straight."""
    ray = clean.camera.rays().direction
    focal = jnp.asarray(clean.camera.matrix)[0, 0]
    along, across = (jnp.where(sensor.sideways > 0, *pair) for pair in ((ray.y, ray.x), (ray.x, ray.y)))
    is_spinning = luck.chance(0.5)
    height = focal * (across + is_spinning * 0.05 * luck.normal() * along) / jnp.hypot(1, is_spinning * along)
    pitch = 240 * pixel / luck.log_between(6, 64)
    pitch = jnp.where(is_spinning, pitch, jnp.round(pitch))
    on_line = (height + pitch * luck.share()) % pitch < jnp.where(luck.chance(0.8), 1, 2)
    dotted = (focal * along) % jnp.where(luck.chance(0.6), 1, luck.between(1, 4) * pixel) < 1
    in_fan = jnp.abs(height) < jnp.where(luck.chance(0.75), jnp.inf, luck.between(50, 120) * pixel)
    return ~(on_line & dotted & in_fan)


def _between_points(luck: Luck, clean: Rendering, pixel: float) -> Mask:
    """From a handful of points to half of all; now and then only in a small part of the frame."""
    height, width = clean.depth.shape
    count = luck.log_between(5, 0.5 * height * width)
    is_patch = luck.chance(0.2)
    row, column = jnp.indices((height, width), jnp.float32)
    off_centre = jnp.maximum(jnp.abs(row - height * luck.share()), jnp.abs(column - width * luck.share()))
    scattered = jax.random.uniform(luck.key(), (height, width)) < count / (height * width)
    return ~jnp.where(is_patch, off_centre < luck.log_between(2, 80) * pixel, scattered)


def thinned(luck: Luck, sensor: Sensor, clean: Rendering, pixel: float) -> Mask:
    """What a sensor that is not dense leaves out."""
    between_lines = _between_lines(luck, sensor, clean, pixel)
    between_points = _between_points(luck, clean, pixel)
    return (sensor.lines > 0) & between_lines | (sensor.points > 0) & between_points
