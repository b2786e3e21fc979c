"""From DINOv2's tokens and the colour encoder's edges to features of shape, at every stride. No depth comes in."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sphere_normals.compiling import stack_last
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.vector import Vec3
from sphere_normals.models.cues import RAY_GAIN
from sphere_normals.models.dinov2 import PATCH
from sphere_normals.models.heads import ToMaps, normal_about_ray
from sphere_normals.models.layers import Context, Features, Joined, Residual, Up

TOKEN_PITCH = 10  # Pixels of the working grid to a token: 768 tokens at 320x240, which two cores can afford.
KEY_GROUP = 4  # Channels that are summed into one of CGSA's keys. Distances hardly change, and cost a quarter.


class Semantics(NamedTuple):
    levels: list[Features]  # At strides 2, 4, 8 and 16.
    keys: Features  # For CGSA, on the tokens' grid.
    normals: Vec3  # From colour alone, at stride 2.


def resize_features(x: Features, like: Features) -> Features:
    return jax.image.resize(x, (*like.shape[:3], x.shape[-1]), "linear", precision=None)


def backbone_side(side: int) -> int:
    """For a side of the working grid, that of the picture which the backbone reads."""
    return PATCH * max(round(side / TOKEN_PITCH), 1)


def backbone_picture(color: Float[Array, "b h w 3"]) -> Float[Array, "b 14*rows 14*columns 3"]:
    """A picture on the working grid, at the size at which the backbone reads it."""
    batch, height, width, _ = color.shape
    size = (batch, backbone_side(height), backbone_side(width))
    return Vec3.of(color).map(lambda channel: jax.image.resize(channel, size, "linear", precision=None)).stack()


class SemanticDecoder(nn.Module):
    """Tokens say what a thing is and how it lies. The colour encoder's features then place its edges."""

    widths: tuple[int, ...]

    @nn.compact
    def __call__(self, taps: list[Features], colors: list[Features], camera: Camera) -> Semantics:
        batch, rows, columns, _ = taps[0].shape
        ray = camera.resized(columns, rows).rays().direction
        x = Joined(self.widths[3], name="tokens")(*taps)
        x += nn.Dense(self.widths[3], name="rays")(stack_last([RAY_GAIN * ray.x, RAY_GAIN * ray.y]).astype(x.dtype))
        x = Residual(name="first")(x)
        x = Residual(name="second")(Context(name="context")(x))

        levels = [resize_features(x, colors[3])]
        # A token holds more than its own grid can show, so it is unfolded before it is resampled.
        x = Up(self.widths[2], name="up2")(x) + Up(self.widths[2], name="unfold")(jnp.concatenate(taps[:2], -1))
        x = resize_features(x, colors[2])
        for level in (2, 1):
            x = Residual(name=f"block{level}")(x + nn.Dense(self.widths[level], name=f"color{level}")(colors[level]))
            levels.insert(0, x)
            x = Up(self.widths[level - 1], name=f"up{level - 1}")(x)

        half_ray = camera.resized(camera.width // 2, camera.height // 2).rays().direction
        azimuth, elevation = ToMaps(2, name="normals")(levels[0])
        keys = taps[-1].reshape(batch, rows, columns, KEY_GROUP, -1).sum(3)
        return Semantics([x, *levels], keys, normal_about_ray(azimuth, elevation, half_ray))
