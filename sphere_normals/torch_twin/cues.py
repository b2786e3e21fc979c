"""The twin of `sphere_normals.models.cues`."""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from sphere_normals.torch_twin import geometry as g
from sphere_normals.torch_twin.geometry import DOWN, RIGHT, Map
from sphere_normals.torch_twin.layers import Features, space_to_depth


class Cues(NamedTuple):
    features: list[Features]
    fits: list[g.PlaneFit]
    rays: g.Rays
    measured: Map
    log_depth: Map
    scale: Float[Tensor, "b 1 1"]


def _features(*maps: Tensor) -> Features:
    return torch.stack(torch.broadcast_tensors(*maps), -1)


def _squash(x: Tensor) -> Tensor:
    return x * (1 + x * x / 9).rsqrt()


def _slope(inverse_depth: Map, axis: int, rays: g.Rays) -> Map:
    ahead, pixel = g.shift(inverse_depth, 1, axis), rays.right[0] if axis == RIGHT else rays.down[1]
    change = 2 * (inverse_depth - ahead) / (inverse_depth + ahead).clamp(min=1e-12)
    return torch.where((ahead > 0) & (inverse_depth > 0), change / pixel, 0)


def _describe(fit: g.PlaneFit, inverse_depth: Map) -> list[Map]:
    offset = torch.where(inverse_depth > 0, inverse_depth * g.invert(fit.inverse_depth) - 1, 0)
    return [*(fit.normal * (8 * fit.support).clamp(max=2)), 2 * fit.support - 1, _squash(150 * offset)]


def color_cues(color: Features) -> Features:
    red, green, blue = color.unbind(-1)
    grey = (red + green + blue) / 3
    level = grey + 0.08
    aheads = (g.shift(level, 1, axis) for axis in (RIGHT, DOWN))
    steps = (_squash(torch.where(ahead > 0, 30 * (ahead - level) / (ahead + level), 0)) for ahead in aheads)
    return _features(4 * grey - 2, 3 * (red - green) / level, 3 * (blue - green) / level, *steps)


def depth_cues(inverse_depth: Map, matrix: Float[Tensor, "b 3 3"]) -> Cues:
    measured = (inverse_depth > 0).to(inverse_depth)
    scale = measured.sum((1, 2), keepdim=True) * g.invert(inverse_depth.sum((1, 2), keepdim=True))
    fine = inverse_depth * scale
    half = g.halve_inverse_depth(fine)
    quarter = g.halve_inverse_depth(half)
    rays, half_rays, quarter_rays = (
        g.pixel_rays(matrix, x.shape[1], x.shape[2], 2**i) for i, x in enumerate((fine, half, quarter))
    )
    fits = [g.fit_planes(fine, rays, 1), g.fit_planes(half, half_rays, 1), g.fit_planes(half, half_rays, 3)]
    log_depth = g.fill_holes(-torch.where(fine > 0, fine, 1).log(), measured)

    right, down = _slope(fine, RIGHT, rays), _slope(fine, DOWN, rays)
    pixels = _features(1 - measured, _squash(right), _squash(down), _squash(0.05 * torch.hypot(right, down)))
    half_log_depth = g.mean_pool(log_depth, 2)
    cells = _features(
        *_describe(fits[1], half),
        *_describe(fits[2], half),
        *(2 * half_rays.direction[:2]),
        _squash(2 * half_log_depth),
    )
    filled = (-g.mean_pool(half_log_depth, 2)).exp()
    wide = _features(
        *_describe(g.fit_planes(quarter, quarter_rays, 3), quarter),
        *(_squash(_slope(filled, axis, quarter_rays) / 2) for axis in (RIGHT, DOWN)),
        100 * quarter_rays.right[0] - 1.5,
    )
    return Cues([torch.cat([space_to_depth(pixels), cells], -1), wide], fits, rays, measured, log_depth, scale)
