"""The twin of `sphere_normals.models.cues`."""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from sphere_normals.models import cues as original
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
    return x * (1 + x * x / original.SQUASH_BOUND**2).rsqrt()


def _slopes(inverse_depth: Map, rays: g.Rays) -> list[Map]:
    slopes = []
    for axis, pixel_angle in ((RIGHT, rays.right[0]), (DOWN, rays.down[1])):
        ahead = g.shift(inverse_depth, 1, axis)
        change = 2 * (inverse_depth - ahead) / (inverse_depth + ahead).clamp(min=1e-12)
        slopes.append(torch.where((ahead > 0) & (inverse_depth > 0), change / pixel_angle, 0))
    return slopes


def _describe(fit: g.PlaneFit, inverse_depth: Map) -> list[Map]:
    normal = fit.normal * (original.FIT_RAMP * fit.support).clamp(max=original.FIT_GAIN)
    residual = torch.where(inverse_depth > 0, inverse_depth * g.invert(fit.inverse_depth) - 1, 0)
    return [*normal, original.SUPPORT(fit.support), _squash(original.RESIDUAL_GAIN * residual)]


def color_cues(color: Features) -> Features:
    red, green, blue = color.unbind(-1)
    grey = (red + green + blue) / 3
    level = grey + original.DARK_FLOOR
    tints = [original.TINT_GAIN * (channel - green) / level for channel in (red, blue)]
    steps = []
    for axis in (RIGHT, DOWN):
        ahead = g.shift(level, 1, axis)
        steps.append(_squash(torch.where(ahead > 0, original.STEP_GAIN * (ahead - level) / (ahead + level), 0)))
    return _features(original.BRIGHTNESS(grey), *tints, *steps)


def _pixel_cues(inverse_depth: Map, measured: Map, rays: g.Rays) -> Features:
    slopes = _slopes(inverse_depth, rays)
    jumps = _squash(original.JUMP_GAIN * torch.hypot(*slopes))
    return space_to_depth(_features(1 - measured, *map(_squash, slopes), jumps))


def _wide_cues(inverse_depth: Map, log_depth: Map, rays: g.Rays) -> Features:
    fit = g.fit_planes(inverse_depth, rays, original.WIDE_RADIUS)
    fill_slopes = [_squash(slope / original.FILL_SLOPE_UNIT) for slope in _slopes((-log_depth).exp(), rays)]
    return _features(*_describe(fit, inverse_depth), *fill_slopes, original.PIXEL_ANGLE(rays.right[0]))


def depth_cues(inverse_depth: Map, matrix: Float[Tensor, "b 3 3"]) -> Cues:
    measured = (inverse_depth > 0).to(inverse_depth)
    scale = measured.sum((1, 2), keepdim=True) * g.invert(inverse_depth.sum((1, 2), keepdim=True))

    fine = inverse_depth * scale
    half = g.halve_inverse_depth(fine)
    quarter = g.halve_inverse_depth(half)
    rays = g.pixel_rays(matrix, fine.shape[1:])
    half_rays = g.pixel_rays(matrix, half.shape[1:], stride=2)
    quarter_rays = g.pixel_rays(matrix, quarter.shape[1:], stride=4)

    fine_fit = g.fit_planes(fine, rays, original.SMALL_RADIUS)
    small_fit = g.fit_planes(half, half_rays, original.SMALL_RADIUS)
    wide_fit = g.fit_planes(half, half_rays, original.WIDE_RADIUS)
    log_depth = g.fill_holes(-torch.where(fine > 0, fine, 1).log(), measured)
    half_log_depth = g.mean_pool(log_depth, 2)

    half_cues = _features(
        *_describe(small_fit, half),
        *_describe(wide_fit, half),
        *(original.RAY_GAIN * half_rays.direction[:2]),
        _squash(original.LOG_DEPTH_GAIN * half_log_depth),
    )
    features = [
        torch.cat([_pixel_cues(fine, measured, rays), half_cues], -1),
        _wide_cues(quarter, g.mean_pool(half_log_depth, 2), quarter_rays),
    ]
    return Cues(features, [fine_fit, small_fit, wide_fit], rays, measured, log_depth, scale)
