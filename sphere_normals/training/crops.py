"""Windows of a rendering, and stored frames on the working grid. For use on the device."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from sphere_normals.data.augment import mirror, transpose, window
from sphere_normals.frames.example import Example
from sphere_normals.geometry.planes import invert
from sphere_normals.geometry.pooling import mean_pool, pool_inverse_depth
from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.luck import Luck
from sphere_normals.synthetic.rendering import Rendering

_MIRRORED = 0.5
_TURNED = 0.15
_ON_ITS_HEAD = 0.3  # Of those that are turned.
_LEAST_MEAN_NORMAL = 0.6  # In length. Shorter ones are of cells that are half unknown, or that span a sharp crease.


def random_crop(key: PRNGKeyArray, clean: Rendering, height: int, width: int, turns: bool) -> Rendering:
    """A window, often mirrored. With `turns`, a square one may lie on its side or its head, as phones store it."""
    luck = Luck(key)
    top, left = jax.random.randint(luck.key(), (2,), 0, jnp.array(clean.depth.shape) - jnp.array((height, width)) + 1)

    def cut(image: Array) -> Array:
        return jax.lax.dynamic_slice(image, (top, left, 0)[: image.ndim], (height, width, *image.shape[2:]))

    clean = window(clean, top, left, height, width, cut)
    mirrored = luck.chance(_MIRRORED)
    turned = luck.chance(_TURNED)
    on_its_head = luck.chance(_ON_ITS_HEAD)
    changes = [(mirror, mirrored)]
    if turns:
        changes += [(transpose, turned), (mirror, turned), (transpose, turned & on_its_head)]
    for change, wanted in changes:
        clean = jax.lax.cond(wanted, change, lambda same: same, clean)
    return clean


def shrink(example: Example[Array], factor: int) -> Example[Array]:
    """A stored example on the working grid. A cell has a target normal if most of its pixels have."""

    def pooled(image: Array) -> Vec3:
        return Vec3.of(image).map(lambda part: mean_pool(part, factor))

    def depth(image: Array) -> Array:
        return invert(pool_inverse_depth(invert(image), factor))

    normals = pooled(example.target_normals)
    middle = slice(factor // 2, None, factor)
    return Example(
        color=pooled(example.color).stack().round().astype(jnp.uint8),
        depth=depth(example.depth),
        camera=example.camera.resized(example.camera.width // factor, example.camera.height // factor),
        target_depth=depth(example.target_depth),
        target_normals=normals.unit().where(normals.length() > _LEAST_MEAN_NORMAL, 0.0).stack(),
        labels=example.labels[middle, middle],
        instances=example.instances[middle, middle],
    )
