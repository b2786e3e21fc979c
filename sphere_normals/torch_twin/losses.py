"""The twin of the RGB-D task's losses."""

import math

import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.nn import functional

from sphere_normals import losses
from sphere_normals.geometry.sphere import POLE_RADIUS
from sphere_normals.geometry.vector import LEAST_SQUARED_LENGTH
from sphere_normals.models.config import HeadForm
from sphere_normals.torch_twin import geometry as g
from sphere_normals.torch_twin.geometry import Map, Vectors
from sphere_normals.torch_twin.network import Estimate
from sphere_normals.training.config import NormalLoss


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


def _example_weight(loss: Map) -> Float[Tensor, "b 1 1"]:
    return losses.EXAMPLE_GAIN / (losses.EXAMPLE_FLOOR + loss.detach().mean((1, 2), keepdim=True))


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


def _color_only_loss(normals: Vectors, target: Vectors, known: Bool[Tensor, "b h w"]) -> Map:
    """At stride 2, in the cells whose four targets are all known."""
    return g.angular_distance(normals, g.mean_pool(target, 2)) * (g.mean_pool(known.to(target), 2) == 1)


def rgbd_losses(
    estimate: Estimate,
    depth: Map,
    target_depth: Map,
    target_normals: Float[Tensor, "b h w 3"],
    head: HeadForm = "ray-angles",
    normal_loss: NormalLoss = "tempered",
) -> dict[str, Tensor]:
    """The weighted terms, whose sum is the loss. `depth` is the sensor's, and targets are 0 where unknown."""
    shares = losses.SHARES
    target = target_normals.movedim(-1, 0).contiguous()
    known = g.dot(target, target) > losses.KNOWN_NORMAL
    measured = depth > 0
    has_depth = target_depth > 0
    scaled = has_depth & (estimate.depth > 0)
    target = torch.where(known, target, 1)
    target_depth = torch.where(has_depth, target_depth, 1)
    completed = torch.where(scaled, estimate.depth, 1)
    sensor_error = (depth / target_depth - 1).abs()
    angle = g.angular_distance(estimate.normals, target)

    if normal_loss == "paper":
        maps = {"normal": _paper_loss(head, estimate.normals, target, estimate.rays) * known}
    else:
        direct = g.angular_distance(estimate.direct_normals, target)
        maps = {
            "normal": _tempered_angle_loss(angle, estimate.expected_error_rad) * known,
            "direct": shares.direct * _tempered_angle_loss(direct, estimate.expected_error_rad) * known,
        }
    depth_share = torch.where(measured, shares.measured_depth, shares.hole_depth)
    maps["depth"] = _depth_loss(completed, target_depth) * depth_share * scaled
    if normal_loss != "paper":
        misled = measured & has_depth & (sensor_error > losses.MISLEADING)
        weight = _example_weight(maps["normal"] + maps["depth"]) * torch.where(misled, shares.misled, 1)
        maps = {name: weight * values for name, values in maps.items()}

    trust = _confidence_loss(estimate.confidence_logit, sensor_error)
    maps["confidence"] = shares.confidence * trust * (has_depth & measured)
    maps["calibration"] = shares.calibration * _calibration_loss(angle, estimate.expected_error_rad) * known
    if estimate.relative_depth_error is not None:
        error = (target_depth / completed - 1).abs().clamp(max=1)
        honesty = _depth_calibration_loss(error, estimate.relative_depth_error)
        maps["depth_calibration"] = shares.depth_calibration * honesty * scaled
    if estimate.color_normals is not None:
        shown = known & estimate.has_color[:, None, None]
        maps["color_only"] = shares.color_only * _color_only_loss(estimate.color_normals, target, shown)
    return {name: values.mean() for name, values in maps.items()}
