"""The twin of `sphere_normals.models.heads`."""

import math

import torch
from torch import Tensor, nn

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
        azimuth, elevation = math.pi * ((2 * self.direct(x)).sigmoid() - 0.5)
        azimuth, elevation = (
            (2 * azimuth, elevation) if self.form == "fixed-angles" else (1.3 * azimuth, 1.3 * elevation)
        )
        (first, second, third), ring = g.chart(self.form, ray), elevation.cos()
        return first * (azimuth.cos() * ring) + second * (azimuth.sin() * ring) + third * elevation.sin()

    def forward(self, x: Features, color: Features, cues: Cues) -> tuple[Vectors, Vectors, Map, Features]:
        """The final normal, the head's own, the expected error, and the features that they came from."""
        x = torch.cat([x, self.detail(torch.cat([x, cues.features[0], color], -1)).relu_()], -1)
        blend = direct = self._direct(x, cues.rays.direction)
        if not self.refine:
            return direct, direct, _as_angle(self.error(x)[0]), x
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
        return final, direct, _as_angle(error + (self.doubt_gains[:, None, None, None] * doubts).sum(0)), x


class DepthHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mixing = Maps(width, 6)

    def forward(self, x: Features, cues: Cues, normal: Vectors) -> Map:
        change, trust, daring, right, down, reach = self.mixing(x)
        guessed = _positive(2 * daring - 4)
        weight = cues.measured * _positive(2 * trust) + guessed
        value = cues.log_depth + (change / 4).tanh() * guessed / weight

        normal, rays = normal.detach(), cues.rays
        facing = (-g.dot(normal, rays.direction)).clamp(min=0.05)
        slopes = {RIGHT: g.dot(normal, rays.right) / facing, DOWN: g.dot(normal, rays.down) / facing}
        climbs = {axis: slope.cumsum(axis) - slope / 2 for axis, slope in slopes.items()}
        for gate, axis in _passes(right + 0.3, down + 0.3, 3 / (3 + _positive(-3 * reach))):
            weight, total = g.spread_along(torch.stack([weight, weight * (value - climbs[axis])]), gate, axis)
            value = total / weight + climbs[axis]
        return cues.log_depth + 2 * ((value - cues.log_depth) / 2).tanh()
