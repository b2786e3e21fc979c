"""Filters over the last two axes of an array: shifts, short kernels, and recursive filters that stop at edges."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sphere_normals.compiling import stack_first, stored

DOWN, RIGHT = -2, -1


def shift(image: Array, steps: int, axis: int) -> Array:
    """At each pixel the value `steps` further along the axis, and 0 beyond the border."""
    padding = [(0, 0, 0)] * image.ndim
    padding[axis] = (-steps, steps, 0)
    return jax.lax.pad(image, jnp.zeros((), image.dtype), padding)


def correlate(image: Array, taps: Sequence[float | Array], axis: int) -> Array:
    """A centred filter of odd length, as shifted multiplies, which CPUs run faster than a convolution."""
    radius, size = len(taps) // 2, image.shape[axis]
    padding = [(0, 0)] * image.ndim
    padding[axis] = (radius, radius)
    padded = jnp.pad(image, padding)
    terms = [tap * jax.lax.slice_in_dim(padded, start, start + size, axis=axis) for start, tap in enumerate(taps)]
    return sum(terms[1:], terms[0])


class Gates(NamedTuple):
    """How freely values pass, 0 to 1, between each pixel and the next one to the right, and the next one down."""

    right: Float[Array, "... h w"]
    down: Float[Array, "... h w"]


def spread_along(values: Float[Array, "c ... h w"], gate: Float[Array, "... h w"], axis: int) -> Array:
    """At each pixel, the sum of all values on its line, each times the product of the gates on the way.

    Two recursions, so the cost does not depend on how far values travel.
    """

    def onward(carried: Array, line: tuple[Array, Array]) -> tuple[Array, Array]:
        total = carried + line[0]
        return total * line[1], total

    def backward(total: Array, line: tuple[Array, Array]) -> tuple[Array, Array]:
        carried = total * line[1]
        return carried + line[0], carried

    lines = jnp.moveaxis(values, axis, 0), jnp.moveaxis(gate, axis, 0)
    start = jnp.zeros_like(lines[0][0])
    before = jax.lax.scan(onward, start, lines)[1]
    after = jax.lax.scan(backward, start, lines, reverse=True)[1]
    return jnp.moveaxis(before + after, 0, axis)


def gated_mean(values: Sequence[Array], weight: Float[Array, "... h w"], *rounds: Gates) -> list[Array]:
    """Weighted means over the region that the gates leave open around each pixel.

    Each round runs along rows and then columns. A second one turns corners, and evens out the first one's streaks.
    """
    sums = stack_first([weight, *(value * weight for value in values)])
    for gates in rounds:
        sums = spread_along(spread_along(sums, gates.right, RIGHT), gates.down, DOWN)
    weight, *totals = stored(jnp.unstack(sums))
    return [total / jnp.maximum(weight, 1e-12) for total in totals]


def gated_integral(
    value: Float[Array, "... h w"], weight: Float[Array, "... h w"], slopes: tuple[Array, Array], *rounds: Gates
) -> Float[Array, "... h w"]:
    """Like `gated_mean`, but a value changes by `slopes` (rightward, downward) for each pixel that it travels.

    A hole is thus filled with the surface that has the given slopes and meets its rim. `weight` must be positive.
    """
    climbs = [jnp.cumsum(slope, axis) - slope / 2 for slope, axis in zip(slopes, (RIGHT, DOWN), strict=True)]
    for gates in rounds:
        for climb, gate, axis in zip(climbs, gates, (RIGHT, DOWN), strict=True):
            weight, total = jnp.unstack(spread_along(stack_first([weight, weight * (value - climb)]), gate, axis))
            value = total / weight + climb
    return value
