"""The twin of `sphere_normals.models.semantics`."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from sphere_normals.models.cues import RAY_GAIN
from sphere_normals.models.dinov2 import TAPS, WIDTH
from sphere_normals.models.semantics import KEY_GROUP, backbone_side
from sphere_normals.torch_twin.geometry import Vectors, pixel_rays, resized_rays
from sphere_normals.torch_twin.heads import normal_about_ray
from sphere_normals.torch_twin.layers import Context, Features, Residual, ToMaps, Up


class Semantics(NamedTuple):
    levels: list[Features]  # At strides 2, 4, 8 and 16.
    keys: Features  # For CGSA, on the tokens' grid.
    normals: Vectors  # From colour alone, at stride 2.


def resize(x: Features, size: Sequence[int]) -> Features:
    """To a height and a width. Like `jax.image.resize`, it widens its kernel when it shrinks."""
    return functional.interpolate(x.permute(0, 3, 1, 2), size, mode="bilinear", antialias=True).permute(0, 2, 3, 1)


def backbone_picture(color: Float[Tensor, "b h w 3"]) -> Float[Tensor, "b 14*rows 14*columns 3"]:
    return resize(color, [backbone_side(side) for side in color.shape[1:3]])


class SemanticDecoder(nn.ModuleDict):
    def __init__(self, widths: tuple[int, ...], color_widths: tuple[int, ...]) -> None:
        super().__init__()
        self["tokens"] = nn.Linear(len(TAPS) * WIDTH, widths[3])
        self["rays"] = nn.Linear(2, widths[3])
        self["first"] = Residual(widths[3])
        self["context"] = Context(widths[3])
        self["second"] = Residual(widths[3])
        self["up2"] = Up(widths[3], widths[2])
        self["unfold"] = Up(2 * WIDTH, widths[2])
        for level in (2, 1):
            self[f"color{level}"] = nn.Linear(color_widths[level], widths[level])
            self[f"block{level}"] = Residual(widths[level])
            self[f"up{level - 1}"] = Up(widths[level], widths[level - 1])
        self["normals"] = ToMaps(widths[1], 2)

    def forward(self, taps: list[Features], colors: list[Features], matrix: Float[Tensor, "b 3 3"]) -> Semantics:
        _, rows, columns, _ = taps[0].shape
        _, half_height, half_width, _ = colors[0].shape
        ray = resized_rays(matrix, (2 * half_height, 2 * half_width), (rows, columns))
        x = self["tokens"](torch.cat(taps, -1)) + self["rays"](RAY_GAIN * ray[:2].movedim(0, -1))
        x = self["second"](self["context"](self["first"](x)))

        levels = [resize(x, colors[3].shape[1:3])]
        x = resize(self["up2"](x) + self["unfold"](torch.cat(taps[:2], -1)), colors[2].shape[1:3])
        for level in (2, 1):
            x = self[f"block{level}"](x + self[f"color{level}"](colors[level]))
            levels.insert(0, x)
            x = self[f"up{level - 1}"](x)

        half_ray = pixel_rays(matrix, (half_height, half_width), stride=2).direction
        azimuth, elevation = self["normals"](levels[0])
        keys = taps[-1].unflatten(-1, (KEY_GROUP, -1)).sum(-2)
        return Semantics([x, *levels], keys, normal_about_ray(azimuth, elevation, half_ray))
