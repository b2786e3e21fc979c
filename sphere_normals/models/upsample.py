"""From the working grid to the output grid, under the guidance of colour and of the measured depth."""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sphere_normals.geometry.sphere import face_camera
from sphere_normals.geometry.vector import Vec3
from sphere_normals.models.layers import Map

_COLOR_SIGMA, _DEPTH_SIGMA = 0.08, 0.015


class Surfels(NamedTuple):
    """A small piece of plane at each pixel."""

    normal: Vec3
    inverse_depth: Map
    expected_error: Map
    confidence: Map


def _neighbours(size: int, step: float, available: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each fine position, the coarse index on either side and its linear weight."""
    place = (np.arange(size) + 0.5) * step - 0.5
    before = np.floor(place).astype(np.int32)
    share = (place - before).astype(np.float32)
    return [(before.clip(0, available - 1), 1 - share), ((before + 1).clip(0, available - 1), share)]


def upsample(
    coarse: Surfels,
    coarse_color: Vec3,
    coarse_ray: Vec3,
    color: Vec3 | None,
    inverse_depth: Map | None,
    ray: Vec3,
    steps: tuple[float, float],
) -> Surfels:
    """Each fine pixel blends the four planes around it, favouring those of its own colour and measured depth.

    `steps` are the sides of a fine pixel in coarse ones, (across, down). Planes are extended to the fine pixel
    before they are blended, so a slanted surface stays flat.
    """
    facing = jnp.minimum(coarse.normal.dot(coarse_ray), -0.05)
    slope_x, slope_y = (part / facing * coarse.inverse_depth for part in coarse.normal.parts[:2])
    offset = coarse.inverse_depth - slope_x * coarse_ray.x - slope_y * coarse_ray.y
    fields = (coarse, Vec3(slope_x, slope_y, offset), coarse_color)
    (height, width), (coarse_height, coarse_width) = ray.x.shape[-2:], facing.shape[-2:]
    columns = [
        (jax.tree.map(lambda field, index=index: field[..., index], fields), share)
        for index, share in _neighbours(width, steps[0], coarse_width)
    ]

    weights, votes = [], []
    for (wide, across), (row, down) in itertools.product(columns, _neighbours(height, steps[1], coarse_height)):
        surfel, plane, its_color = jax.tree.map(lambda field, row=row: field[..., row, :], wide)
        extended = plane.dot(ray).clip(0.8 * surfel.inverse_depth, 1.25 * surfel.inverse_depth)
        mismatch = jnp.ones(())
        if color is not None:
            mismatch += (color - its_color).dot(color - its_color) / _COLOR_SIGMA**2
        if inverse_depth is not None:
            gap = (extended - inverse_depth) / jnp.maximum(inverse_depth, extended + 1e-12)
            mismatch += jnp.where(inverse_depth > 0, gap / _DEPTH_SIGMA, 0) ** 2
        weights.append(down[:, None] * across / mismatch)
        votes.append(surfel._replace(inverse_depth=extended))

    # Depth is never blended across a jump: planes far from the leading one lose their weight.
    leader, most = votes[0].inverse_depth, weights[0]
    for weight, vote in zip(weights[1:], votes[1:], strict=True):
        leader, most = jnp.where(weight > most, vote.inverse_depth, leader), jnp.maximum(weight, most)
    weights = [
        weight * (1.5 - jnp.abs(vote.inverse_depth - leader) / (0.03 * leader + 1e-12)).clip(0, 1)
        for weight, vote in zip(weights, votes, strict=True)
    ]
    total = sum(weights)
    fine = jax.tree.map(
        lambda *values: sum(w * value for w, value in zip(weights, values, strict=True)) / total, *votes
    )
    return fine._replace(normal=face_camera(fine.normal, ray))
