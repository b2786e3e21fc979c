"""Filters over the last two axes of an array: shifts, short kernels, and recursive filters that stop at edges."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sphere_normals.compiling import stack_first, stored

DOWN, RIGHT = -2, -1
_LEAPS = 9  # Three passes then cross 729 pixels.


def shift(image: Array, steps: int, axis: int) -> Array:
    """At each pixel the value `steps` further along the axis, and 0 beyond the border."""
    if abs(steps) >= image.shape[axis]:
        return jnp.zeros_like(image)
    padding = [(0, 0, 0)] * image.ndim
    padding[axis] = (-steps, steps, 0)
    return jax.lax.pad(image, jnp.zeros((), image.dtype), padding)


def correlate(image: Array, taps: Sequence[float | Array], axis: int) -> Array:
    """A centred filter of odd length, as shifted multiplies, which CPUs run faster than a convolution."""
    radius = len(taps) // 2
    size = image.shape[axis]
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
    """At each pixel, the sum of all values on its line, each times the product of the gates on the way."""
    spread = spread_in_steps if jax.default_backend() == "cpu" else spread_in_leaps
    return spread(values, gate, axis)


def _leap(values: Array, gate: Array, axis: int, way: int) -> Array:
    """The sums from each pixel on, in one direction. `gate` leads to the next pixel that way."""
    reach = 1
    while reach < values.shape[axis]:
        total = values
        passing = gate
        for leap in range(1, _LEAPS):
            total += passing * shift(values, way * leap * reach, axis)
            passing *= shift(gate, way * leap * reach, axis)
        values, gate = stored((total, passing))
        reach *= _LEAPS
    return values


def _both_ways(values: Array, gate: Array, axis: int) -> tuple[Array, Array]:
    """The sums up to each pixel, and from each pixel on. Both hold its own value."""
    return _leap(values, shift(gate, -1, axis), axis, -1), _leap(values, gate, axis, 1)


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def spread_in_leaps(values: Float[Array, "c ... h w"], gate: Float[Array, "... h w"], axis: int) -> Array:
    """In a few passes over the whole image, each of which reaches `_LEAPS` times as far. For accelerators."""
    return _spread_and_sums(values, gate, axis)[0]


def _spread_and_sums(values: Array, gate: Array, axis: int) -> tuple[Array, tuple[Array, Array, Array]]:
    before, after = _both_ways(values, gate, axis)
    return before + after - values, (gate, before, after)


def _pull_back(axis: int, kept: tuple[Array, Array, Array], pull: Array) -> tuple[Array, Array]:
    """The filter is symmetric, so its gradient is the same filter. A gate's is all that crosses it, either way."""
    gate, before, after = kept
    pulled_before, pulled_after = _both_ways(pull, gate, axis)
    crossing = before * shift(pulled_after, 1, axis) + pulled_before * shift(after, 1, axis)
    return pulled_before + pulled_after - pull, crossing.sum(0)


spread_in_leaps.defvjp(_spread_and_sums, _pull_back)


def spread_in_steps(values: Float[Array, "c ... h w"], gate: Float[Array, "... h w"], axis: int) -> Array:
    """By two recursions, line by line. That is the least work, but thousands of launches on an accelerator."""

    def onward(carried: Array, line: tuple[Array, Array]) -> tuple[Array, Array]:
        value, passing = line
        total = carried + value
        return total * passing, total

    def backward(total: Array, line: tuple[Array, Array]) -> tuple[Array, Array]:
        value, passing = line
        carried = total * passing
        return carried + value, carried

    lines = jnp.moveaxis(values, axis, 0), jnp.moveaxis(gate, axis, 0)
    start = jnp.zeros_like(lines[0][0])
    _, before = jax.lax.scan(onward, start, lines)
    _, after = jax.lax.scan(backward, start, lines, reverse=True)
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
