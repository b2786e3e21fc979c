"""Waves pressed into a rendering's geometry. The picture does not show them, so only depth can."""

import jax.numpy as jnp
from jaxtyping import ArrayLike

from sphere_normals.geometry.planes import LEAST_FACING
from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.fields import by_instance, smooth_noise
from sphere_normals.synthetic.luck import Luck
from sphere_normals.synthetic.rendering import Rendering

_WIDTHS = (2, 10)  # Pixels over which a wave is correlated. Its period is about nine times that.
_MOST_STRETCH = 12  # Along rows or columns, as in a corrugated sheet.
_SLOPES = (0.05, 0.6)  # The deviation of the waves' slope: from 3° to 30°.


def emboss(luck: Luck, clean: Rendering, share: ArrayLike, pixel: float) -> Rendering:
    """With waves on about that share of the things. Without them, all fine relief is learned to be a sensor's noise."""
    rays = clean.camera.rays()
    width = luck.log_between(*_WIDTHS) * pixel
    aspect = luck.log_between(1 / _MOST_STRETCH, _MOST_STRETCH)
    waves = smooth_noise(luck.key(), clean.depth.shape, width / jnp.minimum(aspect, 1), aspect)
    is_waved = (by_instance(luck.key(), clean.instances, 1)[0] < share) & (clean.depth > 0)
    pixel_angle = rays.right.x.mean()
    relief = waves * luck.log_between(*_SLOPES) * jnp.sqrt(2) * width * pixel_angle  # In log depth.

    # A plane's product with a ray is its inverse depth along that ray, here in units of the pixel's own.
    normals = Vec3.of(clean.normals)
    plane = normals / jnp.minimum(normals.dot(rays.direction), -LEAST_FACING)
    by_row, by_column = jnp.gradient(relief)
    down = by_row / rays.down.y
    right = by_column / rays.right.x
    plane -= Vec3(right, down, -right * rays.direction.x - down * rays.direction.y)
    return clean._replace(
        depth=jnp.where(is_waved, clean.depth * jnp.exp(relief), clean.depth),
        normals=(-plane.unit()).where(is_waved, normals).stack(),
    )
