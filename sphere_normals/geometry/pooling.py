"""Coarser grids for depth maps with holes and jumps."""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sphere_normals.compiling import stored
from sphere_normals.geometry.filters import DOWN, RIGHT, correlate, shift

JUMP = 0.04  # The relative step in depth between neighbouring pixels that parts two surfaces.
# Quantised depth makes exact ties. These uneven factors break them, so that rounding and the unit of depth do not.
SLOPE_TIE_BREAK = 1.0123
MEAN_TIE_BREAK = 1.000123
BINOMIAL = (0.25, 0.5, 0.25)  # Hides the blocks that repeating a coarse grid leaves.
_LEAST_COVER = 0.28  # A lone measured pixel still weighs over a quarter at the fine pixels inside it.


def pad_to_multiple(image: Float[Array, "... h w"], multiple: int, mode: str = "constant") -> Array:
    """Pads the bottom and the right, so that pixel coordinates keep their meaning."""
    padding = [(0, 0)] * (image.ndim - 2) + [(0, -size % multiple) for size in image.shape[-2:]]
    return jnp.pad(image, padding, mode)


def cells_of(image: Float[Array, "... h w"], factor: int) -> list[Array]:
    """One coarse image for each place in a cell of `factor` x `factor` pixels, row by row."""
    image = pad_to_multiple(image, factor)
    *batch, height, width = image.shape
    image = image.reshape(*batch, height // factor, factor, width // factor, factor)
    return [cell for row in jnp.unstack(image, axis=-3) for cell in jnp.unstack(row, axis=-1)]


def _total(terms: list[Array]) -> Array:
    return functools.reduce(jnp.add, terms)


def mean_pool(image: Float[Array, "... h w"], factor: int) -> Float[Array, "... h/factor w/factor"]:
    if factor > 2 and factor % 2 == 0:
        return mean_pool(mean_pool(image, 2), factor // 2)
    return _total(cells_of(pad_to_multiple(image, factor, "edge"), factor)) / factor**2


def repeat(image: Float[Array, "... h w"], factor: int) -> Float[Array, "... h*factor w*factor"]:
    return image.repeat(factor, RIGHT).repeat(factor, DOWN)


def _gentler_slope(image: Array, axis: int) -> Array:
    """Of the steps to the two neighbours the smaller, which is the one that crosses no jump."""
    ahead = shift(image, 1, axis) - image
    behind = image - shift(image, -1, axis)
    slope = jnp.where(SLOPE_TIE_BREAK * jnp.abs(ahead) < jnp.abs(behind), ahead, behind)
    return jnp.where(jnp.abs(slope) < JUMP * image, slope, 0)


def _typical(cells: list[Array]) -> Array:
    """Of each cell's measurements the one nearest their mean, which lies on the larger surface."""
    mean = _total(cells) / jnp.maximum(_total([(cell > 0) * 1.0 for cell in cells]), 1)
    typical = jnp.zeros_like(mean)
    least_gap = jnp.full_like(mean, jnp.inf)
    for cell in cells:
        gap = jnp.where(cell > 0, jnp.abs(cell - mean * MEAN_TIE_BREAK), jnp.inf)
        typical = jnp.where(gap < least_gap, cell, typical)
        least_gap = jnp.minimum(gap, least_gap)
    return typical


def pool_inverse_depth(inverse_depth: Float[Array, "... h w"], factor: int) -> Float[Array, "... h/factor w/factor"]:
    """Each cell's inverse depth at its centre, from one surface: neither holes nor the far side of a jump mix in."""
    if factor == 1:
        return inverse_depth
    if factor > 2 and factor % 2 == 0:  # Cells are unrolled, so large ones would compile slowly.
        return pool_inverse_depth(pool_inverse_depth(inverse_depth, 2), factor // 2)
    cells = cells_of(inverse_depth, factor)
    typical = _typical(cells)
    # Whole up to half a jump from the typical value, and nothing from a jump on.
    weights = [jnp.clip(2 - 2 * jnp.abs(cell / jnp.maximum(typical, 1e-12) - 1) / JUMP, 0, 1) for cell in cells]
    count = jnp.maximum(_total(weights), 1)
    pooled = stored(_total([weight * cell for weight, cell in zip(weights, cells, strict=True)]) / count)
    # A partly filled cell's mean belongs to its centroid: move it along the slope to the cell's centre.
    centred = pooled
    for axis, place in ((RIGHT, lambda index: index % factor), (DOWN, lambda index: index // factor)):
        offset = _total([weight * ((place(index) + 0.5) / factor - 0.5) for index, weight in enumerate(weights)])
        centred -= _gentler_slope(pooled, axis) * offset / count
    return centred


def _smooth(image: Array) -> Array:
    return correlate(correlate(image, BINOMIAL, RIGHT), BINOMIAL, DOWN)


def fill_holes(value: Float[Array, "... h w"], weight: Float[Array, "... h w"]) -> Float[Array, "... h w"]:
    """Push-pull interpolation: where `weight` is under 1, blends in the mean of ever wider surroundings."""
    height, width = value.shape[-2:]
    coarse_weight = mean_pool(weight, 2)
    coarse = mean_pool(value * weight, 2) / jnp.maximum(coarse_weight, 1e-9)
    if max(height, width) > 2:
        coarse = fill_holes(coarse, jnp.minimum(4 * coarse_weight, 1))  # One of four pixels makes a cell known.
    around = _smooth(repeat(coarse, 2)[..., :height, :width]) / _smooth(jnp.ones((height, width)))
    return weight * value + (1 - weight) * around


def enlarge_inverse_depth(inverse_depth: Float[Array, "... h w"], height: int, width: int) -> Array:
    """Linear among the measured pixels, which keeps a plane flat. Holes keep their outlines."""
    shape = (*inverse_depth.shape[:-2], height, width)
    measured = (inverse_depth > 0).astype(jnp.float32)
    total, weight = (jax.image.resize(image, shape, "linear") for image in (inverse_depth, measured))
    return jnp.where(weight > _LEAST_COVER, total / jnp.maximum(weight, _LEAST_COVER), 0)
