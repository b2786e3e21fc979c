"""From the working grid to the output grid, under the guidance of colour and of the measured depth."""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp

from sphere_normals.compiling import stored
from sphere_normals.geometry.bands import Taps, take_columns, take_rows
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
    relative_depth_error: Map

    def plane(self, ray: Vec3) -> Vec3:
        """Its product with any ray is the plane's inverse depth along that ray."""
        facing = jnp.minimum(self.normal.dot(ray), -0.05)
        slope_x, slope_y = (part / facing * self.inverse_depth for part in self.normal.parts[:2])
        return Vec3(slope_x, slope_y, self.inverse_depth - slope_x * ray.x - slope_y * ray.y)


class Coarse(NamedTuple):
    surfels: Surfels
    plane: Vec3
    color: Vec3


def upsample(
    coarse: Coarse,
    rows: tuple[Taps, Taps],
    columns: tuple[Taps, Taps],
    ray: Vec3,
    color: Vec3 | None,
    inverse_depth: Map | None,
) -> Surfels:
    """Each fine pixel blends the four planes around it, favouring those of its own colour and measured depth.

    Planes are extended to the fine pixel before they are blended, so a slanted surface stays flat.
    """
    sides = [jax.tree.map(lambda field, at=at: take_columns(field, at.place), coarse) for at in columns]
    weights, votes = [], []
    for (side, column), row in itertools.product(zip(sides, columns, strict=True), rows):
        surfel, plane, its_color = jax.tree.map(lambda field, row=row: take_rows(field, row.place), side)
        extended = plane.dot(ray).clip(0.8 * surfel.inverse_depth, 1.25 * surfel.inverse_depth)
        mismatch = jnp.ones(())
        if color is not None:
            mismatch += (color - its_color).dot(color - its_color) / _COLOR_SIGMA**2
        if inverse_depth is not None:
            gap = (extended - inverse_depth) / jnp.maximum(inverse_depth, extended + 1e-12)
            mismatch += jnp.where(inverse_depth > 0, gap / _DEPTH_SIGMA, 0) ** 2
        weights.append(row.share[:, None] * column.share / mismatch)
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
    shares = stored([weight / total for weight in weights])
    fine = stored(jax.tree.map(lambda *values: sum(map(jnp.multiply, shares, values, strict=True)), *votes))
    return fine._replace(normal=face_camera(fine.normal, ray))
