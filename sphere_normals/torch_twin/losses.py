"""The twin of the RGB-D task's losses."""

import math

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from sphere_normals.torch_twin import geometry as g
from sphere_normals.torch_twin.geometry import Map, Vectors
from sphere_normals.torch_twin.network import Estimate


def _angles(normal: Vectors, axes: tuple[Vectors, Vectors, Vectors]) -> tuple[Map, Map]:
    x, y, z = (g.dot(axis, normal) for axis in axes)
    ring = (x * x + y * y).clamp(min=1e-24).sqrt()
    return torch.atan2(y, torch.where(ring < 1e-9, 1, x)), torch.atan2(z, ring)


def _paper_loss(head: str, normal: Vectors, target: Vectors, ray: Vectors) -> Map:
    if head == "vector":
        return (normal - target).abs().sum(0)
    (azimuth, elevation), (true_azimuth, true_elevation) = (_angles(x, g.chart(head, ray)) for x in (normal, target))
    turn = (azimuth - true_azimuth).abs()
    return 2 * torch.minimum(turn, 2 * math.pi - turn) + (elevation - true_elevation).abs()


def rgbd_losses(
    estimate: Estimate,
    depth: Map,
    target_depth: Map,
    target_normals: Float[Tensor, "b h w 3"],
    head: str = "ray-angles",
    normal_loss: str = "tempered",
) -> dict[str, Tensor]:
    """The weighted terms, whose sum is the loss. `depth` is the sensor's, and targets are 0 where unknown."""
    target = target_normals.movedim(-1, 0).contiguous()
    known, measured, has_depth = g.dot(target, target) > 0.25, depth > 0, target_depth > 0
    target, target_depth = torch.where(known, target, 1), torch.where(has_depth, target_depth, 1)
    angle, expected = g.angular_distance(estimate.normals, target), estimate.expected_error
    if normal_loss == "paper":
        maps = {"normal": _paper_loss(head, estimate.normals, target, estimate.rays) * known}
    else:
        temper = (expected.detach() + 0.1).rsqrt() * known
        maps = {"normal": angle * temper, "direct": 0.15 * g.angular_distance(estimate.direct_normals, target) * temper}
    scaled = has_depth & (estimate.depth > 0)
    error = (torch.where(scaled, estimate.depth, 1) / target_depth).log().abs()
    maps["depth"] = (0.5 * ((1 + error / 0.02).sqrt() - 1) + 3 * error) * torch.where(measured, 0.4, 0.8) * scaled
    if normal_loss != "paper":
        weight = 0.5 / (0.2 + (maps["normal"] + maps["depth"]).detach().mean((1, 2), keepdim=True))
        maps = {name: weight * values for name, values in maps.items()}

    maps["calibration"] = 0.05 * (angle.detach() / (expected + 1e-3) + (expected + 1e-3).log()) * known
    deserved, logit = ((0.03 - (depth / target_depth - 1).abs()) / 0.02).clamp(0, 1), estimate.confidence_logit
    maps["confidence"] = 0.1 * (functional.softplus(logit) - deserved * logit) * (has_depth & measured)
    return {name: values.mean() for name, values in maps.items()}
