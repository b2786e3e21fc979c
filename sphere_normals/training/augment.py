"""From a clean rendering to a training example, different each time."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from sphere_normals.example import Example
from sphere_normals.geometry.camera import Camera
from sphere_normals.synthetic.labels import is_object
from sphere_normals.synthetic.photo import photograph
from sphere_normals.synthetic.render import Rendering
from sphere_normals.synthetic.sensor import draw_sensor, measure

_SENSOR_ODDS = (0.3, 0.34, 0.24, 0.12)  # In the order of `SENSOR_KINDS`.
_NO_COLOR, _NO_DEPTH, _EXACT_DEPTH, _SPARSE_DEPTH = 0.08, 0.005, 0.03, 0.02


def _regrid(clean: Rendering, change: Callable[[Array], Array], camera: Camera) -> Rendering:
    images = {name: change(image) for name, image in clean._asdict().items() if name != "camera"}
    return Rendering(**images, camera=camera)


def _mirror(clean: Rendering) -> Rendering:
    matrix = jnp.asarray(clean.camera.matrix)
    camera = Camera(matrix.at[0, 2].set(clean.camera.width - 1 - matrix[0, 2]), clean.camera.width, clean.camera.height)
    mirrored = _regrid(clean, lambda image: image[:, ::-1], camera)
    return mirrored._replace(normals=mirrored.normals * jnp.array([-1, 1, 1]))


def _transpose(clean: Rendering) -> Rendering:
    swap = jnp.array([1, 0, 2])
    camera = Camera(jnp.asarray(clean.camera.matrix)[swap][:, swap], clean.camera.height, clean.camera.width)
    transposed = _regrid(clean, lambda image: image.swapaxes(0, 1), camera)
    return transposed._replace(normals=transposed.normals[..., swap])


def random_crop(key: PRNGKeyArray, clean: Rendering, size: int) -> Rendering:
    """A square of the picture, often mirrored, and now and then on its side or its head, as phones store it."""
    corner_key, dice_key = jax.random.split(key)
    corner = jax.random.randint(corner_key, (2,), 0, jnp.array(clean.depth.shape) - size + 1)

    def cut(image: Array) -> Array:
        return jax.lax.dynamic_slice(image, (*corner, 0)[: image.ndim], (size, size, *image.shape[2:]))

    camera = Camera(jnp.asarray(clean.camera.matrix).at[:2, 2].add(-corner[::-1]), size, size)
    clean = _regrid(clean, cut, camera)
    dice = jax.random.uniform(dice_key, (3,))
    turned = dice[1] < 0.15
    changes = (_mirror, dice[0] < 0.5), (_transpose, turned), (_mirror, turned), (_transpose, turned & (dice[2] < 0.3))
    for change, wanted in changes:
        clean = jax.lax.cond(wanted, change, lambda same: same, clean)
    return clean


def _blacken(key: PRNGKeyArray, clean: Rendering) -> Rendering:
    """Some whole objects turn black and return next to nothing, as screens and dark furniture do."""
    share_key, dice_key = jax.random.split(key)
    chosen, shade, loss = jax.random.uniform(dice_key, (3, 256))[:, clean.instances]
    black = is_object(clean.labels) & (chosen < jax.random.uniform(share_key, minval=-0.4, maxval=0.3))
    color = clean.color * jnp.where(black, 0.08 + 0.4 * shade, 1)[..., None]
    return clean._replace(color=color.astype(jnp.uint8), dropout=jnp.where(black, 0.5 + 1.5 * loss, clean.dropout))


def observe(key: PRNGKeyArray, clean: Rendering) -> Example:
    """The rendering through a random RGB-D camera. Some examples lack colour, or have exact, sparse or no depth."""
    kind_key, sensor_key, depth_key, color_key, dice_key, sparse_key, black_key = jax.random.split(key, 7)
    clean = _blacken(black_key, clean)
    sensor = draw_sensor(sensor_key, jax.random.categorical(kind_key, jnp.log(jnp.array(_SENSOR_ODDS))))
    dice = jax.random.uniform(dice_key, (5,))
    depth = measure(depth_key, clean, sensor, pixel=1.0)
    depth = jnp.where(dice[0] < _EXACT_DEPTH, clean.depth * ((depth > 0) | (dice[4] < 0.5)), depth)
    density = jnp.where(dice[1] < _SPARSE_DEPTH, 0.02 * 40 ** dice[4], 1.0) * (dice[2] >= _NO_DEPTH)
    depth *= jax.random.uniform(sparse_key, depth.shape) < density
    color = photograph(color_key, clean.color, sensor.misalignment) * (dice[3] >= _NO_COLOR)
    return clean.seen_as(color, depth)
