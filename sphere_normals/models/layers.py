"""Building blocks. Resolution changes by reshapes and matrix products, which are quick on every back end."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from flax.linen.dtypes import promote_dtype
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from sphere_normals.compiling import stored
from sphere_normals.geometry.pooling import cells_of

type Features = Float[Array, "b h w c"]
type Map = Float[Array, "b h w"]
type Params = dict[str, Any]  # Flax's variables: for each collection, arrays in dictionaries nested by layer.

SMALL = nn.initializers.variance_scaling(0.02, "fan_in", "normal")  # For layers that should start near zero.
LEAST_CONVOLVED_WIDTH = 32  # Narrower convolutions are slow on a CPU.
MOST_UNNORMALISED_WIDTH = 64  # Wider blocks normalise each position by itself, which keeps long runs stable.
ATTENTION_HEADS = 4
OVERVIEW_BLOCKS = 2
IMAGENET_MEAN = (0.485, 0.456, 0.406)  # VGG and DINOv2 were trained on colours standardised with these.
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


class _Numbers(Protocol):
    """An array of JAX's, or a tensor of the PyTorch twin's."""

    def __mul__(self, other: float, /) -> Self: ...

    def __add__(self, other: float, /) -> Self: ...


@dataclass(frozen=True)
class Affine:
    """A fixed gain and offset, at an input or an output of the network."""

    gain: float
    offset: float

    def __call__[Numbers: _Numbers](self, x: Numbers) -> Numbers:
        return x * self.gain + self.offset


def standardise_color(color: Float[Array, "b h w 3"]) -> Float[Array, "b h w 3"]:
    """From 0 to 1, to what a network that was trained on ImageNet expects."""
    return (color - np.array(IMAGENET_MEAN, np.float32)) / np.array(IMAGENET_DEVIATION, np.float32)


def space_to_depth(x: Features) -> Float[Array, "b h/2 w/2 4*c"]:
    batch, height, width, channels = x.shape
    x = x.reshape(batch, height // 2, 2, width // 2, 2 * channels).swapaxes(2, 3)
    return x.reshape(batch, height // 2, width // 2, 4 * channels)


def depth_to_space(x: Float[Array, "b h w 4*c"]) -> Float[Array, "b 2*h 2*w c"]:
    batch, height, width, channels = x.shape
    x = x.reshape(batch, height, width, 2, channels // 2).swapaxes(2, 3)
    return x.reshape(batch, 2 * height, 2 * width, channels // 4)


def quarters(maps: Sequence[Map]) -> list[Float[Array, "b h/2 w/2"]]:
    """`space_to_depth` for maps that are not yet stacked."""
    by_map = [cells_of(image, 2) for image in stored(maps)]
    return [cell for same_place in zip(*by_map, strict=True) for cell in same_place]


class Joined(nn.Module):
    """`nn.Dense` on features side by side. Copying them into one array would take longer than the product."""

    width: int
    kernel_init: nn.initializers.Initializer = nn.linear.default_kernel_init
    dtype: DTypeLike | None = None

    @nn.compact
    def __call__(self, *parts: Features) -> Features:
        *starts, channels = itertools.accumulate(part.shape[-1] for part in parts)
        kernel = self.param("kernel", self.kernel_init, (channels, self.width), jnp.float32)
        bias = self.param("bias", nn.initializers.zeros, (self.width,), jnp.float32)
        kernel, bias, *inputs = promote_dtype(kernel, bias, *parts, dtype=self.dtype)
        first, *others = map(jnp.matmul, inputs, jnp.split(kernel, starts), strict=True)
        return sum(others, first + bias)


class Down(nn.Module):
    width: int
    folded: bool = False  # The input has been through `quarters`.

    @nn.compact
    def __call__(self, x: Features) -> Features:
        return nn.Dense(self.width, name="project")(x if self.folded else space_to_depth(x))


class Up(nn.Module):
    width: int

    @nn.compact
    def __call__(self, x: Features) -> Features:
        return depth_to_space(nn.Dense(4 * self.width, name="project")(x))


class Residual(nn.Module):
    """Two 3x3 convolutions, added to their input."""

    light: bool = False  # The second is 1x1, and in a narrow block the first too.

    @nn.compact
    def __call__(self, x: Features) -> Features:
        width = x.shape[-1]
        is_pointwise = self.light and width < LEAST_CONVOLVED_WIDTH
        first = nn.Dense(width, name="first") if is_pointwise else nn.Conv(width, (3, 3), name="first")
        normed = nn.RMSNorm(use_scale=False, name="norm")(x) if width > MOST_UNNORMALISED_WIDTH else x
        hidden = nn.relu(first(normed))
        if self.light:
            return x + nn.Dense(width, kernel_init=SMALL, name="second")(hidden)
        return x + nn.Conv(width, (3, 3), kernel_init=SMALL, name="second")(hidden)


class Context(nn.Module):
    """Self-attention over a coarse grid: every position sees the whole frame."""

    @nn.compact
    def __call__(self, x: Features) -> Features:
        tokens = nn.LayerNorm(name="norm")(x).reshape(len(x), -1, x.shape[-1])
        attention = nn.MultiHeadDotProductAttention(
            ATTENTION_HEADS, use_bias=False, out_kernel_init=SMALL, name="attention"
        )
        return x + attention(tokens).reshape(x.shape)


class Overview(nn.Module):
    """A round trip through a still coarser grid, where it is cheap to weigh one part of the frame against another."""

    width: int

    @nn.compact
    def __call__(self, x: Features) -> Features:
        _, height, width, channels = x.shape
        coarse = Down(self.width, name="down")(jnp.pad(x, ((0, 0), (0, height % 2), (0, width % 2), (0, 0))))
        for block in range(OVERVIEW_BLOCKS):
            coarse = Context(name=f"context{block}")(Residual(name=f"block{block}")(coarse))
        change = nn.Dense(4 * channels, kernel_init=nn.initializers.zeros, name="up")(coarse)
        return x + depth_to_space(change)[:, :height, :width]


class MutualFusion(nn.Module):
    """Each of two streams predicts a scale and a shift for the other, at every position."""

    @nn.compact
    def __call__(self, normal: Features, depth: Features) -> tuple[Features, Features]:
        def transform(x: Features, guide: Features, name: str) -> Features:
            scale = nn.Dense(x.shape[-1], kernel_init=SMALL, name=f"{name}_scale")(guide)
            shift = nn.Dense(x.shape[-1], kernel_init=SMALL, name=f"{name}_shift")(guide)
            soft_sign = scale / (1 + jnp.abs(scale))  # `nn.soft_sign` guards against infinity, at twice the cost.
            return x * (1 + soft_sign) + shift

        return transform(normal, depth, "normal"), transform(depth, normal, "depth")
