"""The twin of `sphere_normals.models.heads`."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from sphere_normals.models import heads as original
from sphere_normals.models.config import HeadForm
from sphere_normals.models.cues import DEPTH_CHANNELS
from sphere_normals.torch_twin import geometry as g
from sphere_normals.torch_twin.cues import Cues
from sphere_normals.torch_twin.geometry import DOWN, RIGHT, Map, Vectors
from sphere_normals.torch_twin.layers import Features, ToMaps


def _bounded(x: Tensor, bound: float) -> Tensor:
    return bound * (x / bound).tanh()


def _positive(x: Tensor) -> Tensor:
    return _bounded(x, original.LOG_WEIGHT_BOUND).exp()


def _as_angle(logit: Map) -> Map:
    return math.pi / 2 * (logit + original.ANGLE_ERROR_OFFSET).sigmoid()


def _passes(right: Map, down: Map, damping: Map) -> list[tuple[Map, int]]:
    right, down = ((original.GATE_GAIN * logit).sigmoid() for logit in (right, down))
    return [(right, RIGHT), (down, DOWN), (right * damping, RIGHT), (down * damping, DOWN)]


def _half_turn(logit: Map) -> Map:
    return math.pi * ((original.ANGLE_GAIN * logit).sigmoid() - 0.5)


def _weighed(gains: Tensor, evidence: Tensor) -> Map:
    return (gains[:, None, None, None] * evidence).sum(0)


def _from_angles(azimuth: Map, elevation: Map, axes: tuple[Vectors, Vectors, Vectors]) -> Vectors:
    ring = elevation.cos()
    return axes[0] * (azimuth.cos() * ring) + axes[1] * (azimuth.sin() * ring) + axes[2] * elevation.sin()


def normal_about_ray(azimuth_logit: Map, elevation_logit: Map, ray: Vectors) -> Vectors:
    azimuth = original.ANGLE_OVERSHOOT * _half_turn(azimuth_logit)
    elevation = original.ANGLE_OVERSHOOT * _half_turn(elevation_logit)
    return _from_angles(azimuth, elevation, g.chart("ray-angles", ray))


class NormalOutput(NamedTuple):
    final: Vectors
    direct: Vectors  # The spherical head's own answer, before plane fits are blended in.
    expected_error_rad: Map
    features: Features  # What the head read them from.


class NormalHead(nn.Module):
    def __init__(self, width: int, color_width: int, form: HeadForm, refine: bool) -> None:
        super().__init__()
        self.form = form
        self.refine = refine
        self.detail = nn.Linear(width + DEPTH_CHANNELS[0] + color_width, width)
        self.direct = ToMaps(2 * width, 3 if form == "vector" else 2)
        if refine:
            self.mixing = ToMaps(2 * width, 8)
            self.doubt_gains = nn.Parameter(torch.full((2,), original.NORMAL_DOUBT_GAIN))
        else:
            self.error = ToMaps(2 * width, 1)

    def _direct(self, x: Features, ray: Vectors) -> Vectors:
        if self.form == "vector":
            return g.unit(self.direct(x) - ray)
        azimuth, elevation = self.direct(x)
        if self.form == "fixed-angles":
            return _from_angles(2 * _half_turn(azimuth), _half_turn(elevation), g.chart(self.form, ray))
        return normal_about_ray(azimuth, elevation, ray)

    def forward(self, x: Features, color: Features, cues: Cues) -> NormalOutput:
        x = torch.cat([x, self.detail(torch.cat([x, cues.features[0], color], -1)).relu_()], -1)
        blend = direct = self._direct(x, cues.rays.direction)
        if not self.refine:
            return NormalOutput(direct, direct, _as_angle(self.error(x)[0]), x)
        *votes, right, down, reach, sureness, error = self.mixing(x)
        for fit, vote in zip(cues.fits, votes, strict=True):
            offer = g.repeat(fit.normal * fit.support**2, vote.shape[-1] // fit.support.shape[-1])
            blend = torch.addcmul(blend, offer, _positive(original.VOTE(vote)))

        weight = _positive(original.SURENESS_GAIN * sureness)[None]
        sums = torch.cat([weight, g.unit(blend) * weight])
        for gate, axis in _passes(right, down, original.NORMAL_REACH(reach).sigmoid()):
            sums = g.spread_along(sums, gate, axis)
        weight, total = sums.split((1, 3))
        mean = total / weight.clamp(min=1e-12)
        final = g.face_camera(mean, cues.rays.direction)
        with torch.no_grad():
            doubts = torch.stack([1 - g.dot(mean, mean), 1 - g.dot(final, direct)])
            evidence = (doubts.abs() + original.NORMAL_DOUBT_FLOOR).log() + original.NORMAL_DOUBT_OFFSET
        return NormalOutput(final, direct, _as_angle(error + _weighed(self.doubt_gains, evidence)), x)


def _roughness(image: Map) -> Map:
    """The sum of the steps to a pixel's neighbours."""
    right, down = image.diff(dim=RIGHT).abs(), image.diff(dim=DOWN).abs()
    sideways = functional.pad(right, (1, 0)) + functional.pad(right, (0, 1))
    return sideways + functional.pad(down, (0, 0, 1, 0)) + functional.pad(down, (0, 0, 0, 1))


class DepthOutput(NamedTuple):
    log_depth: Map
    relative_error: Map | None  # The expected one, which is that of the log depth.


class DepthHead(nn.Module):
    def __init__(self, width: int, with_error: bool) -> None:
        super().__init__()
        self.with_error = with_error
        self.mixing = ToMaps(width, 6)
        if with_error:
            self.review = ToMaps(width, 2)
            self.doubt_gains = nn.Parameter(torch.full((3,), original.DEPTH_DOUBT_GAIN))

    def _review(self, x: Features, cues: Cues, normals: NormalOutput, log_depth: Map) -> DepthOutput:
        keep, error = self.review(x)
        disagreement = cues.measured * (cues.log_depth - log_depth)
        log_depth = log_depth + original.KEEP(keep).sigmoid() * disagreement
        with torch.no_grad():
            normal_doubt = normals.expected_error_rad / original.RADIANS_PER_DEPTH_ERROR
            doubts = torch.stack([disagreement.abs(), _roughness(log_depth), normal_doubt])
            evidence = (doubts / original.DEPTH_ERROR_UNIT + original.DEPTH_DOUBT_FLOOR).log()
        error = original.DEPTH_ERROR_GAIN * error + _weighed(self.doubt_gains, evidence)
        return DepthOutput(log_depth, original.DEPTH_ERROR_UNIT * _bounded(error, original.DEPTH_ERROR_BOUND).exp())

    def forward(self, x: Features, cues: Cues, normals: NormalOutput) -> DepthOutput:
        x = torch.cat([x, normals.features], -1)
        change, trust, daring, right, down, reach = self.mixing(x)
        guess_weight = _positive(original.DARING(daring))
        weight = cues.measured * _positive(original.TRUST_GAIN * trust) + guess_weight
        value = cues.log_depth + (change / original.GUESS_UNIT).tanh() * guess_weight / weight

        slopes = g.slopes_from_normal(normals.final.detach(), cues.rays)
        climbs = {axis: slope.cumsum(axis) - slope / 2 for axis, slope in slopes.items()}
        odds = original.DEPTH_REACH_ODDS
        damping = odds / (odds + _positive(-original.DEPTH_REACH_GAIN * reach))
        for gate, axis in _passes(right + original.DEPTH_GATE_OFFSET, down + original.DEPTH_GATE_OFFSET, damping):
            weight, total = g.spread_along(torch.stack([weight, weight * (value - climbs[axis])]), gate, axis)
            value = total / weight + climbs[axis]
        log_depth = cues.log_depth + _bounded(value - cues.log_depth, original.MOST_CORRECTION)
        return self._review(x, cues, normals, log_depth) if self.with_error else DepthOutput(log_depth, None)
