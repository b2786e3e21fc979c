"""The twin of the RGB-D task's losses."""

import math
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.nn import functional

from sphere_normals import losses
from sphere_normals.geometry.filters import DOWN, RIGHT
from sphere_normals.geometry.sphere import POLE_RADIUS
from sphere_normals.geometry.vector import LEAST_SQUARED_LENGTH
from sphere_normals.models.config import HeadForm
from sphere_normals.torch_twin import geometry as g
from sphere_normals.torch_twin.geometry import Map, Vectors
from sphere_normals.torch_twin.network import Estimate
from sphere_normals.training.config import NormalLoss

type Mask = Bool[Tensor, "b h w"]


def _angles(normal: Vectors, axes: tuple[Vectors, Vectors, Vectors]) -> tuple[Map, Map]:
    x, y, z = (g.dot(axis, normal) for axis in axes)
    ring = (x * x + y * y).clamp(min=LEAST_SQUARED_LENGTH).sqrt()
    return torch.atan2(y, torch.where(ring < POLE_RADIUS, 1, x)), torch.atan2(z, ring)


def _paper_loss(head: HeadForm, normal: Vectors, target: Vectors, ray: Vectors) -> Map:
    if head == "vector":
        return (normal - target).abs().sum(0)
    axes = g.chart(head, ray)
    azimuth, elevation = _angles(normal, axes)
    true_azimuth, true_elevation = _angles(target, axes)
    turn = (azimuth - true_azimuth).abs()
    return losses.AZIMUTH_WEIGHT * torch.minimum(turn, 2 * math.pi - turn) + (elevation - true_elevation).abs()


def _tempered_angle_loss(angle: Map, expected: Map) -> Map:
    return angle * (expected.detach() + losses.TEMPER_FLOOR_RAD).rsqrt()


def _ripple_loss(error: Vectors, known: Mask) -> Map:
    def along(axis: int) -> Map:
        change = g.shift(error, losses.RIPPLE_SPAN, axis) - error
        size = (g.dot(change, change) + losses.RIPPLE_FLOOR**2).sqrt() - losses.RIPPLE_FLOOR
        return (size / losses.RIPPLE_KNEE).log1p() * (known & g.shift(known, losses.RIPPLE_SPAN, axis))

    return (along(RIGHT) + along(DOWN)) / 2


def _example_weight(loss: Map) -> Float[Tensor, "b 1 1"]:
    return losses.EXAMPLE_GAIN / (losses.EXAMPLE_FLOOR + loss.detach().mean((1, 2), keepdim=True))


def _displaced_error(error: Map, known: Mask) -> Map:
    def around(image: Map) -> Map:
        return g.correlate(g.correlate(image * known, losses.DISPLACED_TAPS, RIGHT), losses.DISPLACED_TAPS, DOWN)

    nearby = around(error.detach()) / around(torch.ones_like(error)).clamp(min=1)
    return error.lerp(nearby, losses.DISPLACED_SHARE)


def _calibration_loss(angle: Map, expected: Map) -> Map:
    expected = expected + losses.CALIBRATION_FLOOR_RAD
    return angle.detach() / expected + expected.log()


def _depth_calibration_loss(error: Map, expected: Map) -> Map:
    expected = expected + losses.DEPTH_CALIBRATION_FLOOR
    return (expected.detach() / losses.TYPICAL_DEPTH_ERROR).sqrt() * (error.detach() / expected + expected.log())


def _depth_loss(depth: Map, target: Map) -> Map:
    error = (depth / target).log().abs()
    return losses.DEPTH_ROOT_WEIGHT * ((1 + error / losses.DEPTH_KNEE).sqrt() - 1) + losses.DEPTH_LINEAR_WEIGHT * error


def _confidence_loss(logit: Map, sensor_error: Map) -> Map:
    deserved = ((losses.DISTRUSTED_ERROR - sensor_error) / losses.TRUST_RAMP).clamp(0, 1)
    return functional.binary_cross_entropy_with_logits(logit, deserved, reduction="none")


def _color_only_loss(normals: Vectors, target: Vectors, known: Mask) -> Map:
    """At stride 2, in the cells whose four targets are all known."""
    return g.angular_distance(normals, g.mean_pool(target, 2)) * (g.mean_pool(known.to(target), 2) == 1)


class _Comparison(NamedTuple):
    """An estimate beside its targets, with harmless stand-ins where either is missing."""

    target: Vectors
    known: Mask  # Where there is a target normal.
    angle: Map
    depth: Map
    target_depth: Map
    measured: Mask
    scaled: Mask  # Where there is a target depth, and the frame has a measurement to give the scale.
    checked: Mask  # Where the sensor's depth has a target.
    sensor_error: Map


def _compare(estimate: Estimate, depth: Map, target_depth: Map, target: Vectors) -> _Comparison:
    known = g.dot(target, target) > losses.KNOWN_NORMAL
    has_target = target_depth > 0
    scaled = has_target & (estimate.depth > 0)
    target = torch.where(known, target, 1)
    target_depth = torch.where(has_target, target_depth, 1)
    return _Comparison(
        target=target,
        known=known,
        angle=g.angular_distance(estimate.normals, target),
        depth=torch.where(scaled, estimate.depth, 1),
        target_depth=target_depth,
        measured=depth > 0,
        scaled=scaled,
        checked=has_target & (depth > 0),
        sensor_error=(depth / target_depth - 1).abs(),
    )


def _depth_errors(compared: _Comparison) -> Map:
    share = torch.where(compared.measured, losses.SHARES.measured_depth, losses.SHARES.hole_depth)
    return _depth_loss(compared.depth, compared.target_depth) * share * compared.scaled


def _tempered_maps(estimate: Estimate, compared: _Comparison) -> dict[str, Map]:
    direct_angle = g.angular_distance(estimate.direct_normals, compared.target)
    direct = _tempered_angle_loss(direct_angle, estimate.expected_error_rad)
    maps = {
        "normal": _tempered_angle_loss(compared.angle, estimate.expected_error_rad) * compared.known,
        "direct": losses.SHARES.direct * direct * compared.known,
        "ripple": losses.SHARES.ripple * _ripple_loss(estimate.normals - compared.target, compared.known),
        "depth": _depth_errors(compared),
    }
    misled = compared.checked & (compared.sensor_error > losses.MISLEADING)
    weight = _example_weight(maps["normal"] + maps["depth"]) * torch.where(misled, losses.SHARES.misled, 1)
    return {name: weight * values for name, values in maps.items()}


def _doubt_maps(estimate: Estimate, compared: _Comparison) -> dict[str, Map]:
    confidence = _confidence_loss(estimate.confidence_logit, compared.sensor_error)
    calibration = _calibration_loss(_displaced_error(compared.angle, compared.known), estimate.expected_error_rad)
    maps = {
        "confidence": losses.SHARES.confidence * confidence * compared.checked,
        "calibration": losses.SHARES.calibration * calibration * compared.known,
    }
    if estimate.relative_depth_error is not None:
        error = _displaced_error((compared.target_depth / compared.depth - 1).abs().clamp(max=1), compared.scaled)
        calibration = _depth_calibration_loss(error, estimate.relative_depth_error)
        maps["depth_calibration"] = losses.SHARES.depth_calibration * calibration * compared.scaled
    return maps


def rgbd_losses(
    estimate: Estimate,
    depth: Map,
    target_depth: Map,
    target_normals: Float[Tensor, "b h w 3"],
    head: HeadForm = "ray-angles",
    normal_loss: NormalLoss = "tempered",
) -> dict[str, Tensor]:
    """The weighted terms, whose sum is the loss. `depth` is the sensor's, and targets are 0 where unknown."""
    compared = _compare(estimate, depth, target_depth, target_normals.movedim(-1, 0).contiguous())
    if normal_loss == "paper":
        normal = _paper_loss(head, estimate.normals, compared.target, estimate.rays)
        maps = {"normal": normal * compared.known, "depth": _depth_errors(compared)}
    else:
        maps = _tempered_maps(estimate, compared)
    maps |= _doubt_maps(estimate, compared)
    if estimate.color_normals is not None:
        shown = compared.known & estimate.has_color[:, None, None]
        color_only = _color_only_loss(estimate.color_normals, compared.target, shown)
        maps["color_only"] = losses.SHARES.color_only * color_only
    return {name: values.mean() for name, values in maps.items()}
