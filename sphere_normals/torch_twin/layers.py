"""The twin of `sphere_normals.models.layers` and of CGSA. Features are channels last, and layers have Flax's names."""

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from sphere_normals.models.layers import (
    ATTENTION_HEADS,
    LEAST_CONVOLVED_WIDTH,
    MOST_UNNORMALISED_WIDTH,
    OVERVIEW_BLOCKS,
)

type Features = Float[Tensor, "b h w c"]
_QUERIES = 1024  # In a block of CGSA's distances.
_NORM_EPSILON = 1e-6  # Flax's default, which is not PyTorch's.


def space_to_depth(x: Features) -> Features:
    batch, height, width, channels = x.shape
    x = x.reshape(batch, height // 2, 2, width // 2, 2 * channels).transpose(2, 3)
    return x.reshape(batch, height // 2, width // 2, 4 * channels)


def depth_to_space(x: Float[Tensor, "b h w 4*c"]) -> Float[Tensor, "b 2*h 2*w c"]:
    batch, height, width, _ = x.shape
    return x.reshape(batch, height, width, 2, -1).transpose(2, 3).reshape(batch, 2 * height, 2 * width, -1)


class Conv(nn.Conv2d):
    def __init__(self, width: int) -> None:
        super().__init__(width, width, 3, padding=1)

    def forward(self, x: Features) -> Features:
        return super().forward(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class Down(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.project = nn.Linear(4 * before, after)

    def forward(self, x: Features) -> Features:
        return self.project(space_to_depth(x))


class Up(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.project = nn.Linear(before, 4 * after)

    def forward(self, x: Features) -> Features:
        return depth_to_space(self.project(x))


class ToMaps(nn.Module):
    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, 4 * count)

    def forward(self, x: Features) -> Float[Tensor, "count b 2*h 2*w"]:
        batch, height, width, _ = x.shape
        cells = self.project(x).reshape(batch, height, width, -1, 2, 2)
        return cells.permute(3, 0, 1, 4, 2, 5).reshape(-1, batch, 2 * height, 2 * width)


class Residual(nn.Module):
    def __init__(self, width: int, light: bool = False) -> None:
        super().__init__()
        is_wide = width > MOST_UNNORMALISED_WIDTH
        self.norm = nn.RMSNorm(width, _NORM_EPSILON, elementwise_affine=False) if is_wide else nn.Identity()
        self.first = nn.Linear(width, width) if light and width < LEAST_CONVOLVED_WIDTH else Conv(width)
        self.second = nn.Linear(width, width) if light else Conv(width)

    def forward(self, x: Features) -> Features:
        return x + self.second(self.first(self.norm(x)).relu_())


class Context(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width, _NORM_EPSILON)
        self.attention = nn.ModuleDict(
            {name: nn.Linear(width, width, bias=False) for name in ("query", "key", "value", "out")}
        )

    def forward(self, x: Features) -> Features:
        tokens = self.norm(x).flatten(1, 2)
        projections = [self.attention[name](tokens) for name in ("query", "key", "value")]
        query, key, value = (part.unflatten(-1, (ATTENTION_HEADS, -1)).transpose(1, 2) for part in projections)
        mixed = functional.scaled_dot_product_attention(query, key, value)
        return x + self.attention["out"](mixed.transpose(1, 2).reshape(x.shape))


class Overview(nn.ModuleDict):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self["down"] = Down(channels, width)
        self["up"] = nn.Linear(width, 4 * channels)
        for block in range(OVERVIEW_BLOCKS):
            self[f"block{block}"] = Residual(width)
            self[f"context{block}"] = Context(width)

    def forward(self, x: Features) -> Features:
        _, height, width, _ = x.shape
        coarse = self["down"](functional.pad(x, (0, 0, 0, width % 2, 0, height % 2)))
        for block in range(OVERVIEW_BLOCKS):
            coarse = self[f"context{block}"](self[f"block{block}"](coarse))
        return x + depth_to_space(self["up"](coarse))[:, :height, :width]


class MutualFusion(nn.Module):
    def __init__(self, normal: int, depth: int) -> None:
        super().__init__()
        self.normal_scale = nn.Linear(depth, normal)
        self.normal_shift = nn.Linear(depth, normal)
        self.depth_scale = nn.Linear(normal, depth)
        self.depth_shift = nn.Linear(normal, depth)

    def forward(self, normal: Features, depth: Features) -> tuple[Features, Features]:
        return (
            torch.addcmul(self.normal_shift(depth), normal, 1 + functional.softsign(self.normal_scale(depth))),
            torch.addcmul(self.depth_shift(normal), depth, 1 + functional.softsign(self.depth_scale(normal))),
        )


def cgsa(color: Features, depth: Features, confidence: Float[Tensor, "b h w 1"]) -> Features:
    """Like ours, it compares only doubtful with trusted positions."""
    flat = depth.flatten(0, 2)
    with torch.no_grad():
        matches = torch.arange(len(flat), device=flat.device).view(len(depth), -1)
        for keys, doubtful, match in zip(color.flatten(1, 2), confidence.flatten(1) < 1, matches, strict=True):
            if doubtful.any() and not doubtful.all():
                keys = keys - keys.mean(0)
                offers = keys[~doubtful]
                half_norms = offers.square().sum(1) / 2
                best = [half_norms.addmm(some, offers.T, alpha=-1).argmin(1) for some in keys[doubtful].split(_QUERIES)]
                match[doubtful] = match[~doubtful][torch.cat(best)]
    return depth + (1 - confidence) * (flat.index_select(0, matches.flatten()).view_as(depth) - depth)
