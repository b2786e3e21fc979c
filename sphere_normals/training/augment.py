"""From a clean rendering or a stored frame to a training example, on the device."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, PRNGKeyArray

from sphere_normals.data.augment import mirror, transpose, window
from sphere_normals.frames.example import Example
from sphere_normals.geometry.planes import invert
from sphere_normals.geometry.pooling import mean_pool, pool_inverse_depth
from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.fields import smooth_noise
from sphere_normals.synthetic.labels import is_object
from sphere_normals.synthetic.photo import develop, photograph
from sphere_normals.synthetic.render import Rendering
from sphere_normals.synthetic.sensor import Sensor, draw_sensor, measure

_SENSOR_ODDS = (0.3, 0.34, 0.24, 0.12)  # In the order of `SENSOR_KINDS`.
_NO_COLOR, _NO_DEPTH, _EXACT_DEPTH, _SPARSE_DEPTH = 0.08, 0.005, 0.03, 0.02
_SHORT_REACH, _FAR_MINIMUM, _PUNCHED = 0.1, 0.1, 0.3


def random_crop(key: PRNGKeyArray, clean: Rendering, height: int, width: int, turns: bool) -> Rendering:
    """A window, often mirrored. With `turns`, a square one may lie on its side or its head, as phones store it."""
    corner_key, dice_key = jax.random.split(key)
    corner = jax.random.randint(corner_key, (2,), 0, jnp.array(clean.depth.shape) - jnp.array((height, width)) + 1)

    def cut(image: Array) -> Array:
        return jax.lax.dynamic_slice(image, (*corner, 0)[: image.ndim], (height, width, *image.shape[2:]))

    clean = window(clean, corner[0], corner[1], height, width, cut)
    dice = jax.random.uniform(dice_key, (3,))
    turned = dice[1] < 0.15
    changes = (mirror, dice[0] < 0.5), (transpose, turned), (mirror, turned), (transpose, turned & (dice[2] < 0.3))
    for change, wanted in changes if turns else changes[:1]:
        clean = jax.lax.cond(wanted, change, lambda same: same, clean)
    return clean


def _repaint(key: PRNGKeyArray, clean: Rendering) -> Rendering:
    """Photographs are darker and busier than our rooms: each thing gets another shade, grain and patches of light."""
    dice_key, thing_key, grain_key, patch_key = jax.random.split(key, 4)
    dice, shape = jax.random.uniform(dice_key, (7,)), clean.depth.shape
    things = jax.random.uniform(thing_key, (256, 6), minval=-1.8, maxval=1.8)
    shade, warmth, green, rough, patchy, level = jnp.unstack(things[clean.instances], axis=-1)
    grain = smooth_noise(grain_key, shape, 0.5 * 5 ** dice[0], 4 ** (2 * dice[1] - 1))
    patches = smooth_noise(patch_key, shape, 4 * 6 ** dice[2], 3 ** (2 * dice[3] - 1))
    # Shadows and reflections: some end at an outline, and some cross it.
    light = 0.3 * patchy.clip(0) * jnp.tanh(12 ** dice[4] * (patches + level)) + 0.15 * dice[5] * patches
    grey = 0.35 * shade - 0.25 + 0.07 * rough.clip(0) * grain + light
    change = Vec3(0.12 * warmth, 0.04 * green, -0.12 * warmth) + grey
    gain = (change * jnp.minimum(1.5 * dice[6], 1)).map(jnp.exp).stack()
    return clean._replace(color=(clean.color * gain).clip(0, 255).astype(jnp.uint8))


def _blacken(key: PRNGKeyArray, clean: Rendering) -> Rendering:
    """Some whole objects turn black and return next to nothing, as screens and dark furniture do."""
    share_key, dice_key = jax.random.split(key)
    chosen, shade, loss = jax.random.uniform(dice_key, (3, 256))[:, clean.instances]
    black = is_object(clean.labels) & (chosen < jax.random.uniform(share_key, minval=-0.4, maxval=0.3))
    color = clean.color * jnp.where(black, 0.08 + 0.4 * shade, 1)[..., None]
    return clean._replace(color=color.astype(jnp.uint8), dropout=jnp.where(black, 0.5 + 1.5 * loss, clean.dropout))


def _narrow_range(key: PRNGKeyArray, sensor: Sensor, clean: Rendering) -> Sensor:
    """Our rooms seldom exceed a camera's range, but real ones do. What is lost then lies beyond the rest."""
    dice, typical = jax.random.uniform(key, (3,)), clean.depth.mean() + 0.1
    return sensor._replace(
        reach=jnp.where(dice[0] < _SHORT_REACH, typical * (1 + 0.7 * dice[2]), sensor.reach),
        nearest=jnp.where(dice[1] < _FAR_MINIMUM, typical * (0.4 + 0.35 * dice[2]), sensor.nearest),
    )


def _punched(key: PRNGKeyArray, clean: Rendering) -> Bool[Array, "h w"]:
    """More holes of middling size, deeper in some things than in others. They teach which surface a pixel is on."""
    dice_key, thing_key, blot_key = jax.random.split(key, 3)
    dice = jax.random.uniform(dice_key, (5,))
    blots = smooth_noise(blot_key, clean.depth.shape, 4 * 4 ** dice[0], 2 ** (2 * dice[1] - 1))
    blots += dice[2] * jax.random.normal(thing_key, (256,))[clean.instances]
    return (blots > 0.4 + dice[3]) & (dice[4] < _PUNCHED)


def observe(key: PRNGKeyArray, clean: Rendering) -> Example:
    """The rendering through a random RGB-D camera. Some examples lack colour, or have exact, sparse or no depth."""
    kind_key, sensor_key, depth_key, color_key, dice_key, sparse_key, *keys = jax.random.split(key, 11)
    black_key, range_key, paint_key, punch_key, develop_key = keys
    clean = _blacken(black_key, _repaint(paint_key, clean))
    sensor = draw_sensor(sensor_key, jax.random.categorical(kind_key, jnp.log(jnp.array(_SENSOR_ODDS))))
    sensor, dice = _narrow_range(range_key, sensor, clean), jax.random.uniform(dice_key, (5,))
    depth = measure(depth_key, clean, sensor, pixel=1.0)
    depth = jnp.where(dice[0] < _EXACT_DEPTH, clean.depth * ((depth > 0) | (dice[4] < 0.5)), depth)
    density = jnp.where(dice[1] < _SPARSE_DEPTH, 0.02 * 40 ** dice[4], 1.0) * (dice[2] >= _NO_DEPTH)
    depth *= (jax.random.uniform(sparse_key, depth.shape) < density) & ~_punched(punch_key, clean)
    color = develop(develop_key, photograph(color_key, clean.color, sensor.misalignment)) * (dice[3] >= _NO_COLOR)
    return clean.seen_as(color, depth)


def photographed(key: PRNGKeyArray, clean: Rendering) -> Example:
    """The rendering through a random colour camera, without depth."""
    return clean.seen_as(photograph(key, clean.color, jnp.zeros(())), jnp.zeros_like(clean.depth))


def shrink(example: Any, factor: int) -> Example:
    """A stored example on the working grid. A cell has a target normal if most of its pixels have."""

    def pooled(image: Array) -> Vec3:
        return Vec3.of(image).map(lambda part: mean_pool(part, factor))

    def depth(image: Array) -> Array:
        return invert(pool_inverse_depth(invert(image), factor))

    normals, middle = pooled(example.target_normals), slice(factor // 2, None, factor)
    return Example(
        pooled(example.color).stack().round().astype(jnp.uint8),
        depth(example.depth),
        example.camera.resized(example.camera.width // factor, example.camera.height // factor),
        depth(example.target_depth),
        normals.unit().where(normals.length() > 0.6, 0.0).stack(),
        example.labels[middle, middle],
        example.instances[middle, middle],
    )
