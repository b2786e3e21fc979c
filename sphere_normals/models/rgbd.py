"""The RGB-D network: two encoders, CGSA between them, and two decoders that guide each other."""

from typing import NamedTuple, cast

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from sphere_normals.cgsa import cgsa
from sphere_normals.compiling import stack_last
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.pooling import mean_pool
from sphere_normals.geometry.vector import Vec3
from sphere_normals.models.config import NetworkConfig
from sphere_normals.models.cues import Cues, color_cues, depth_cues
from sphere_normals.models.dinov2 import PATCH, TAPS, WIDTH, DINOv2
from sphere_normals.models.heads import DepthHead, NormalHead, ToMaps
from sphere_normals.models.layers import Affine, Context, Down, Features, Map, MutualFusion, Overview, Residual, Up
from sphere_normals.models.semantics import SemanticDecoder, Semantics, backbone_picture, resize_features

LIGHT_COLOR_LEVELS = 2  # The finest levels have the most positions, so the colour encoder's blocks are light there.
FIRST_CGSA_LEVEL = 2  # Stride 8: the search is quadratic in positions.
TRUSTED_CELL = 0.8  # A cell whose pixels have this mean confidence is trusted outright.
PLACE_GAIN = 30  # Of the ray in CGSA's keys. Among patches that look alike, the nearer is likelier the same surface.
CONFIDENCE_WIDTH = 8
CONFIDENCE_LOGIT = Affine(2, 2)  # At first, measurements are mostly trusted.
CONFIDENCE_STRETCH = Affine(1.2, -0.1)  # A sigmoid alone never reaches 1, which CGSA takes for trust.


class Estimate(NamedTuple):
    normals: Vec3
    direct_normals: Vec3
    depth: Map  # 0 if the frame has no measurement at all, since its scale is then unknown.
    expected_error_rad: Map
    confidence_logit: Map
    confidence: Map
    doubtful_share: Float[Array, "b"]  # Of the positions at CGSA's finest scale.
    relative_depth_error: Map  # The expected one. NaN without `config.depth_error`.
    color_normals: Vec3 | None  # From colour alone, at stride 2, if there is a backbone.


class Confidence(NamedTuple):
    logit: Map
    trust: Map  # 0 to 1, and 0 in holes.


def stride_at(level: int) -> int:
    return 2 ** (level + 1)


def pool_confidence(confidence: Map, stride: int) -> Map:
    """Ĉ. A plain mean would put nearly every cell just under 1, and so in doubt."""
    return jnp.minimum(mean_pool(confidence, stride) / TRUSTED_CELL, 1)


class ColorEncoder(nn.Module):
    widths: tuple[int, ...]

    @nn.compact
    def __call__(self, x: Features) -> list[Features]:
        levels = []
        for level, width in enumerate(self.widths):
            x = Down(width, folded=level == 0, name=f"down{level}")(x)
            x = Residual(light=level < LIGHT_COLOR_LEVELS, name=f"block{level}")(x)
            levels.append(x)
        return levels


class DepthEncoder(nn.Module):
    """Encodes depth under the guidance of colour, learns where to trust it, and repairs the rest with CGSA."""

    config: NetworkConfig

    def _confidence(self, levels: list[Features], measured: Map) -> Confidence:
        if not self.config.confidence:
            return Confidence(jnp.zeros_like(measured), measured)
        hidden = nn.Dense(CONFIDENCE_WIDTH, name="confidence_fine")(levels[0])
        hidden += Up(CONFIDENCE_WIDTH, name="confidence_coarse")(levels[1])
        logit = CONFIDENCE_LOGIT(ToMaps(1, name="confidence")(nn.relu(hidden))[0])
        return Confidence(logit, measured * jnp.clip(CONFIDENCE_STRETCH(nn.sigmoid(logit)), 0, 1))

    def _repair(self, level: int, x: Features, looks: Features, ray: Vec3, trust: Map) -> Features:
        """As much of CGSA's change to `x` as a learned matrix takes."""
        stride = stride_at(level)
        place = stack_last([mean_pool(ray.x, stride), mean_pool(ray.y, stride)])
        keys = jnp.concatenate([nn.standardize(looks), PLACE_GAIN * place], -1)
        repaired = cgsa(keys, x, pool_confidence(trust, stride)[..., None])
        return nn.Dense(x.shape[-1], use_bias=False, name=f"repair{level}")(repaired - x)

    @nn.compact
    def __call__(
        self, cues: Cues, colors: list[Features], semantics: Semantics | None
    ) -> tuple[list[Features], Confidence]:
        levels: list[Features] = []
        for level, (width, color) in enumerate(zip(self.config.widths, colors, strict=True)):
            x = nn.Dense(width, name=f"color{level}")(color)
            if level > 0:
                x += Down(width, name=f"down{level}")(levels[-1])
            if level < len(cues.features):
                x += nn.Dense(width, name=f"cues{level}")(cues.features[level])
            if semantics:
                project = nn.Dense(width, kernel_init=nn.initializers.zeros, name=f"semantics{level}")
                x += project(semantics.levels[level])
            if level == FIRST_CGSA_LEVEL:
                confidence = self._confidence(levels, cues.measured)
            if level >= FIRST_CGSA_LEVEL and self.config.cgsa:
                looks = resize_features(semantics.keys, x) if semantics else color
                x += self._repair(level, x, looks, cues.rays.direction, confidence.trust)
            for block in range(self.config.blocks[level]):
                x = Residual(name=f"block{level}_{block}")(x)
            levels.append(x)
        return levels, confidence


class Decoders(nn.Module):
    config: NetworkConfig

    @nn.compact
    def __call__(self, levels: list[Features]) -> tuple[Features, Features]:
        normal = Context(name="context")(levels[-1])
        if self.config.overview_width:
            normal = Overview(self.config.overview_width, name="overview")(normal)
        depth = nn.Dense(self.config.depth_widths[-1], name="depth_start")(normal)
        for level, skip in reversed(list(enumerate(levels))):
            if level < len(levels) - 1:
                width = self.config.depth_widths[level]
                normal = Up(skip.shape[-1], name=f"normal_up{level}")(normal) + skip
                depth = Up(width, name=f"depth_up{level}")(depth) + nn.Dense(width, name=f"depth_skip{level}")(skip)
            for block in range(self.config.blocks[level]):
                normal = Residual(name=f"normal_block{level}_{block}")(normal)
            depth = Residual(light=True, name=f"depth_block{level}")(depth)
            if self.config.fusion:
                normal, depth = MutualFusion(name=f"fusion{level}")(normal, depth)
        return normal, depth


class RGBDNetwork(nn.Module):
    """Works on a grid whose sides are multiples of `config.stride`. Black colour stands for none."""

    config: NetworkConfig
    dtype: DTypeLike = jnp.float32  # Of the features, given parameters of that type. Cues and heads are float32.

    @nn.compact
    def __call__(self, color: Float[Array, "b h w 3"], inverse_depth: Map, camera: Camera) -> Estimate:
        """`color` is 0 to 1, `inverse_depth` is 0 in holes, and `camera` has the batch axis.

        DINOv2's parameters are the collection "backbone", which is never trained and never stored with ours.
        """
        config = self.config
        cues = depth_cues(inverse_depth, camera)
        cues = cues._replace(features=[features.astype(self.dtype) for features in cues.features])
        colors = ColorEncoder(config.color_widths, name="color_encoder")(color_cues(color).astype(self.dtype))
        semantics = None
        if config.has_backbone:
            semantics = SemanticDecoder(config.semantic_widths, name="semantics")(self._taps(color), colors, camera)
        levels, confidence = DepthEncoder(config, name="depth_encoder")(cues, colors, semantics)
        normal_features, depth_features = Decoders(config, name="decoders")(levels)
        normals = NormalHead(config.head, config.refine, name="normal_head")(normal_features, colors[0], cues)
        depths = DepthHead(config.depth_error, name="depth_head")(depth_features, cues, normals)
        return Estimate(
            normals=normals.final,
            direct_normals=normals.direct,
            depth=cues.scale * jnp.exp(depths.log_depth),
            expected_error_rad=normals.expected_error_rad,
            confidence_logit=confidence.logit,
            confidence=confidence.trust,
            doubtful_share=(pool_confidence(confidence.trust, stride_at(FIRST_CGSA_LEVEL)) < 1).mean((1, 2)),
            relative_depth_error=depths.relative_error,
            color_normals=semantics.normals if semantics else None,
        )

    def _taps(self, color: Float[Array, "b h w 3"]) -> list[Features]:
        picture = backbone_picture(color)
        if self.is_initializing():  # Only their shape is needed.
            batch, height, width, _ = picture.shape
            return [jnp.zeros((batch, height // PATCH, width // PATCH, WIDTH), self.dtype)] * len(TAPS)
        return cast(list[Features], DINOv2(parent=None).apply({"params": self.variables["backbone"]}, picture))
