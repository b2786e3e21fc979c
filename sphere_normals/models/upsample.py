"""From the working grid to the output grid, under the guidance of colour and of the measured depth."""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp

from sphere_normals.compiling import stored
from sphere_normals.geometry.bands import Taps, take_columns, take_rows
from sphere_normals.geometry.planes import LEAST_FACING
from sphere_normals.geometry.sphere import face_camera
from sphere_normals.geometry.vector import Vec3
from sphere_normals.models.layers import Map

_COLOR_SIGMA = 0.08  # A plane whose colour is this far from a pixel's, on a scale of 0 to 1, has half the weight there.
_DEPTH_SIGMA = 0.015  # Likewise one whose depth differs from the measured one by this share.
_MOST_EXTENSION = 1.25  # The factor by which a steep plane's depth may change on the way to a fine pixel.
_LEADER_BAND = 0.03  # A plane whose depth differs from the leading one's by this share has lost half its weight.


class Surfels(NamedTuple):
    """A small piece of plane at each pixel."""

    normal: Vec3
    inverse_depth: Map
    expected_error_rad: Map
    confidence: Map
    relative_depth_error: Map

    def plane(self, ray: Vec3) -> Vec3:
        """Its product with any ray is the plane's inverse depth along that ray."""
        facing = jnp.minimum(self.normal.dot(ray), -LEAST_FACING)
        slope_x, slope_y = (part / facing * self.inverse_depth for part in self.normal.parts[:2])
        return Vec3(slope_x, slope_y, self.inverse_depth - slope_x * ray.x - slope_y * ray.y)


class Coarse(NamedTuple):
    surfels: Surfels
    plane: Vec3
    color: Vec3


def _mismatch(extended: Map, its_color: Vec3, color: Vec3 | None, inverse_depth: Map | None) -> Map:
    """1 where a coarse plane agrees with what is known of a fine pixel, and more where it does not."""
    mismatch = jnp.ones(())
    if color is not None:
        mismatch += (color - its_color).dot(color - its_color) / _COLOR_SIGMA**2
    if inverse_depth is not None:
        gap = (extended - inverse_depth) / jnp.maximum(inverse_depth, extended + 1e-12)
        mismatch += jnp.where(inverse_depth > 0, gap / _DEPTH_SIGMA, 0) ** 2
    return mismatch


def _on_leading_surface(weights: list[Map], inverse_depths: list[Map]) -> list[Map]:
    """Depth is never blended across a jump: planes far from the one of most weight lose theirs."""
    leader = inverse_depths[0]
    most = weights[0]
    for weight, inverse_depth in zip(weights[1:], inverse_depths[1:], strict=True):
        leader = jnp.where(weight > most, inverse_depth, leader)
        most = jnp.maximum(weight, most)
    gaps = [jnp.abs(inverse_depth - leader) / (_LEADER_BAND * leader + 1e-12) for inverse_depth in inverse_depths]
    return [weight * (1.5 - gap).clip(0, 1) for weight, gap in zip(weights, gaps, strict=True)]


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
    weights = []
    votes = []
    for (side, column), row in itertools.product(zip(sides, columns, strict=True), rows):
        surfel, plane, its_color = jax.tree.map(lambda field, row=row: take_rows(field, row.place), side)
        least, most = 1 / _MOST_EXTENSION * surfel.inverse_depth, _MOST_EXTENSION * surfel.inverse_depth
        extended = plane.dot(ray).clip(least, most)
        mismatch = _mismatch(extended, its_color, color, inverse_depth)
        weights.append(row.share[:, None] * column.share / mismatch)
        votes.append(surfel._replace(inverse_depth=extended))

    weights = _on_leading_surface(weights, [vote.inverse_depth for vote in votes])
    total = sum(weights)
    shares = stored([weight / total for weight in weights])
    fine = stored(jax.tree.map(lambda *values: sum(map(jnp.multiply, shares, values, strict=True)), *votes))
    return fine._replace(normal=face_camera(fine.normal, ray))
