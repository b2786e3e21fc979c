"""The twin of `sphere_normals.geometry`. A field of vectors has its three components first; cameras are pinholes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from sphere_normals.geometry.filters import DOWN, RIGHT
from sphere_normals.geometry.planes import LEAST_FACING, LEAST_SUPPORT, RIDGE
from sphere_normals.geometry.pooling import BINOMIAL, JUMP, MEAN_TIE_BREAK, SLOPE_TIE_BREAK
from sphere_normals.geometry.sphere import FACING_MARGIN
from sphere_normals.geometry.vector import LEAST_SQUARED_LENGTH
from sphere_normals.models.config import HeadForm

type Map = Float[Tensor, "b h w"]
type Vectors = Float[Tensor, "3 b h w"]


def dot(a: Vectors, b: Vectors) -> Map:
    return (a * b).sum(0)


def cross(a: Vectors, b: Vectors) -> Vectors:
    (ax, ay, az), (bx, by, bz) = a.unbind(), b.unbind()
    return torch.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])


def length(a: Vectors) -> Map:
    return dot(a, a).clamp(min=LEAST_SQUARED_LENGTH).sqrt()


def unit(a: Vectors) -> Vectors:
    return a * (1 / length(a))


def angular_distance(a: Vectors, b: Vectors) -> Map:
    return torch.atan2(length(cross(a, b)), dot(a, b))


def invert(depth: Tensor) -> Tensor:
    return torch.where(depth > 0, 1 / torch.where(depth > 0, depth, 1), 0)


class Rays(NamedTuple):
    direction: Vectors
    right: Vectors
    down: Vectors


def pixel_rays(matrix: Float[Tensor, "b 3 3"], shape: Sequence[int], stride: int = 1) -> Rays:
    """Of the grid that is pooled by `stride`, whose rows and columns are `shape`."""
    (fx, skew, cx), (_, fy, cy), _ = (row.unbind() for row in matrix.permute(1, 2, 0)[..., None, None])
    row, column = ((torch.arange(side).to(matrix) + 0.5) * stride - 0.5 for side in shape)
    y = (row[:, None] - cy) / fy
    x = (column - cx - skew * y) / fx
    zero = torch.zeros_like(fx)
    return Rays(
        direction=torch.stack([x, y.expand_as(x), torch.ones_like(x)]),
        right=stride * torch.stack([1 / fx, zero, zero]),
        down=stride * torch.stack([-skew / (fx * fy), 1 / fy, zero]),
    )


def resized_rays(matrix: Float[Tensor, "b 3 3"], shape: Sequence[int], new_shape: Sequence[int]) -> Vectors:
    """The directions on another grid over the same view. `matrix` holds for `shape`."""
    down, across = (new / old for new, old in zip(new_shape, shape, strict=True))
    zoom = matrix.new_tensor([(across, 0, (across - 1) / 2), (0, down, (down - 1) / 2), (0, 0, 1)])
    return pixel_rays(zoom @ matrix, new_shape).direction


def slopes_from_normal(normal: Vectors, rays: Rays) -> dict[int, Map]:
    """By the axis."""
    facing = (-dot(normal, rays.direction)).clamp(min=LEAST_FACING)
    return {RIGHT: dot(normal, rays.right) / facing, DOWN: dot(normal, rays.down) / facing}


def chart(head: HeadForm, ray: Vectors) -> tuple[Vectors, Vectors, Vectors]:
    """The axes in which a head's two angles are measured."""
    if head == "fixed-angles":
        right, forward, up = ray.new_tensor([(1, 0, 0), (0, 0, 1), (0, -1, 0)])[..., None, None, None]
        return right, forward, up
    back = -unit(ray)
    right = unit(torch.stack([ray[2], torch.zeros_like(ray[1]), -ray[0]]))
    return back, right, cross(back, right)


def face_camera(normal: Vectors, ray: Vectors) -> Vectors:
    normal = unit(normal)
    back = -unit(ray)
    return unit(normal + back * (FACING_MARGIN - dot(normal, back)).relu())


def shift(image: Tensor, steps: int, axis: int) -> Tensor:
    return functional.pad(image, (-steps, steps) if axis == RIGHT else (0, 0, -steps, steps))


def correlate(image: Tensor, taps: Sequence[float], axis: int) -> Tensor:
    radius = len(taps) // 2
    size = image.shape[axis]
    padded = functional.pad(image, (radius, radius) if axis == RIGHT else (0, 0, radius, radius))
    total = padded.narrow(axis, 0, size) * taps[0]
    for start, tap in enumerate(taps[1:], 1):
        total.add_(padded.narrow(axis, start, size), alpha=tap)
    return total


def repeat(image: Tensor, factor: int) -> Tensor:
    return image if factor == 1 else image.repeat_interleave(factor, RIGHT).repeat_interleave(factor, DOWN)


def mean_pool(image: Tensor, factor: int) -> Tensor:
    return functional.avg_pool2d(image, factor, ceil_mode=True)


def halve_inverse_depth(inverse_depth: Map) -> Map:
    cells = functional.pixel_unshuffle(inverse_depth[:, None], 2).transpose(0, 1)
    mean = cells.sum(0) / (cells > 0).sum(0).clamp(min=1)
    gaps = torch.where(cells > 0, (cells - mean * MEAN_TIE_BREAK).abs(), math.inf)
    typical = cells.gather(0, gaps.min(0, keepdim=True).indices)
    weights = (2 - 2 * (cells / typical.clamp(min=1e-12) - 1).abs() / JUMP).clamp(0, 1)
    count = weights.sum(0).clamp(min=1)
    centred = pooled = (weights * cells).sum(0) / count
    for axis, places in ((RIGHT, (-1, 1, -1, 1)), (DOWN, (-1, -1, 1, 1))):
        ahead = shift(pooled, 1, axis) - pooled
        behind = pooled - shift(pooled, -1, axis)
        slope = torch.where(SLOPE_TIE_BREAK * ahead.abs() < behind.abs(), ahead, behind)
        offset = (weights * cells.new_tensor(places)[:, None, None, None] / 4).sum(0)
        centred = centred - slope * (slope.abs() < JUMP * pooled) * offset / count
    return centred


def fill_holes(value: Map, weight: Map) -> Map:
    def smooth(image: Tensor) -> Tensor:
        return correlate(correlate(image, BINOMIAL, RIGHT), BINOMIAL, DOWN)

    height, width = value.shape[-2:]
    coarse_weight = mean_pool(weight, 2)
    coarse = mean_pool(value * weight, 2) / coarse_weight.clamp(min=1e-9)
    if max(height, width) > 2:
        coarse = fill_holes(coarse, (4 * coarse_weight).clamp(max=1))
    around = smooth(repeat(coarse, 2)[..., :height, :width]) / smooth(value.new_ones(height, width))
    return weight * value + (1 - weight) * around


class PlaneFit(NamedTuple):
    normal: Vectors
    inverse_depth: Map
    support: Map


def fit_planes(inverse_depth: Map, rays: Rays, radius: int) -> PlaneFit:
    offsets = range(-radius, radius + 1)
    taps = [[(radius + 1 - abs(step)) / (radius + 1) ** 2 * step**power for step in offsets] for power in range(3)]

    def moments(image: Map, order: int) -> list[Map]:
        rows = [correlate(image, taps[power], RIGHT) for power in range(order + 1)]
        return [correlate(rows[total - v], taps[v], DOWN) for total in range(order + 1) for v in range(total + 1)]

    support, *sums = moments((inverse_depth > 0).to(inverse_depth), 2)
    count = support.clamp(min=LEAST_SUPPORT)
    u, v, uu, uv, vv = (total / count for total in sums)
    q, qu, qv = (total / count for total in moments(inverse_depth, 1))

    uu = uu - u * u + RIDGE
    vv = vv - v * v + RIDGE
    uv = uv - u * v
    qu = qu - q * u
    qv = qv - q * v
    determinant = uu * vv - uv * uv
    right = (qu * vv - qv * uv) / determinant
    down = (qv * uu - qu * uv) / determinant
    depth = invert(torch.maximum(q - right * u - down * v, q / 2))
    normal = cross(rays.down - rays.direction * (down * depth), rays.right - rays.direction * (right * depth))
    return PlaneFit(unit(normal), q, support)


def _sweeps(values: Tensor, gate: Tensor) -> tuple[Tensor, Tensor]:
    """Along the first axis, the gated sums up to each line and from each line on."""
    onward, backward = values.clone(), values.clone()
    gates = gate.unbind()
    first, second = onward.unbind(), backward.unbind()
    for line in range(1, len(gates)):
        first[line].addcmul_(first[line - 1], gates[line - 1])
        second[-line - 1].addcmul_(second[-line], gates[-line - 1])
    return onward, backward


class _Spread(torch.autograd.Function):
    """The filter is symmetric, so its gradient is the same filter, and autograd need not record every line."""

    @staticmethod
    def forward(context: Any, values: Tensor, gate: Tensor) -> Tensor:
        onward, backward = _sweeps(values, gate)
        context.save_for_backward(gate, onward, backward)
        return onward + backward - values

    @staticmethod
    def backward(context: Any, pull: Tensor) -> tuple[Tensor, Tensor]:
        gate, onward, backward = context.saved_tensors
        pulled_on, pulled_back = _sweeps(pull.contiguous(), gate)
        through = (onward[:-1] * pulled_back[1:] + pulled_on[:-1] * backward[1:]).sum(1)
        return pulled_on + pulled_back - pull, torch.cat([through, torch.zeros_like(gate[:1])])


def spread_along(values: Float[Tensor, "c b h w"], gate: Map, axis: int) -> Float[Tensor, "c b h w"]:
    return _Spread.apply(values.movedim(axis, 0).contiguous(), gate.movedim(axis, 0).contiguous()).movedim(0, axis)
