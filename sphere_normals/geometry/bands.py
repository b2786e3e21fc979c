"""Work on a fine grid that reads a coarse one, a band of rows at a time, so that it stays in the processor's caches."""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Shaped

from sphere_normals.compiling import stored

_BAND_PIXELS = 160_000  # A float32 map of so many takes 640 kB.


class Taps(NamedTuple):
    """For each fine position along one axis, a coarse one and its linear weight."""

    place: Int[Array | np.ndarray, "n"]
    share: Float[Array | np.ndarray, "n"]


def linear_taps(size: int, step: float, available: int) -> tuple[Taps, Taps]:
    """The coarse positions on either side. `step` is the length of a fine pixel in coarse ones."""
    place = (np.arange(size) + 0.5) * step - 0.5
    before = np.floor(place).astype(np.int32)
    share = (place - before).astype(np.float32)
    return Taps(before.clip(0, available - 1), 1 - share), Taps((before + 1).clip(0, available - 1), share)


def take_rows(image: Shaped[Array, "b h ..."], rows: Int[Array | np.ndarray, "*n"]) -> Array:
    """`image[:, rows]`, with no checks of the indices."""
    return image.at[:, rows].get(mode="promise_in_bounds", wrap_negative_indices=False)


@jax.jit  # Which names it, for the ONNX export.
def take_columns(image: Shaped[Array, "b h w"], columns: Int[Array | np.ndarray, "n"]) -> Shaped[Array, "b h n"]:
    """`image[..., columns]`, which XLA would store column by column, and every reader then stride through."""
    batch, height, width = image.shape
    return stored(take_rows(stored(image).reshape(batch, -1), width * jnp.arange(height)[:, None] + columns))


def take_nearest(image: Shaped[Array, "b h w"], height: int, width: int) -> Shaped[Array, "b height width"]:
    if image.shape[1:] == (height, width):
        return image
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new) for new, old in zip((height, width), image.shape[1:], strict=True)
    )
    return take_rows(take_columns(image, columns), rows)


def _band_count(height: int, width: int) -> int:
    """Enough to keep each band small. Up to twice as many are taken if they need less padding, which costs a copy."""
    least = min(math.ceil(height * width / _BAND_PIXELS), height)
    return min(range(least, min(2 * least, height + 1)), key=lambda count: -height % count)


def in_bands[Coarse, Fine, Result](
    work: Callable[[Coarse, Fine, tuple[Taps, Taps]], Result], coarse: Coarse, fine: Fine, step: float
) -> Result:
    """`work(coarse, fine, rows)` for each band, joined. All three trees hold arrays of shape (b, rows, columns, ...).

    A band gets only the coarse rows that it needs, and `rows` counts from the first of them.
    """
    height, width = jax.tree.leaves(fine)[0].shape[1:3]
    available = jax.tree.leaves(coarse)[0].shape[1]
    count = _band_count(height, width)
    if count == 1:
        return work(coarse, fine, linear_taps(height, step, available))
    spare = -height % count
    above, below = jax.tree.map(lambda x: x.reshape(count, -1), linear_taps(height + spare, step, available))
    first = above.place[:, :1]
    needed = np.minimum(first + np.arange((below.place - first).max() + 1), available - 1)

    def cut(image: Array) -> Array:
        image = jnp.pad(image, [(0, spare if axis == 1 else 0) for axis in range(image.ndim)])
        return image.reshape(len(image), count, -1, *image.shape[2:]).swapaxes(0, 1)

    def join(bands: Array) -> Array:
        return bands.swapaxes(0, 1).reshape(bands.shape[1], -1, *bands.shape[3:])[:, :height]

    bands = (
        jax.tree.map(lambda image: take_rows(image, needed).swapaxes(0, 1), coarse),
        jax.tree.map(cut, fine),
        tuple(Taps(taps.place - first, taps.share) for taps in (above, below)),
    )
    return jax.tree.map(join, jax.lax.map(lambda band: work(*band), bands))
