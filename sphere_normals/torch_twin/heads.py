"""The twin of `sphere_normals.models.heads`."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from sphere_normals.torch_twin import geometry as g
from sphere_normals.torch_twin.cues import Cues
from sphere_normals.torch_twin.geometry import DOWN, RIGHT, Map, Vectors
from sphere_normals.torch_twin.layers import Features, Maps

_CUES = 29  # Channels at stride 2.


def _positive(x: Tensor) -> Tensor:
    return (8 * (x / 8).tanh()).exp()


def _as_angle(logit: Map) -> Map:
    return math.pi / 2 * (logit - 2).sigmoid()


def _passes(right: Map, down: Map, damping: Map) -> list[tuple[Map, int]]:
    right, down = (3 * right).sigmoid(), (3 * down).sigmoid()
    return [(right, RIGHT), (down, DOWN), (right * damping, RIGHT), (down * damping, DOWN)]


def _half_turn(logit: Map) -> Map:
    return math.pi * ((2 * logit).sigmoid() - 0.5)


def _from_angles(azimuth: Map, elevation: Map, axes: tuple[Vectors, Vectors, Vectors]) -> Vectors:
    ring = elevation.cos()
    return axes[0] * (azimuth.cos() * ring) + axes[1] * (azimuth.sin() * ring) + axes[2] * elevation.sin()


def normal_about_ray(azimuth_logit: Map, elevation_logit: Map, ray: Vectors) -> Vectors:
    return _from_angles(1.3 * _half_turn(azimuth_logit), 1.3 * _half_turn(elevation_logit), g.chart("ray-angles", ray))


class Normals(NamedTuple):
    final: Vectors
    direct: Vectors  # The spherical head's own answer, before plane fits are blended in.
    expected_error: Map  # Radians.
    features: Features  # What the head read them from.


class NormalHead(nn.Module):
    def __init__(self, width: int, color_width: int, form: str, refine: bool) -> None:
        super().__init__()
        self.form, self.refine = form, refine
        self.detail = nn.Linear(width + _CUES + color_width, width)
        self.direct = Maps(2 * width, 3 if form == "vector" else 2)
        if refine:
            self.mixing, self.doubt_gains = Maps(2 * width, 8), nn.Parameter(torch.full((2,), 0.05))
        else:
            self.error = Maps(2 * width, 1)

    def _direct(self, x: Features, ray: Vectors) -> Vectors:
        if self.form == "vector":
            return g.unit(self.direct(x) - ray)
        azimuth, elevation = self.direct(x)
        if self.form == "fixed-angles":
            return _from_angles(2 * _half_turn(azimuth), _half_turn(elevation), g.chart(self.form, ray))
        return normal_about_ray(azimuth, elevation, ray)

    def forward(self, x: Features, color: Features, cues: Cues) -> Normals:
        x = torch.cat([x, self.detail(torch.cat([x, cues.features[0], color], -1)).relu_()], -1)
        blend = direct = self._direct(x, cues.rays.direction)
        if not self.refine:
            return Normals(direct, direct, _as_angle(self.error(x)[0]), x)
        *votes, right, down, reach, sureness, error = self.mixing(x)
        for fit, vote in zip(cues.fits, votes, strict=True):
            offer = g.repeat(fit.normal * fit.support**2, vote.shape[-1] // fit.support.shape[-1])
            blend = torch.addcmul(blend, offer, _positive(2 * vote - 1))

        weight = _positive(2 * sureness)[None]
        sums = torch.cat([weight, g.unit(blend) * weight])
        for gate, axis in _passes(right, down, (3 * reach + 1).sigmoid()):
            sums = g.spread_along(sums, gate, axis)
        weight, total = sums.split((1, 3))
        mean = total / weight.clamp(min=1e-12)
        final = g.face_camera(mean, cues.rays.direction)
        with torch.no_grad():
            doubts = (torch.stack([1 - g.dot(mean, mean), 1 - g.dot(final, direct)]).abs() + 1e-4).log() + 4
        return Normals(final, direct, _as_angle(error + (self.doubt_gains[:, None, None, None] * doubts).sum(0)), x)


def _roughness(image: Map) -> Map:
    """The sum of the steps to a pixel's neighbours."""
    right, down = image.diff(dim=RIGHT).abs(), image.diff(dim=DOWN).abs()
    sideways = functional.pad(right, (1, 0)) + functional.pad(right, (0, 1))
    return sideways + functional.pad(down, (0, 0, 1, 0)) + functional.pad(down, (0, 0, 0, 1))


class Depths(NamedTuple):
    log_depth: Map
    expected_error: Map | None  # Of the log depth, and so relative.


class DepthHead(nn.Module):
    def __init__(self, width: int, with_error: bool) -> None:
        super().__init__()
        self.with_error = with_error
        self.mixing = Maps(width, 6)
        if with_error:
            self.review, self.doubt_gains = Maps(width, 2), nn.Parameter(torch.full((3,), 0.2))

    def _review(self, x: Features, cues: Cues, normals: Normals, log_depth: Map) -> Depths:
        keep, error = self.review(x)
        disagreement = cues.measured * (cues.log_depth - log_depth)
        log_depth = log_depth + (2 * keep - 4).sigmoid() * disagreement
        with torch.no_grad():
            doubts = torch.stack([disagreement.abs(), _roughness(log_depth), normals.expected_error / 10])
        error = 2 * error + (self.doubt_gains[:, None, None, None] * (doubts / 0.01 + 0.2).log()).sum(0)
        return Depths(log_depth, 0.01 * (5 * (error / 5).tanh()).exp())

    def forward(self, x: Features, cues: Cues, normals: Normals) -> Depths:
        x = torch.cat([x, normals.features], -1)
        change, trust, daring, right, down, reach = self.mixing(x)
        guessed = _positive(2 * daring - 4)
        weight = cues.measured * _positive(2 * trust) + guessed
        value = cues.log_depth + (change / 4).tanh() * guessed / weight

        normal, rays = normals.final.detach(), cues.rays
        facing = (-g.dot(normal, rays.direction)).clamp(min=0.05)
        slopes = {RIGHT: g.dot(normal, rays.right) / facing, DOWN: g.dot(normal, rays.down) / facing}
        climbs = {axis: slope.cumsum(axis) - slope / 2 for axis, slope in slopes.items()}
        for gate, axis in _passes(right + 0.3, down + 0.3, 3 / (3 + _positive(-3 * reach))):
            weight, total = g.spread_along(torch.stack([weight, weight * (value - climbs[axis])]), gate, axis)
            value = total / weight + climbs[axis]
        log_depth = cues.log_depth + 2 * ((value - cues.log_depth) / 2).tanh()
        return self._review(x, cues, normals, log_depth) if self.with_error else Depths(log_depth, None)
