"""The twin of `sphere_normals.models.rgbd`."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from sphere_normals.models.config import NetworkConfig
from sphere_normals.torch_twin.cues import Cues, color_cues, depth_cues
from sphere_normals.torch_twin.geometry import Map, Vectors, invert, mean_pool
from sphere_normals.torch_twin.heads import DepthHead, NormalHead
from sphere_normals.torch_twin.layers import Context, Down, Features, Maps, MutualFusion, Residual, Up, cgsa

type Attention = Callable[[Features, Features, Features], Features]
_COLOR_CUES, _DEPTH_CUES, _FIRST_CGSA_LEVEL = 5, (29, 8), 2


class Estimate(NamedTuple):
    normals: Vectors
    direct_normals: Vectors
    depth: Map
    expected_error: Map  # Radians.
    confidence_logit: Map
    confidence: Map
    rays: Vectors


class ColorEncoder(nn.ModuleDict):
    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        for level, (before, width) in enumerate(zip((_COLOR_CUES, *widths), widths, strict=False)):
            self[f"down{level}"], self[f"block{level}"] = Down(before, width), Residual(width, light=level < 2)

    def forward(self, x: Features) -> list[Features]:
        return [x := self[f"block{level}"](self[f"down{level}"](x)) for level in range(len(self) // 2)]


class DepthEncoder(nn.ModuleDict):
    def __init__(self, config: NetworkConfig, attention: Attention) -> None:
        super().__init__()
        self.config, self.attention, widths = config, attention, config.widths
        for level, width in enumerate(widths):
            self[f"color{level}"] = nn.Linear(config.color_widths[level], width)
            if level > 0:
                self[f"down{level}"] = Down(widths[level - 1], width)
            if level < len(_DEPTH_CUES):
                self[f"cues{level}"] = nn.Linear(_DEPTH_CUES[level], width)
            if level >= _FIRST_CGSA_LEVEL and config.cgsa:
                self[f"repair{level}"] = nn.Linear(width, width, bias=False)
            self.update({f"block{level}_{block}": Residual(width) for block in range(config.blocks[level])})
        if config.confidence:
            self.update(
                {
                    "confidence_fine": nn.Linear(widths[0], 8),
                    "confidence_coarse": Up(widths[1], 8),
                    "confidence": Maps(8, 1),
                }
            )

    def _confidence(self, levels: list[Features], measured: Map) -> tuple[Map, Map]:
        if not self.config.confidence:
            return torch.zeros_like(measured), measured
        hidden = self["confidence_fine"](levels[0]) + self["confidence_coarse"](levels[1])
        logit = 2 + 2 * self["confidence"](hidden.relu_())[0]
        return logit, measured * (1.2 * logit.sigmoid() - 0.1).clamp(0, 1)

    def forward(self, cues: Cues, colors: list[Features]) -> tuple[list[Features], Map, Map]:
        levels: list[Features] = []
        for level, color in enumerate(colors):
            x = self[f"color{level}"](color)
            if level > 0:
                x = x + self[f"down{level}"](levels[-1])
            if level < len(cues.features):
                x = x + self[f"cues{level}"](cues.features[level])
            if level == _FIRST_CGSA_LEVEL:
                logit, confidence = self._confidence(levels, cues.measured)
            if f"repair{level}" in self:
                place = mean_pool(cues.rays.direction[:2], 2 << level).movedim(0, -1)
                keys = torch.cat([functional.layer_norm(color.detach(), color.shape[-1:]), 30 * place], -1)
                trust = (mean_pool(confidence, 2 << level) / 0.8).clamp(max=1)[..., None]
                x = x + self[f"repair{level}"](self.attention(keys, x, trust) - x)
            for block in range(self.config.blocks[level]):
                x = self[f"block{level}_{block}"](x)
            levels.append(x)
        return levels, logit, confidence


class Decoders(nn.ModuleDict):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config, normal, depth = config, config.widths, config.depth_widths
        self["context"], self["depth_start"] = Context(normal[-1]), nn.Linear(normal[-1], depth[-1])
        for level, blocks in enumerate(config.blocks):
            if level < len(normal) - 1:
                self[f"normal_up{level}"] = Up(normal[level + 1], normal[level])
                self[f"depth_up{level}"] = Up(depth[level + 1], depth[level])
                self[f"depth_skip{level}"] = nn.Linear(normal[level], depth[level])
            self.update({f"normal_block{level}_{block}": Residual(normal[level]) for block in range(blocks)})
            self[f"depth_block{level}"] = Residual(depth[level], light=True)
            if config.fusion:
                self[f"fusion{level}"] = MutualFusion(normal[level], depth[level])

    def forward(self, levels: list[Features]) -> tuple[Features, Features]:
        normal = self["context"](levels[-1])
        depth = self["depth_start"](normal)
        for level, skip in reversed(list(enumerate(levels))):
            if level < len(levels) - 1:
                normal = self[f"normal_up{level}"](normal) + skip
                depth = self[f"depth_up{level}"](depth) + self[f"depth_skip{level}"](skip)
            for block in range(self.config.blocks[level]):
                normal = self[f"normal_block{level}_{block}"](normal)
            depth = self[f"depth_block{level}"](depth)
            if self.config.fusion:
                normal, depth = self[f"fusion{level}"](normal, depth)
        return normal, depth


class RGBDNetwork(nn.Module):
    """On the working grid, whose sides are multiples of `config.stride`. `attention` may replace CGSA."""

    def __init__(self, config: NetworkConfig, attention: Attention = cgsa) -> None:
        super().__init__()
        self.config = config
        self.color_encoder, self.depth_encoder = ColorEncoder(config.color_widths), DepthEncoder(config, attention)
        self.decoders, self.depth_head = Decoders(config), DepthHead(config.depth_widths[0] + 2 * config.widths[0])
        self.normal_head = NormalHead(config.widths[0], config.color_widths[0], config.head, config.refine)

    def forward(self, color: Float[Tensor, "b h w 3"], depth: Map, matrix: Float[Tensor, "b 3 3"]) -> Estimate:
        """`color` is 0 to 1, and `depth` 0 in holes. Only the parameters get gradients."""
        with torch.no_grad():
            cues, seen = depth_cues(invert(depth), matrix), color_cues(color)
        colors = self.color_encoder(seen)
        levels, logit, confidence = self.depth_encoder(cues, colors)
        normal_features, depth_features = self.decoders(levels)
        normals, direct, error, detail = self.normal_head(normal_features, colors[0], cues)
        completed = cues.scale * self.depth_head(torch.cat([depth_features, detail], -1), cues, normals).exp()
        return Estimate(normals, direct, completed, error, logit, confidence, cues.rays.direction)
