"""The twin of `sphere_normals.models.rgbd`."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn import functional

from sphere_normals.models import rgbd as original
from sphere_normals.models.config import NetworkConfig
from sphere_normals.models.cues import COLOR_CHANNELS, DEPTH_CHANNELS
from sphere_normals.torch_twin.backbone import Backbone, BackboneFolder
from sphere_normals.torch_twin.cues import Cues, color_cues, depth_cues
from sphere_normals.torch_twin.geometry import Map, Vectors, invert, mean_pool
from sphere_normals.torch_twin.heads import DepthHead, NormalHead
from sphere_normals.torch_twin.layers import Context, Down, Features, MutualFusion, Overview, Residual, ToMaps, Up, cgsa
from sphere_normals.torch_twin.semantics import SemanticDecoder, Semantics, backbone_picture, resize

type Attention = Callable[[Features, Features, Features], Features]


class Estimate(NamedTuple):
    normals: Vectors
    direct_normals: Vectors
    depth: Map
    expected_error_rad: Map
    confidence_logit: Map
    confidence: Map
    rays: Vectors
    relative_depth_error: Map | None  # The expected one, with `config.depth_error`.
    color_normals: Vectors | None  # From colour alone, at stride 2, if there is a backbone.
    has_color: Bool[Tensor, "b"]  # Black stands for none.


class ColorEncoder(nn.ModuleDict):
    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.level_count = len(widths)
        for level, (before, width) in enumerate(zip((COLOR_CHANNELS, *widths), widths, strict=False)):
            self[f"down{level}"] = Down(before, width)
            self[f"block{level}"] = Residual(width, light=level < original.LIGHT_COLOR_LEVELS)

    def forward(self, x: Features) -> list[Features]:
        levels = []
        for level in range(self.level_count):
            x = self[f"block{level}"](self[f"down{level}"](x))
            levels.append(x)
        return levels


class DepthEncoder(nn.ModuleDict):
    def __init__(self, config: NetworkConfig, attention: Attention) -> None:
        super().__init__()
        self.config = config
        self.attention = attention
        widths = config.widths
        for level, width in enumerate(widths):
            self[f"color{level}"] = nn.Linear(config.color_widths[level], width)
            if level > 0:
                self[f"down{level}"] = Down(widths[level - 1], width)
            if level < len(DEPTH_CHANNELS):
                self[f"cues{level}"] = nn.Linear(DEPTH_CHANNELS[level], width)
            if config.has_backbone:
                self[f"semantics{level}"] = nn.Linear(config.semantic_widths[level], width)
            if level >= original.FIRST_CGSA_LEVEL and config.cgsa:
                self[f"repair{level}"] = nn.Linear(width, width, bias=False)
            self.update({f"block{level}_{block}": Residual(width) for block in range(config.blocks[level])})
        if config.confidence:
            self["confidence_fine"] = nn.Linear(widths[0], original.CONFIDENCE_WIDTH)
            self["confidence_coarse"] = Up(widths[1], original.CONFIDENCE_WIDTH)
            self["confidence"] = ToMaps(original.CONFIDENCE_WIDTH, 1)

    def _confidence(self, levels: list[Features], measured: Map) -> tuple[Map, Map]:
        if not self.config.confidence:
            return torch.zeros_like(measured), measured
        hidden = self["confidence_fine"](levels[0]) + self["confidence_coarse"](levels[1])
        logit = original.CONFIDENCE_LOGIT(self["confidence"](hidden.relu_())[0])
        return logit, measured * original.CONFIDENCE_STRETCH(logit.sigmoid()).clamp(0, 1)

    def forward(
        self, cues: Cues, colors: list[Features], semantics: Semantics | None
    ) -> tuple[list[Features], Map, Map]:
        levels: list[Features] = []
        for level, color in enumerate(colors):
            x = self[f"color{level}"](color)
            if level > 0:
                x = x + self[f"down{level}"](levels[-1])
            if level < len(cues.features):
                x = x + self[f"cues{level}"](cues.features[level])
            if semantics:
                x = x + self[f"semantics{level}"](semantics.levels[level])
            if level == original.FIRST_CGSA_LEVEL:
                logit, confidence = self._confidence(levels, cues.measured)
            if f"repair{level}" in self:
                stride = original.stride_at(level)
                place = mean_pool(cues.rays.direction[:2], stride).movedim(0, -1)
                looks = resize(semantics.keys, x.shape[1:3]) if semantics else color.detach()
                keys = torch.cat([functional.layer_norm(looks, looks.shape[-1:]), original.PLACE_GAIN * place], -1)
                trust = (mean_pool(confidence, stride) / original.TRUSTED_CELL).clamp(max=1)[..., None]
                x = x + self[f"repair{level}"](self.attention(keys, x, trust) - x)
            for block in range(self.config.blocks[level]):
                x = self[f"block{level}_{block}"](x)
            levels.append(x)
        return levels, logit, confidence


class Decoders(nn.ModuleDict):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        normal, depth = config.widths, config.depth_widths
        self["context"] = Context(normal[-1])
        self["depth_start"] = nn.Linear(normal[-1], depth[-1])
        if config.overview_width:
            self["overview"] = Overview(normal[-1], config.overview_width)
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
        if self.config.overview_width:
            normal = self["overview"](normal)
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
    """On the working grid, whose sides are multiples of `config.stride`. `attention` may replace CGSA.

    If the config calls for DINOv2, it comes from the folder `backbone`, or else from the hub.
    """

    def __init__(self, config: NetworkConfig, attention: Attention = cgsa, backbone: BackboneFolder = None) -> None:
        super().__init__()
        self.config = config
        self.color_encoder = ColorEncoder(config.color_widths)
        self.depth_encoder = DepthEncoder(config, attention)
        self.decoders = Decoders(config)
        self.depth_head = DepthHead(config.depth_widths[0] + 2 * config.widths[0], config.depth_error)
        self.normal_head = NormalHead(config.widths[0], config.color_widths[0], config.head, config.refine)
        if config.has_backbone:
            self.backbone = Backbone(config, backbone)
            self.semantics = SemanticDecoder(config.semantic_widths, config.color_widths)

    def forward(self, color: Float[Tensor, "b h w 3"], depth: Map, matrix: Float[Tensor, "b 3 3"]) -> Estimate:
        """`color` is 0 to 1, and `depth` 0 in holes. Only the parameters get gradients."""
        with torch.no_grad():
            cues = depth_cues(invert(depth), matrix)
            seen = color_cues(color)
        colors = self.color_encoder(seen)
        semantics = None
        if self.config.has_backbone:
            semantics = self.semantics(self.backbone(backbone_picture(color)), colors, matrix)
        levels, logit, confidence = self.depth_encoder(cues, colors, semantics)
        normal_features, depth_features = self.decoders(levels)
        normals = self.normal_head(normal_features, colors[0], cues)
        depths = self.depth_head(depth_features, cues, normals)
        return Estimate(
            normals=normals.final,
            direct_normals=normals.direct,
            depth=cues.scale * depths.log_depth.exp(),
            expected_error_rad=normals.expected_error_rad,
            confidence_logit=logit,
            confidence=confidence,
            rays=cues.rays.direction,
            relative_depth_error=depths.relative_error,
            color_normals=semantics.normals if semantics else None,
            has_color=color.amax((1, 2, 3)) > 0,
        )
