"""The colour-only networks of PBRS: a U-Net for normals, a dilated VGG for classes, and HED for boundaries."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from sphere_normals.geometry.vector import Vec3
from sphere_normals.models.config import ColorNetworkConfig
from sphere_normals.models.layers import SMALL, Features, standardise_color

CLASS_COUNT = 40  # NYUv2's.
_STAGES = 5
_HE = nn.initializers.he_normal()

type Switches = Float[Array, "b h/2 2 w/2 2 c"]  # 1 at the first maximum of each cell.


def max_pool(x: Features) -> tuple[Float[Array, "b h/2 w/2 c"], Switches]:
    """As a sum under the switches, whose gradient is several times quicker on a CPU than that of a windowed maximum."""
    batch, height, width, channels = x.shape
    cells = x.reshape(batch, height // 2, 2, width // 2, 2, channels)
    places = jnp.arange(4, dtype=x.dtype).reshape(2, 1, 2, 1)
    first = jnp.where(cells == cells.max((2, 4), keepdims=True), places, 4).min((2, 4), keepdims=True)
    switches = (places == first).astype(x.dtype)
    return (cells * switches).sum((2, 4)), switches


def unpool(x: Features, switches: Switches) -> Float[Array, "b 2*h 2*w c"]:
    """Each value goes back to where its maximum came from."""
    batch, height, width, channels = x.shape
    return (x[:, :, None, :, None] * switches).reshape(batch, 2 * height, 2 * width, channels)


def _enlarged(x: Features, like: Features) -> Features:
    return jax.image.resize(x.astype(jnp.float32), (*like.shape[:-1], x.shape[-1]), "linear")


class Stage(nn.Module):
    widths: tuple[int, ...]
    normalise: bool
    dilation: int = 1

    @nn.compact
    def __call__(self, x: Features) -> Features:
        for index, width in enumerate(self.widths):
            x = nn.Conv(width, (3, 3), kernel_dilation=self.dilation, kernel_init=_HE, name=f"conv{index}")(x)
            x = nn.relu(nn.GroupNorm(None, group_size=4, name=f"norm{index}")(x) if self.normalise else x)
        return x


class Stages(NamedTuple):
    features: list[Features]  # Of the five stages, before pooling.
    switches: list[Switches]


class Trunk(nn.Module):
    """VGG-16's convolutions. Dilated, it leaves out the fourth pooling and keeps a stride of 8."""

    config: ColorNetworkConfig
    dtype: DTypeLike = jnp.float32
    dilated: bool = False

    @nn.compact
    def __call__(self, color: Float[Array, "b h w 3"]) -> Stages:
        x = standardise_color(color).astype(self.dtype)
        stages = Stages([], [])
        for level, (width, count) in enumerate(zip(self.config.widths, self.config.convolutions, strict=True)):
            dilation = 2 if self.dilated and level == _STAGES - 1 else 1
            if level and dilation == 1:
                x, switches = max_pool(x)
                stages.switches.append(switches)
            x = Stage((width,) * count, self.config.normalise, dilation, name=f"stage{level}")(x)
            stages.features.append(x)
        return stages


class UNet(nn.Module):
    """Unit normals. The decoder mirrors the trunk, unpools by its switches, and takes its features as skips."""

    config: ColorNetworkConfig
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, color: Float[Array, "b h w 3"]) -> Vec3:
        features, switches = Trunk(self.config, self.dtype, name="trunk")(color)
        x = features[-1]
        for level in reversed(range(_STAGES)):
            if level < _STAGES - 1:
                x = jnp.concatenate([unpool(x, switches[level]), features[level]], -1)
            width = self.config.widths[max(level - 1, 0)]  # That of the stage whose switches come next.
            count = self.config.convolutions[level]
            if level == 0:  # The layer that gives the normal is this stage's last.
                count = max(count - 1, 1)
            x = Stage((width,) * count, self.config.normalise, name=f"decoder{level}")(x)
        vector = nn.Conv(3, (3, 3), kernel_init=SMALL, name="normal")(x)
        return (Vec3.of(vector) - Vec3.of((0, 0, 1))).unit()


class DilatedVGG(nn.Module):
    """Logits of the 40 classes. VGG's two fully connected layers become convolutions, the first dilated by 4."""

    config: ColorNetworkConfig
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, color: Float[Array, "b h w 3"]) -> Float[Array, "b h w 40"]:
        x = Trunk(self.config, self.dtype, dilated=True, name="trunk")(color).features[-1]
        kernel = (self.config.head_kernel,) * 2
        x = nn.relu(nn.Conv(self.config.head_width, kernel, kernel_dilation=4, kernel_init=_HE, name="fc6")(x))
        x = nn.relu(nn.Dense(self.config.head_width, kernel_init=_HE, name="fc7")(x))
        return _enlarged(nn.Dense(CLASS_COUNT, kernel_init=SMALL, name="classes")(x), color)


class HED(nn.Module):
    """Logits of a boundary: a side output for each stage, and last their fusion."""

    config: ColorNetworkConfig
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, color: Float[Array, "b h w 3"]) -> Float[Array, "b h w 6"]:
        features = Trunk(self.config, self.dtype, name="trunk")(color).features
        scores = [nn.Dense(1, kernel_init=nn.initializers.zeros, name=f"side{i}")(x) for i, x in enumerate(features)]
        sides = jnp.concatenate([_enlarged(score, color) for score in scores], -1)
        fused = nn.Dense(1, kernel_init=nn.initializers.constant(1 / _STAGES), name="fuse")(sides)
        return jnp.concatenate([sides, fused], -1)


def color_network(config: ColorNetworkConfig, dtype: DTypeLike = jnp.float32) -> nn.Module:
    """It takes colour from 0 to 1, on a grid whose sides are multiples of 16."""
    return {"normals": UNet, "segmentation": DilatedVGG, "boundaries": HED}[config.task](config, dtype)
